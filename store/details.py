"""What a batch holds for askq's own use."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from ..agent.judge import Case
from ..core.caller import calling_key
from ..core.cascade import basis_of
from ..core.columns import Column
from ..core.document_sets import OF_THE_OPERATOR, Used
from ..core.field_list import parse_fields
from ..core.roles import ROLES
from ..core.settings import Settings
from ..scoring.rule import Rule
from .connection.link import Link, pairs
from .errors import NotFound
from .ids import batch_key
from .questions import Question

SLOW_PATTERN = "note:slow_pattern"
"""As a note, it is shown wherever the batch is."""
FOLDER = "folder:"
"""Begins a field for each folder of documents that a worker has had for the batch."""


class Details(NamedTuple):
    layout: str
    """How the file of questions was laid out, if there was one."""
    owner: str | None
    origin: str
    """For a batch with an owner, how to start its worker again."""
    graded: bool
    rule: Rule
    judge: str
    """The rubric, if a model scores the answers."""
    scorer: str
    """The name of the user's function, if that does."""
    repeat: int
    """How many runs each row has, one after the other."""
    cites: bool
    gate: str
    has_tool_errors: bool
    """Or has had."""
    checks_quotations: bool
    """It has the setting `cite`."""
    file_name: str
    """Empty if its questions came from no file."""
    own_schema: str
    """As JSON, if the answer's type is the agent's and not one of the batch's settings."""
    schema: dict[str, Any]
    """Of a typed answer, whoever gave it. Empty if there is none."""
    slow_pattern: str
    """Why nothing is scored until it is given another pattern, if that is so."""
    columns: Sequence[Column] = ()
    """Those of a grid, whose types and ways of scoring are theirs: see `of_column`."""
    scorers: Sequence[str] = ()
    fitting_fields: Sequence[str] = ()
    """These two have an entry for each column."""
    place: int = 0
    """Of the column that these details are for."""
    model: str = ""
    """Its own, or else its agent's, once a worker has told that."""
    has_other_models: bool = False
    """Its settings name another that may answer."""
    bases: Sequence[str] = ("",)
    """Of each column's drafts: see core/cascade.py."""
    judge_model: str = ""
    gates: Mapping[str, tuple[str, str]] = {}
    """For each model, its gate and its provider's market, once a worker has told them."""
    key: str = ""
    """Whose it is, unless it is the operator's."""
    documents: Sequence[Used] = ()

    @property
    def width(self) -> int:
        """How many runs each row has."""
        return len(self.columns) or self.repeat

    def of_run(self, number: int) -> "Details":
        return self.of_column((number - 1) % self.width)

    def of_column(self, place: int) -> "Details":
        """As if the batch had only that one."""
        if not self.columns:
            return self
        column = self.columns[place]
        settings, typed = column.settings, column.settings.answer_type()
        patterns = settings.expected_pattern, settings.answer_pattern
        rule = Rule(typed.fields if typed else [], column.expected or "", *patterns)
        return self._replace(
            place=place,
            model=settings.given().get("model", self.model),
            has_other_models=self.has_other_models or len(settings.seats) > 1,
            graded=bool(column.expected or settings.judge or self.scorers[place]),
            rule=rule._replace(fitting_field=self.fitting_fields[place]),
            scorer=self.scorers[place],
            judge=settings.judge or "",
            judge_model=settings.judge_model or "",
            checks_quotations=settings.cite,
            schema=typed.schema if typed else {},
        )

    @property
    def each_column(self) -> list["Details"]:
        """A plain batch has only itself."""
        return [*map(self.of_column, range(len(self.columns) or 1))]

    @property
    def column(self) -> Column | None:
        return self.columns[self.place] if self.columns else None

    def stored_as(self, name: str) -> str:
        """The field of the batch's hash, for what each column has for itself."""
        return f"{name}:{self.place}" if self.columns else name

    @property
    def fields(self) -> list[str]:
        """Those of a typed answer."""
        return [*self.rule.fields]

    def is_scored(self, question: Question) -> bool:
        """A judge or a scorer can do without expected answers, if no row has one."""
        if (self.judge or self.scorer) and not self.rule.column:
            return bool(question.text.strip() or question.parts)
        return bool(self.rule.expected_part(question.expected))

    @property
    def judges_itself(self) -> bool:
        return bool(self.judge) and self.judge_model in ("", self.model)

    def case(self, question: Question, answer: str) -> Case:
        case = question.case(self.judge, answer)
        return case if self.judges_itself else case._replace(model=self.judge_model)

    def grade(self, question: Question, answer: str | None) -> bool | None:
        """By the rule, unless that is for a judge or a scorer to say."""
        if self.judge or self.scorer:
            return None
        return self.rule.grade(answer, question.expected, question.text)


