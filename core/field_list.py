"""The short form of a typed answer, as in "kind: bug|other, urgent: bool, tags: list[str]"."""

import re
from typing import Any

Schema = dict[str, Any]

_TYPES = {
    **dict.fromkeys(("str", "string", "text"), "string"),
    **dict.fromkeys(("int", "integer"), "integer"),
    **dict.fromkeys(("float", "number"), "number"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
}
# Not "text", "number" or "date", which are also words of names and choices, as in "due date".
_ONLY_A_TYPE = r"(?:str|string|int|integer|float|bool|boolean|list\[.*\])\??"
_SLIPS = {
    rf"(?:[^:]*[^\w:])?{_ONLY_A_TYPE}[^\w:]*": 'Put a colon before the type: "urgent: bool".',
    r"[^:]*=[^:]*": 'Put a colon, and not =, after a name: "due: date".',
    rf"[^:]*:.*[^\W\d]\??:(?:\s.*|{_ONLY_A_TYPE})": "Put a comma between two fields.",
    r".*\\\|.*": "Leave out the backslash before each |.",
    rf"[^:]*:\s*(?:{_ONLY_A_TYPE}\s*\|\s*)+(?:null|none|{_ONLY_A_TYPE})": (
        'Choices are values, and not types. For an optional field, write "count: int?".'
    ),
}


def parse_fields(text: str) -> Schema:
    """Raises ValueError."""
    properties: Schema = {}
    required: list[str] = []
    for part in _parts(text):
        name, _, kind = (word.strip() for word in part.partition(":"))
        if name.endswith("?"):  # As TypeScript writes it.
            name, kind = name.removesuffix("?"), kind.removesuffix("?") + "?"
        if not name or name in properties or "|" in name:
            raise ValueError(f'The field "{part}" needs a name of its own, as in "n: int".')
        properties[name] = _field_type(name, kind.removesuffix("?").strip() or "str")
        if kind.endswith("?"):
            properties[name] = or_null(properties[name])
        else:
            required.append(name)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def slip_in(text: str) -> str | None:
    """What was hardly meant. `parse_fields` takes it, since a stored batch may have it."""
    for part in _parts(text):
        for pattern, advice in _SLIPS.items():
            if len(part) < 500 and re.fullmatch(pattern, part, re.IGNORECASE):
                return f'"{part}" looks mistyped. {advice}'
    return None


def or_null(schema: Schema) -> Schema:
    if isinstance(kind := schema.get("type"), str):
        choices = {"enum": list(dict.fromkeys([*schema["enum"], None]))} if "enum" in schema else {}
        return schema | {"type": [kind, "null"]} | choices
    return {"anyOf": [schema, {"type": "null"}]}


def _parts(text: str) -> list[str]:
    return [*filter(None, map(str.strip, re.split(r"[,;\n]", text)))]


def _field_type(name: str, kind: str) -> Schema:
    if listed := re.fullmatch(r"list(?:\[([^\[]*)\])?", kind, re.IGNORECASE):
        return {"type": "array", "items": _field_type(name, (listed[1] or "str").strip())}
    if kind.lower() in _TYPES:
        return {"type": _TYPES[kind.lower()]}
    if kind.lower() == "date":
        return {"type": "string", "format": "date", "description": "As YYYY-MM-DD."}
    choices = [choice.strip() for choice in kind.split("|")]
    if len(choices) > 1 and all(choices):
        return {"type": "string", "enum": list(dict.fromkeys(choices))}
    raise ValueError(
        f'The field "{name}" has the unknown type "{kind}".'
        " Use str, int, float, bool, date, list[…], or choices such as low|medium|high."
        " A ? after the type makes the field optional."
    )
