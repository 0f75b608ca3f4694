"""The entries of a run's log. These are stored, so a field may be added but never changed."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from ..core.cascade import Draft
from ..core.record import TO_STORE, Message, Record
from ..core.roles import OWN, Role, Seat
from .thinking import without_thinking

StopReason = Literal["max_iterations", "token_budget", "timeout", "repeating", "truncated"]
Purpose = Literal["turn", "summary", "tool", "probe"]
Finish = Literal["stop", "length", "refused"]
FilesForm = Literal["text", "searched"]
SourceKind = Literal["document", "page", "tool", "snippet"]
"""The better evidence first. A snippet is what a search service says of a page."""

ITEMS = "output"
"""Where `Reply.extra` keeps a response's items."""
CUT = "cut"
"""The key of a reply that an earlier askq's low output limit cut off, and that was asked again."""


class BaseStep(Record):
    iteration: int = 0
    elapsed_s: float = 0.0
    """The run's working time so far. Waiting is not in it."""


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    """Always a JSON object, so that the call is safe to send back."""
    malformed: str | None = None
    """What the model sent, if that was not a JSON object."""
    extra: dict[str, Any] = Field(default_factory=dict[str, Any])


class Reply(BaseStep):
    """A model's reply. Only a `turn` is part of the conversation, but all are paid for."""

    kind: Literal["reply"] = "reply"
    purpose: Purpose = "turn"
    key: str = ""
    """Names a tool's own call, so that a resumed tool gets this reply and not a new one."""
    content: str = ""
    calls: list[ToolCall] = Field(default_factory=list[ToolCall])
    extra: dict[str, Any] = Field(default_factory=dict[str, Any])
    """Fields that the provider expects back, such as its reasoning."""
    finish: Finish = "stop"
    ending: str = ""
    """The provider's word for an ending that is neither a good one nor the output limit."""
    bad_call: str = ""
    """What the provider said, in place of a reply, of a tool call that it could not read."""
    logprobs: dict[str, float] = Field(default_factory=dict[str, float])
    """Of the value of each of a typed answer's fields, if they were asked for and sent."""
    model: str = ""
    tier: str = ""
    """The tier that it is billed at, if not the standard one."""
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    cost_usd: float | None = None
    tier_saved_usd: float = 0.0
    cache_saved_usd: float = 0.0
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def text(self) -> str:
        """The content without the model's thinking."""
        match self.extra.get(ITEMS):
            case [{"type": "reasoning"}, *_]:
                apart = True
            case _:
                apart = "reasoning_content" in self.extra or "reasoning" in self.extra
        return without_thinking(self.content, self.model, thought_apart=apart)


class ToolStarted(BaseStep):
    """Written before a `once` tool runs, so that no later attempt runs it again."""

    kind: Literal["tool_started"] = "tool_started"
    position: int
    name: str


class Shown(Record):
    """A stretch of a tool's result that is one source's own text, and so may be quoted."""

    kind: SourceKind
    name: str
    """A page's address, or what else the source is called."""
    place: str = ""
    read_on: str = ""
    """The day in UTC, as YYYY-MM-DD."""
    start: int = 0
    end: int = 0


class ToolResult(BaseStep):
    kind: Literal["tool"] = "tool"
    position: int
    name: str
    content: str
    failed: bool = False
    sources: list[str] = Field(default_factory=list[str])
    shown: list[Shown] = Field(default_factory=list[Shown])
    """Passages of documents are not listed: their labels in `content` say as much."""


class Files(BaseStep):
    """The row's documents do not go as they are, but as their text, or are only searched."""

    kind: Literal["files"] = "files"
    form: FilesForm


class Search(BaseStep):
    """With `cite` or a long document, the search that comes before the first model call."""

    kind: Literal["search"] = "search"
    arguments: str
    result: ToolResult


class Critique(BaseStep):
    kind: Literal["critique"] = "critique"
    draft: str
    score: int
    suggestions: str


class Note(BaseStep):
    """What the loop says to the model when it cannot accept a reply."""

    kind: Literal["note"] = "note"
    cause: Literal[
        "empty_reply", "unparsed_tool_call", "invalid_answer", "critique", "repeating", "quotations"
    ]
    content: str


class Limit(BaseStep):
    """A limit was reached: only the summary is still to come."""

    kind: Literal["limit"] = "limit"
    reason: StopReason


class Interruption(BaseStep):
    """The run left a worker before its end."""

    kind: Literal["interruption"] = "interruption"
    cause: str
    """`worker_lost`, `shutdown`, `paused`, `waiting`, `cancelled`, or what it is parked for."""
    worker: str


