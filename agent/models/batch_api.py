"""What a Batch API is: many calls go up at once, and within a day or so their replies come down."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import IO, Any, Literal, NamedTuple

from .failures import Failure, sort_error
from .provider import Provider
from .wire import Payload, Wire

CLOCK_SKEW_S = 86_400
"""How much earlier than its wave a provider may say that a job was made."""

State = Literal["working", "cancelling", "completed", "failed", "expired", "cancelled"]
Confirm = Callable[[], Awaitable[None]]
"""Notes that the wave may start from now on, for an API that can `withdraw` nothing. Raises if
another worker has taken the wave over, and may have given it up."""


class Sent(NamedTuple):
    """What was on the disk of a wave before the provider was asked to start it."""

    tag: str
    """No other wave has it: 29 of the characters a-z, 0-9 and _."""
    at: float
    """When its gathering began, by Redis's clock."""
    calls: int
    wire: Wire
    file_id: str


class Job(NamedTuple):
    """A provider's batch. Here it is a job, since askq has batches too."""

    id: str
    status: str
    """In the provider's word, to be shown."""
    state: State
    answered: int = 0
    """How many of its calls have been billed."""
    result_files: Sequence[str] = ()
    """Each is for `results`, and then for `clean_up`."""
    has_replies: bool = False
    """Once it has ended: whether any call may have succeeded."""
    problem: str = ""
    """Why it has failed."""
    queue_tokens: int | None = None
    """If it failed for want of room in the account's queue: the stated limit, or 0."""
    share_done: float = 0
    """Of its calls, answered or failed, for a provider that gives no counts."""

    @property
    def has_ended(self) -> bool:
        return self.state not in ("working", "cancelling")


class Result(NamedTuple):
    """What became of one line."""

    id: str
    status: int
    body: Any
    """As an ordinary call would have been answered."""
    was_tried: bool = True
    """False if its job expired or was cancelled first."""

    @property
    def failure(self) -> Failure | None:
        if not self.was_tried:
            return Failure("wait", "throttled", "The provider did not come to this call.")
        if self.status == 200 and not (hasattr(self.body, "get") and self.body.get("error")):
            return None
        return sort_error(self.status, self.body, {})


class Missing(Failure):
    """The provider has no such route, job or file."""


def undecided(ids: Sequence[str]) -> Failure:
    """For `find`, where these jobs do not yet show whose they are."""
    message = f"It may be {' or '.join(ids[:3])}, which shows only when that ends."
    return Failure("wait", "throttled", message)


class BatchApi(ABC):
    """Use inside `provider.connected()`. Each request is sent once, and raises Failure.

    The methods stand in the order in which a wave needs them.
    """

    most_lines, most_bytes = 50_000, 100 * 10**6
    """In one wave. Every provider takes so much, and it is soon sent."""
    patience = 1
    """How many times the usual while a lost job is looked for: more where `withdraw` is weak."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    async def is_missing(self) -> bool:
        """False also if the server cannot say just now."""
        if not self._provider.has_batch_api:
            try:
                await self._reach()
            except Failure as failure:
                return failure.reason == "bad_request"
            self._provider.has_batch_api = True
        return False

    @abstractmethod
    async def _reach(self) -> None:
        """Asks for a short list, which costs nothing."""

    @abstractmethod
    def line(self, tag: str, id: str, payload: Payload) -> bytes:
        """One call, as it stands in the wave's file. `results` must give its id back."""

    @abstractmethod
    async def upload(self, tag: str, file: IO[bytes]) -> str:
        """Starts nothing. Returns the file's id, or "" if the lines go with `create`."""

    @abstractmethod
    async def create(self, sent: Sent, file: IO[bytes], confirm: Confirm) -> Job:
        """Called once at most for a wave. Only a 4xx that is not to be retried means no job."""

    @abstractmethod
    async def find(self, sent: Sent) -> str | None:
        """The id of its job, if the reply to `create` was lost. None if no listed job is its own.

        While some job may yet turn out to be, raises a Failure whose action is `wait`.
        """

    @abstractmethod
    async def withdraw(self, sent: Sent) -> None:
        """As far as can be, makes sure that a `create` which is still on its way starts nothing."""

    @abstractmethod
    async def job(self, id: str) -> Job: ...

    @abstractmethod
    async def cancel(self, id: str) -> Job: ...

    @abstractmethod
    def results(self, result_file: str) -> AsyncGenerator[Result]:
        """A broken download gives none of them."""

    @abstractmethod
    async def clean_up(self, sent: Sent, result_files: Sequence[str]) -> None:
        """Deletes what the provider still has of the wave, even if it was never started."""
