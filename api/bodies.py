"""What a request may say."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictFloat,
    field_validator,
    model_validator,
)
from pydantic_core import from_json, to_json

from ..core.caller import Share
from ..core.file_options import FileOptions
from ..core.metadata import Metadata
from ..core.reasons import RETRY_REASONS, WAITS
from ..core.record import Record
from ..core.settings import Settings
from ..jobs.approvals import MAX_NOTE_CHARS
from ..jobs.audit.records import MAX_SIZE, Mark
from ..sheets import MAX_QUESTION_BYTES, MAX_ROWS
from .schema_bounds import check_bounded

# A gateway may read others as its own orders: another address, key, model or price tier.
PARAMS = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("reasoning_effort", "reasoning", "verbosity", "tool_choice", "parallel_tool_calls"),
)
MAX_PARAMS_BYTES = 10_000
MAX_SAMPLE = 1000
REASONS = (*RETRY_REASONS, *WAITS)


def _check_question(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("the question is empty")
    if len(text.encode()) > MAX_QUESTION_BYTES:
        raise ValueError(f"the question is over the limit of {MAX_QUESTION_BYTES:,} bytes")
    return text


def _check_reason(reason: str) -> str:
    if reason not in REASONS:
        raise ValueError(f"the reasons are {', '.join(REASONS)}")
    return reason


def split(given: Any) -> Any:
    """Takes "a,b" and ["a,b"] for ["a", "b"], and "" for none."""
    words: Any = [given] if isinstance(given, str) else given
    try:
        return [word for word in ",".join(words).split(",") if word]
    except TypeError:
        return given


Text = Annotated[str, Field(max_length=MAX_QUESTION_BYTES)]
File = Annotated[str, Field(json_schema_extra={"format": "binary"})]
QuestionText = Annotated[str, AfterValidator(_check_question)]
Reason = Annotated[
    str, AfterValidator(_check_reason), Field(json_schema_extra={"enum": [*REASONS]})
]


class Body(Record):
    model_config = ConfigDict(extra="forbid")


class Changes(Settings):
    """Settings. Those left out stay as they are."""

    model_config = ConfigDict(validate_by_name=False)

    @field_validator("params")
    @classmethod
    def _only_sampling(cls, params: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if others := sorted({*(params or ())} - {*PARAMS}):
            raise ValueError(
                f"{others[0][:100]} can be set only in the worker's agents file."
                f" A request may set {', '.join(PARAMS)}"
            )
        if len(to_json(params)) > MAX_PARAMS_BYTES:
            raise ValueError(f"they are over the limit of {MAX_PARAMS_BYTES:,} bytes")
        return params

    @field_validator("answer_schema")
    @classmethod
    def _only_bounded(cls, schema: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        check_bounded(schema or {})
        return schema

    def settings(self) -> Settings:
        given = self.model_fields_set & Settings.model_fields.keys()
        return Settings.model_construct(**{name: getattr(self, name) for name in given})


class Retry(Changes):
    """New limits and, to retry only some runs, their reasons."""

    reason: Annotated[
        list[Reason] | None,
        BeforeValidator(split, json_schema_input_type=Reason | list[Reason] | None),
    ] = None


class Edit(Body):
    """A person's answer. For a typed one, an object of the fields to change."""

    answer: Text | dict[str, JsonValue]
    version: Annotated[
        str | None,
        Field(max_length=100, description="The run's, as it was seen. If it has changed: 409."),
    ] = None


class Redo(Body):
    """The note is shown to the model, with the answer that it speaks of."""

    note: str | None = None


class RedoRows(Redo):
    """Rows count as they do in the file, as in "3,7-9". With only a job's `column`, all do.

    `answered_by` is a model's name, or `fallback`, and takes only its answers.
    """

    rows: Annotated[str, Field(max_length=10_000)] | None = None
    sheet: Text | None = None
    column: Text | None = None
    answered_by: Text | None = None


class Drawing(Body):
    """How many answers to draw, by default 100, from a job's `column` or else from each."""

    size: Annotated[int, Field(ge=1, le=MAX_SIZE, strict=True)] | None = None
    column: Text | None = None