def own_model(settings: Mapping[str, Any], stored: Mapping[str, bytes]) -> str:
    """Empty until a worker has told its agent's. An earlier askq told only the gate."""
    gate = from_json(stored["shape"])[2] if "shape" in stored else ""
    return (
        settings.get("model") or stored.get("agent_model", b"").decode() or gate.partition(":")[2]
    )


def documents_in(stored: Mapping[str, bytes]) -> list[Used] | None:
    """None if an earlier askq made the batch. Its worker may have a folder that it did not know."""
    used = [*map(Used.model_validate, from_json(stored.get("documents", b"[]")))]
    folders = [name.removeprefix(FOLDER) for name in sorted(stored) if name.startswith(FOLDER)]
    if folders and all(each.id != OF_THE_OPERATOR for each in used):
        used.append(Used(id=OF_THE_OPERATOR))
    for each in (each for each in used if each.id == OF_THE_OPERATOR):
        each.folders = [] if calling_key() else [*dict.fromkeys(each.folders + folders)]
    return used if used or "documents" in stored else None


async def read_details(link: Link, id: str) -> Details:
    stored = pairs(await link.call("HGETALL", batch_key(id)))

    def text(name: str) -> str:
        return stored.get(name, b"").decode()

    if text("state") in ("", "draft", "deleting"):
        raise NotFound(id)
    settings = from_json(stored["settings"])
    if shape := text("shape"):
        fields, cites, gate = from_json(shape)
    else:  # No worker has seen it yet.
        answer_type = Settings.model_validate(settings).answer_type()
        fields, cites, gate = answer_type.fields if answer_type else [], False, ""
    patterns = map(settings.get, ("expected_pattern", "answer_pattern"))
    schema = parse_fields(settings["fields"]) if "fields" in settings else settings.get("schema")
    columns = [*map(Column.model_validate, from_json(text("columns") or "[]"))]
    scorers = [text(f"scorer:{place}") for place in range(len(columns))]
    ways = [text("graded") == "1", text("expected"), text("scorer"), settings.get("judge")]
    return Details(
        layout=text("layout"),
        owner=text("owner") or None,
        key=text("key"),
        documents=documents_in(stored) or (),
        origin=text("origin"),
        graded=any([*scorers, *(c.expected or c.settings.judge for c in columns)] or ways),
        rule=Rule(fields, text("expected"), *patterns)._replace(fitting_field=text("field")),
        judge=settings.get("judge", ""),
        judge_model=settings.get("judge_model", ""),
        gates={
            n.removeprefix("gate:"): from_json(text(n)) for n in stored if n.startswith("gate:")
        },
        scorer=text("scorer"),
        repeat=settings.get("repeat", 1),
        cites=cites,
        gate=gate,
        has_tool_errors="tool_errors" in stored,
        checks_quotations=settings.get("cite", False),
        file_name=text("file") or (text("name") if text("layout") else ""),
        own_schema=text("own_schema"),
        schema=schema or from_json(text("own_schema") or "{}"),
        slow_pattern=text(SLOW_PATTERN),
        columns=columns,
        model=own_model(settings, stored),
        has_other_models=any(map(settings.get, ROLES)),
        bases=[basis_of(each) for each in [c.settings.given() for c in columns] or [settings]],
        scorers=scorers,
        fitting_fields=[text(f"field:{place}") for place in range(len(columns))],
    )