class Decision(BaseStep):
    """What a person said of a call that waited for them."""

    kind: Literal["decision"] = "decision"
    verdict: Literal["approved", "denied", "void"]
    """In a copy of a home, the approvals that are not yet spent are `void`."""
    call: str = ""
    """See `AgentState.call_id`."""
    note: str = ""
    by: str = ""
    """The name of a key, or `operator`."""


class Reopened(BaseStep):
    """A retry. A limit that was used up, and not raised, counts afresh from these figures."""

    kind: Literal["reopened"] = "reopened"
    from_iterations: int = 0
    from_tokens: int = 0
    from_s: float = 0.0
    to_judge: str | None = None
    """The answer stands, and only the judge is asked about it."""
    before_tool_errors: bool = False
    """The conversation goes back to before its first tool error, and its limits with it."""
    for_edit: bool = False
    """Nothing is tried again: the next step is the ending by a person's answer."""
    afresh: bool = False
    """The conversation starts again from the question, with `note` beside it."""
    note: str = ""
    inputs_changed: bool = False
    """A cell starts afresh because the cells that it needs have made its question another."""
    role: Role | None = None
    model: str = ""
    """It starts afresh because it changes model, and keeps the note that it had."""

    @property
    def seat(self) -> Seat:
        return Seat(self.role, self.model) if self.role else OWN


class Citation(Record):
    """Words that were found to stand in a source which the run was shown."""

    file: str
    """A document's name, a page's address, or a tool or the source that it named."""
    place: str
    """Such as "page 3". Empty in a file that has no pages or headings."""
    words: str
    """As the source has them, on one line."""
    kind: SourceKind = "document"
    read_on: str = ""
    """The day in UTC, as YYYY-MM-DD. A document has none."""
    fields: list[str] = Field(default_factory=list[str])
    """Those of a typed answer that it is given for. Empty if it is for the whole answer."""

    def __str__(self) -> str:
        snippet = "search snippet" * (self.kind == "snippet")
        source = (self.file, self.place, snippet, self.read_on and f"read {self.read_on}")
        fields = f" (for {', '.join(self.fields)})" if self.fields else ""
        return f'{", ".join(filter(None, source))}: "{self.words}"{fields}'


class End(BaseStep):
    kind: Literal["end"] = "end"
    status: Literal["succeeded", "stopped", "failed"]
    reason: str | None = None
    answer: str | None = None
    error: Message | None = None
    sources: list[str] = Field(default_factory=list[str])
    addresses: list[str] = Field(default_factory=list[str])
    """Those in a cell's answer that its run could have opened. So can the cells that need it."""
    same_as: str | None = None
    """The run that asked the same, whose ending this is."""
    edited: bool = False
    """A person gave the answer before the model had, so the run has it and the log does not."""
    citations: list[Citation] = Field(default_factory=list[Citation])
    needs_review: list[str] = Field(default_factory=list[str])
    """Why a person should look, such as `not_found`, `unsupported` or `tool_errors`."""
    pages_read_on: str | None = None
    """The day of the oldest web page or search result that the run was shown."""
    role: Role = "own"
    model: str = ""
    """Who came to this ending, if not the column's own model."""
    draft: Draft | None = None
    """So that a run which takes this ending as its own can be ranked too."""


Step = Annotated[
    Reply
    | ToolStarted
    | ToolResult
    | Files
    | Search
    | Critique
    | Note
    | Limit
    | Interruption
    | Decision
    | Reopened
    | End,
    Field(discriminator="kind"),
]


def seat_in(steps: Sequence[Step]) -> Seat:
    """The model that a run is on. One that is asked again is back on its column's own."""
    starts = (step for step in reversed(steps) if isinstance(step, Reopened) and step.afresh)
    return next((step.seat for step in starts), OWN)


def since_its_start(steps: Sequence[Step]) -> Sequence[Step]:
    """From where the run was last asked afresh."""
    starts = (at for at, step in enumerate(steps) if isinstance(step, Reopened) and step.afresh)
    return steps[max(starts, default=0) :]


def turns_down_fallback(steps: Sequence[Step]) -> bool:
    """Whether a fallback's answer is being asked for again just as it was, to have the model's."""
    is_fallbacks = is_turned_down = False
    for step in steps:
        if isinstance(step, End):
            is_fallbacks = step.role == "fallback" and step.status == "succeeded"
        elif isinstance(step, Reopened) and step.afresh:
            is_turned_down = is_fallbacks and not (step.note or step.inputs_changed or step.role)
    return is_turned_down


def dump_step(step: Step) -> bytes:
    return to_json({"kind": step.kind, **step.model_dump(exclude_defaults=True, context=TO_STORE)})


def load_step(text: str | bytes) -> Step:
    return _adapter().validate_json(text)


@cache
def _adapter() -> TypeAdapter[Step]:
    return TypeAdapter(Step)
