"""What the fields of a batch's answers may hold, for reading what a person typed into one."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from ..core.answer_type import AnswerType, Choices
from ..core.cell_rules import CellRule
from ..core.field_types import Field, fields_of
from ..core.settings import Settings
from ..store.details import Details
from ..store.records import Run
from ..store.store import Store
from . import spelled_json
from .export import fields_in

_OF_SINGLE_FIELDS = ("$schema", "$defs", "definitions", "properties")


class Kinds:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        """The schema is empty if the answers have no type, or no worker has told it yet."""
        self._schema = schema
        self.fields = fields_of(schema)
        single = (field for field in self.fields.values() if not field.is_list)
        self.choices = {field.name: [*field.choices] for field in single if field.choices}

    @classmethod
    async def each(cls, store: Store, batch_id: str, details: Details) -> list["Kinds"]:
        """One for each column of a grid, or else only one."""
        if details.columns:
            return [cls(details.of_column(place).schema) for place in range(details.width)]
        settings = Settings.model_validate((await store.batches.get(batch_id)).settings)
        typed = settings.answer_type()
        return [cls(typed.schema if typed else from_json(details.own_schema or "{}"))]

    def in_row(self, choices: Choices) -> "Kinds":
        """With what a row's cells take in the place of their fields' types."""
        given: Any = self._schema.get("properties", {})
        was: dict[str, Any] = {n: each for n, each in given.items() if isinstance(each, dict)}
        own = {n: rule.narrowed(was.get(n, {})) for n, rule in CellRule.each(choices).items()}
        return Kinds({**self._schema, "properties": was | own}) if own else self

    def type_of(self, name: str) -> str | None:
        """As JSON Schema calls it, or "date", whether or not the field may also be null."""
        return self.fields.get(name, Field(name)).outer_kind or None

    def value(self, name: str, typed: Any, run: Run) -> Any:
        """A cell holds only text, so "TRUE" is true and "7" is 7, unless the field is text too."""
        if not isinstance(typed, str) or self.type_of(name) in ("string", "date"):
            return typed
        parsed = typed or None
        with suppress(ValueError):
            parsed = spelled_json.loads(typed.lower() if typed.strip().isalpha() else typed)
        # Where both would fit, the field stays what it was.
        was_text = isinstance(fields_in(run.answer).get(name), str)
        readings = (typed, parsed) if was_text else (parsed, typed)
        return next((each for each in readings if not self.misfit({name: each})), parsed)

    def misfit(self, values: Mapping[str, Any]) -> str:
        """What is wrong with these fields, each by itself, if anything."""
        try:
            if self._alone:
                self._alone.checked(spelled_json.dumps(dict(values)))
        except ValueError as error:
            return str(error)
        return ""

    def misfit_of_given(self, values: Mapping[str, Any]) -> str:
        """A person may leave any field empty."""
        return self.misfit({name: each for name, each in values.items() if each not in (None, "")})

    @cached_property
    def _alone(self) -> AnswerType | None:
        """None also if the fields cannot be checked without the rest of the schema."""
        with suppress(ValueError):
            return AnswerType({k: v for k, v in self._schema.items() if k in _OF_SINGLE_FIELDS})
        return None
