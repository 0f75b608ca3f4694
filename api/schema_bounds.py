"""Which answer schemas a request may bring."""

import re

from pydantic import JsonValue

MAX_SCHEMA_VALUES = 2000
"""With every $ref written out: a few that each name the next twice would otherwise be billions."""

# With these kinds of value they are keywords, and with others the names of fields.
_UNBOUNDED: dict[str, type] = {
    **dict.fromkeys(("pattern", "$dynamicRef", "$recursiveRef"), str),
    **dict.fromkeys(("patternProperties", "unevaluatedProperties", "unevaluatedItems"), object),
}


def check_bounded(schema: dict[str, JsonValue]) -> None:
    """Raises ValueError for a schema under which checking an answer could hang a worker."""
    pending: list[JsonValue] = [schema]
    for _ in range(MAX_SCHEMA_VALUES):
        match node := pending.pop():
            case list():
                pending += node
            case dict():
                _check_keywords(node, is_root=node is schema)
                pending += node.values()
                if isinstance(reference := node.get("$ref"), str):
                    pending.append(_definition(schema, reference))
            case _:
                pass
        if not pending:
            return
    raise ValueError(
        f"with each $ref written out, a schema may hold {MAX_SCHEMA_VALUES:,} values, so none that"
        " contains itself. Make it smaller, or define it in the worker's agents file"
    )


def _check_keywords(node: dict[str, JsonValue], is_root: bool) -> None:
    # An id below the root would give a $ref another meaning than the one that was counted.
    refused = _UNBOUNDED if is_root else _UNBOUNDED | {"$id": str, "id": str}
    for keyword, kind in refused.items():
        if keyword in node and isinstance(node[keyword], kind):
            raise ValueError(
                f"{keyword} is not taken over HTTP, as it could keep a worker busy for ever."
                " Leave it out, or define the schema in the worker's agents file"
            )


def _definition(schema: dict[str, JsonValue], reference: str) -> JsonValue:
    if match := re.fullmatch(r"#/(\$defs|definitions)/([^/~%]+)", reference):
        defined = schema.get(match[1])
        if isinstance(defined, dict) and match[2] in defined:
            return defined[match[2]]
    raise ValueError(f'a $ref must name a definition, as "#/$defs/NAME" does: {reference[:100]!r}')