class Marks(Body):
    marks: Annotated[list[Mark], Field(max_length=MAX_SIZE)]


class Decision(Body):
    """`call` is needed once a run has asked about more than one."""

    call: Annotated[str, Field(max_length=40)] = ""


class Denial(Decision):
    """The model reads the note."""

    note: Annotated[str, Field(max_length=MAX_NOTE_CHARS)] = ""


class KeyLimits(Body):
    """A budget is for all of a key's batches together, and null is no limit. What is left out
    stays as it is."""

    budget_usd: StrictFloat | None = None
    room_mb: StrictFloat | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give budget_usd or room_mb")
        return self


class MoreDocuments(Body):
    """Files, each under its path in the set, or one zip."""

    file: list[File] = []  # noqa: RUF012
    folder: Annotated[str, Field(description="The name of the one that the paths start in.")] = ""
    replace: Annotated[bool, Field(description="Take out the files that are not sent.")] = False


class NewDocuments(MoreDocuments):
    name: str


class NewKey(Body):
    name: str
    budget_usd: StrictFloat | None = None


class Sharing(Body):
    """To review is to read, edit and audit. To steer is also to approve, redo, pause and resume."""

    may: Share = "review"


class Scoring(Changes):
    """Patterns or a judge, and another column of expected answers."""

    expected: Text | None = None
    column: Annotated[
        Text | None, Field(description="Which of a job's columns, unless only one is scored.")
    ] = None


class JobText(Body):
    """The text of a job file, and what to call it in a message."""

    job: str
    name: Annotated[str, Field(max_length=200)] = "The job file"


class Sampling(Changes):
    sample: Annotated[
        int | None,
        Field(ge=1, le=MAX_SAMPLE, description="Try so many rows, and hold back the others."),
    ] = None


class New(Changes):
    agent: Annotated[str, Field(min_length=1, max_length=200)] = "default"
    metadata: Metadata | None = None
    name: Annotated[str, Field(max_length=100)] | None = None


class NewRun(New):
    """A question. With previous_run_id, it continues that run's conversation."""

    question: QuestionText
    previous_run_id: Annotated[str, Field(max_length=100)] | None = None


class NewJob(New, Sampling):
    fresh: Annotated[bool, Field(description="Use no earlier answers.")] = False
    fresh_settings: Annotated[
        bool, Field(description="Keep no cap, limit, tier or fallback of an earlier batch.")
    ] = False


class NewBatch(NewJob):
    """Questions and, to score the answers, the one that is expected for each."""

    questions: Annotated[
        list[QuestionText], Field(min_length=1, max_length=MAX_ROWS, fail_fast=True)
    ]
    expected: Annotated[list[Text | None], Field(fail_fast=True)] | None = None

    @field_validator("expected", mode="before")
    @classmethod
    def _as_text(cls, given: JsonValue) -> JsonValue:
        if not isinstance(given, list):
            return given
        return [x if x is None or isinstance(x, str) else to_json(x).decode() for x in given]

    @model_validator(mode="after")
    def _one_each(self) -> Self:
        if self.expected is not None and len(self.expected) != len(self.questions):
            raise ValueError("expected must be as long as questions. Use null where none is known")
        return self


class Upload(NewJob, FileOptions):
    """A file in any format that `askq run` reads. tools, params, schema and metadata are JSON.

    `job` is the text of a job file. A zip as the `file` is a folder, with a row for each file.
    """

    file: File
    attach: Annotated[
        list[str] | str | None, Field(description="A column that names each row's files.")
    ] = None
    files: Annotated[
        list[File] | None,
        Field(description="Those files, each under the name that its rows give it, or one zip."),
    ] = None

    @field_validator("tools", "params", "answer_schema", "critique", "metadata", mode="before")
    @classmethod
    def _from_text(cls, text: object) -> Any:
        try:
            return from_json(text, allow_inf_nan=False) if isinstance(text, str) else text
        except ValueError as error:
            raise ValueError(f"it must be JSON text: {error}") from None
