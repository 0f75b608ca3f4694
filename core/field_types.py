"""What each field of a typed answer takes, in whichever way its schema says that."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple
from urllib.parse import unquote

_Node = Mapping[str, Any]


class Field(NamedTuple):
    """Null is left out of it. For a list, it tells of the items."""

    name: str
    kinds: tuple[str, ...] = ()
    """As JSON Schema calls them, or "date". An empty name stands for any."""
    choices: tuple[Any, ...] = ()
    """Empty if it takes other values too."""
    is_list: bool = False

    @property
    def kind(self) -> str:
        """Empty if it has several."""
        return self.kinds[0] if len(self.kinds) == 1 else ""

    @property
    def outer_kind(self) -> str:
        return "array" if self.is_list else self.kind

    @property
    def is_closed(self) -> bool:
        """It has few values, and only one way to write each."""
        return bool(self.choices) or self.kind == "boolean"


def fields_of(schema: _Node) -> dict[str, Field]:
    return {name: _field(name, each, schema) for name, each in schema.get("properties", {}).items()}


def _field(name: str, node: object, root: _Node) -> Field:
    forms = [*_forms([node], root)]
    if is_list := {*_kinds(forms)} == {"array"}:
        forms = [*_forms([each.get("items") for each in forms], root)]
    listed = [each.get("enum", [each["const"]] if "const" in each else []) for each in forms]
    choices = [value for values in listed for value in values if value is not None]
    return Field(name, tuple(dict.fromkeys(_kinds(forms))), tuple(choices) * all(listed), is_list)


def _forms(nodes: list[Any], root: _Node) -> Iterator[_Node]:
    """The schemas that a value other than null may fit, with each reference and union undone."""
    seen = set[int]()
    for node in nodes:  # It grows meanwhile.
        if id(node) in seen:
            continue
        seen.add(id(node))
        match node:
            case {"type": "null"}:
                pass
            case {"type": _} | {"enum": _} | {"const": _}:
                yield node
            case {"anyOf": [*parts]} | {"oneOf": [*parts]} | {"allOf": [*parts]}:
                nodes += parts
            case {"$ref": str(reference)}:
                nodes.append(_referred(reference, root))
            case _:
                yield {}


def _referred(reference: str, root: _Node) -> object:
    with suppress(LookupError, TypeError):
        return reduce(getitem, unquote(reference).split("/")[1:], root)


def _kinds(forms: Iterable[_Node]) -> Iterator[str]:
    for form in forms:
        given: str | list[str] = form.get("type", "")
        for kind in [given] if isinstance(given, str) else given:
            if kind != "null":
                yield "date" if (kind, form.get("format")) == ("string", "date") else kind
