"""A wave's record, and the state of the batch that it is for. Times are Unix times."""

import time
from typing import Literal, NamedTuple

from pydantic import Field, Json

from ...agent.models.batch_api import Sent
from ...agent.models.dialect import Form
from ...agent.models.model import WIRES
from ...core.deadline import due_at
from ...core.record import Record
from ..connection.link import Argument
from ..records import Wave

CALLS_PER_ROW, MARGIN = 3, 2
LANDING_S = 900
"""A cancelled wave can take ten minutes to end, and a flex call fifteen."""


class Pace(NamedTuple):
    """Of ordinary calls. 0 stands for what is not known."""

    call_ms: float = 0
    rpm: float = 0
    tpm: float = 0


class WaveRecord(Wave):
    tag: str
    """Its name in the store, in its file's name and in its job's metadata."""
    stage: Literal["gathering", "creating", "created", "recorded"] = "gathering"
    """It moves one way. A wave that was never sent goes straight to the last."""
    provider: str
    """The digest of its address."""
    signature: str = ""
    """Of its tag, by the key that sent it. Format 2 has none."""
    model: str = ""
    """With its provider's prefix, so that the wave can be followed when its batch has gone."""
    form: Form
    lane: int = 0
    """Whose first call it has, if its form is not proven."""
    tokens: int = 0
    """About how many its prompts have."""
    reply_limits: dict[int, int] = {}  # noqa: RUF012
    """Only format 2 sent any: lower output limits than usual, for turns 0, 1, 2, and 3 onward."""
    is_cut_by_cap: bool = False
    file_id: str = ""
    is_unanswered: bool = False
    """The request to start it went out whole, cannot be withdrawn, and has had no reply."""
    result_files: list[str] = []  # noqa: RUF012
    doubted_at: float = 0
    """Since when its job, or a part of its results, has been looked for in vain."""
    unwanted_at: float = 0
    """Since when its batch has had no use for it."""
    is_cancelled: bool = False
    """The provider has been told so."""
    poll_at: float = 0

    @property
    def sent(self) -> Sent:
        at, wire = self.sent_at.timestamp(), WIRES[self.form.dialect.api]
        return Sent(self.tag, at, self.calls, wire, self.file_id)


class Queue(NamedTuple):
    """The parked runs of one column, or of a plain batch, that are on one model and in no wave."""

    lane: int
    waiting: int
    form: str
    """Of its pilot call, as JSON. Empty until that has been made with today's settings."""
    place: int
    """Of its column."""


class QueueLimit(NamedTuple):
    """How many tokens a provider lets wait for one model. 0 stands for what is not known."""

    tokens: int = 0
    stated: int = 0


class Look(Record):
    """A batch, as the worker that tends it sees it. A deleted one has only the first four."""

    now: float
    agent: str
    waves: list[WaveRecord]
    queues: list[Queue]
    state: str = "deleting"
    version: int = 0
    tier: str = "standard"
    is_late: bool = Field(False, alias="late")
    deadline_at: float = 0
    deadline_from: float = 0
    queued: int = Field(0, alias="q")
    running: int = Field(0, alias="r")
    parked: int = Field(0, alias="w")
    awaiting_inputs: int = Field(0, alias="i")
    awaiting_provider: int = Field(0, alias="o")
    skipped: int = Field(0, alias="k")
    total: int = 0
    tokens: int = 0
    shape: str = ""
    pace: str = "[]"
    wave_message: str = ""
    started_at: int = 0
    waiting_since: int = 0
    gather_at: float = 0
    setbacks: int = 0
    """How many waves in a row have come to nothing."""
    queue_limits: Json[dict[str, QueueLimit]] = {}  # noqa: RUF012
    """For each model whose provider has refused more."""
    waves_sent: int = 0
    unwanted_waves: int = 0
    """Those up to this number are for a prompt or for rows that have since been changed."""
    wave_calls: int = 0
    straggler_calls: int = 0

    @property
    def waiting(self) -> int:
        return sum(queue.waiting for queue in self.queues)

    @property
    def wants_waves(self) -> bool:
        return self.state in ("running", "paused") and self.tier == "batch" and not self.is_late

    def limit_for(self, wave: WaveRecord) -> QueueLimit:
        return self.queue_limits.get(wave.model, QueueLimit())

    def tokens_beside(self, wave: WaveRecord) -> int:
        """Of its model's other waves."""
        return sum(w.tokens for w in self.waves if w.model == wave.model and w.tag != wave.tag)

    def wants(self, wave: Wave) -> bool:
        return self.wants_waves and wave.number > self.unwanted_waves


def deadline_fields(text: str | None) -> list[Argument]:
    """Worked out only when the text is new to the batch, so that `8h` does not slide."""
    if text is None:
        return []
    now = time.time()
    return ["deadline", text, "deadline_from", now, "deadline_at", due_at(text, now) or 0]


def is_time_to_hurry(look: Look, pace: Pace, concurrency: int) -> bool:
    """Whether a batch must leave its cheaper tier, to end by its deadline."""
    rows = look.queued + look.running + look.parked + look.awaiting_inputs + look.awaiting_provider
    ended = look.total - look.skipped - rows
    calls_so_far = max(look.wave_calls + 1, CALLS_PER_ROW * ended + look.running)
    calls = rows * CALLS_PER_ROW
    columns = len({queue.place for queue in look.queues})
    in_a_row = columns if look.awaiting_inputs else 1  # Each cell may need the last.
    needs_s = [
        max(calls / concurrency, CALLS_PER_ROW * in_a_row) * pace.call_ms / 1000,
        pace.rpm and 60 * calls / pace.rpm,
        pace.tpm and 60 * calls * look.tokens / calls_so_far / pace.tpm,
    ]
    landing_s = min(LANDING_S, max(look.deadline_at - look.deadline_from, 0) / 4)
    return look.now + landing_s + MARGIN * max(needs_s) >= look.deadline_at
