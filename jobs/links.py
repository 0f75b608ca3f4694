"""Which of a job's columns need which, and the mistakes that show without reading a row."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from graphlib import CycleError
from typing import Any

from ..core.columns import Column, in_order
from ..core.comparing import are_equal, order_of, plain
from ..core.conditions import Condition, Name, Test
from ..core.errors import Refusal
from ..core.field_types import Field, fields_of
from ..core.job_file import JobFile
from ..core.words import PAGE, only, the
from ..sheets.columns import Needs, fold, parse_targets
from ..sheets.template import Template

OF_THE_ROW = ("status", "reason", "tokens", "cost_usd")
"""The output has one set of these for each row."""

_STAND_INS: Mapping[str, Any] = {"integer": 1, "number": 1, "boolean": True, "date": "2000-01-01"}


class Links:
    """Raises Refusal."""

    def __init__(self, columns: Sequence[Column], written: JobFile) -> None:
        self._written = written
        self.columns = [each.model_copy() for each in columns]
        self.own: dict[str, tuple[int, str]] = {}
        """For the folded name of each value, its column's place and its exact name."""
        self.stand_ins: dict[str, Any] = {}
        """For a value that is a number, a date or a truth, one of that kind."""
        self.warnings: list[str] = []
        self._types: dict[str, Field] = {}
        for place, column in enumerate(self.columns):
            with written.blaming("columns", column.name):
                self._add(place, column)
        for column in self.columns:
            self._link(column)
        try:
            in_order(self.columns)
        except CycleError as error:
            circle: list[int] = error.args[1]
            names = [self.columns[place].name for place in reversed(circle)]
            said = f"The columns go in a circle: {' needs '.join(names)}. Break it."
            raise written.mistake(said, "columns", names[0]) from None

    def needs(self, where: str | None) -> Needs:
        own = {folded: name for folded, (_, name) in self.own.items()}
        return Needs(where, self.columns, self._written, own, self._targets)

    def blaming(self, column: Column, key: str) -> AbstractContextManager[None]:
        return self._written.blaming("columns", column.name, key)

    def _targets(self, into: str | None) -> dict[str, str]:
        """Those of the option `into`, and of the columns, by their exact names."""
        names = [name for column in self.columns for name in column.names]
        evidence = [name for column in self.columns for name in _evidence_of(column)]
        targets = _targets_in(into, the.into, names, [*OF_THE_ROW, *evidence]) if into else {}
        for column in filter(lambda each: each.into, self.columns):
            with self.blaming(column, "into"):
                more = _evidence_of(column)
                targets |= _targets_in(column.into or "", "into", column.names, more)
        return targets

    def _add(self, place: int, column: Column) -> None:
        others = [each for each in self.columns if each is not column]
        taken = {fold(name) for each in self.columns for name in _evidence_of(each, may_cite=True)}
        typed = column.settings.answer_type()
        types = fields_of(typed.schema) if typed else {}
        self._types |= types
        for name in column.names:
            if fold(name) in taken or fold(name) in map(fold, OF_THE_ROW):
                raise Refusal(f'The output has a column "{name}" of its own. Choose another name.')
            if fold(name) in self.own or any(fold(name) == fold(each.name) for each in others):
                raise Refusal(
                    f'Two columns give a value named "{name}". Rename one,'
                    " or give each its own type or fields."
                )
            self.own[fold(name)] = place, name
            if (field := types.get(name)) and field.outer_kind in _STAND_INS:
                self.stand_ins[name] = _STAND_INS[field.kind]
        if any(fold(column.name) == fold(each.name) for each in others):
            raise Refusal(f'Two columns are named "{column.name}". Rename one.')

    def _link(self, column: Column) -> None:
        slots = Template(column.ask).slots
        names = [slot.name for slot in slots]
        column.names_input = any(fold(s.name) not in self.own and not s.may_be_json for s in slots)
        if column.when:
            condition = Condition(column.when)
            names += condition.names
            exact = {name: self.own.get(fold(name), (0, name))[1] for name in condition.names}
            column.when = condition.renamed(exact)
            with self.blaming(column, "when"):
                for test in Condition(column.when).tests:
                    self._check(test, column)
        column.needs = sorted({self.own[n][0] for n in map(fold, names) if n in self.own})

    def _check(self, test: Test, column: Column) -> None:
        """A comparison that no answer could satisfy would skip every row."""
        if len(test.names) != 1 or fold(name := test.names[0]) not in self.own:
            return
        other = test.right if isinstance(test.left, Name) else test.left
        if name not in self._types:
            if test.sign != "in" and (test.sign != "==" or plain(other)):
                said = (
                    f'"{column.name}" goes by "{name}", which has no type, so the model may word it'
                    " in any way. Give it one, such as "
                    + only(PAGE, "yes|no or int.", 'type = "yes|no" or type = "int".')
                )
                self.warnings += [said] * (said not in self.warnings)
            return
        if test.sign == "==" and not plain(other):
            return
        field = self._types[name]
        is_list, choices, kind = field.is_list, field.choices, field.outer_kind
        is_exact = test.sign == ("in" if is_list else "==")
        if is_exact and choices and not any(are_equal(other, each) for each in choices):
            raise Refusal(
                f'"{name}" is never "{other}". Its choices are: {", ".join(map(str, choices))}.'
            )
        try:
            if kind in ("integer", "number", "date") and test.sign == "==":
                order_of(other, self.stand_ins[name])
            if is_list or name in self.stand_ins:
                test.holds({name: self.stand_ins.get(name, ["…"])})
            for choice in () if is_list else choices:
                test.holds({name: choice})
        except Refusal:
            kind = "|".join(map(str, choices)) if choices and not is_list else kind
            raise Refusal(
                f'"{name}" is of the type {kind}, and cannot be compared in this way.'
                " Only numbers and dates take < and >, and a list takes 'item' in name."
            ) from None


def _evidence_of(column: Column, *, may_cite: bool = False) -> list[str]:
    """The output's columns about one of the job's."""
    kinds = ["needs_review", *["citations"] * (may_cite or column.settings.cite)]
    kinds += ["correct"] * bool(column.expected or column.settings.judge)
    kinds += ["score", "judge_reason"] * bool(column.settings.judge)
    kinds += ["model"] * (len(column.settings.seats) > 1)
    return [f"{column.name}_{kind}" for kind in kinds]


def _targets_in(into: str, what: str, names: Sequence[str], more: Sequence[str]) -> dict[str, str]:
    if "=" not in into and names[1:]:
        raise Refusal(f'{what} must say which value goes where, as in "{names[0]}={into}".')
    exact = {fold(name): name for name in (*more, *names)}
    targets = parse_targets(into, names[0])
    for name in targets:
        if fold(name) not in exact:
            raise Refusal(f'{what} names "{name}", which is none of: {", ".join(exact.values())}.')
    return {exact[fold(name)]: column for name, column in targets.items()}
