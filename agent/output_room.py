"""How much output to ask for, when the limit is only there because a cap needs one.

Providers count the limit against their tokens a minute, and askq reserves money for it. So it is
kept a little over the longest recent reply, and a reply that it cuts off is asked again in full.
"""

from collections import defaultdict, deque
from collections.abc import Hashable

from .providers.failures import Failure
from .providers.request import Request
from .state import AgentState
from .steps import Purpose, Reply

FIRST_TOKENS, LEAST_TOKENS = 1024, 64
REMEMBERED = 200
"""So one reply in 200 is longer than all of these, and few of those pass the margin."""
TURNS_TOLD_APART = 3
"""Early turns are often short tool calls, and a later one the answer."""
CUT = "cut"
"""The key of a reply that was cut off and asked again."""


def room_for(longest: int, replies: int = REMEMBERED) -> int:
    """The margin is wide while there are few replies to go by."""
    return max(round(longest * (1.25 + 4 / replies)), LEAST_TOKENS)


class ReplyLengths:
    """For one model and prompt, by kind of call."""

    def __init__(self) -> None:
        self._recent: dict[Hashable, deque[int]] = defaultdict(lambda: deque(maxlen=REMEMBERED))
        self.limits: dict[Hashable, int] = defaultdict(lambda: FIRST_TOKENS)

    def learn(self, kind: Hashable, output_tokens: int) -> None:
        recent = self._recent[kind]
        recent.append(output_tokens)
        self.limits[kind] = room_for(max(recent), len(recent))


class Room:
    """The output limit of one call, over its tries. Without `lengths`, it is the request's own."""

    def __init__(
        self, request: Request, lengths: ReplyLengths | None, purpose: Purpose, state: AgentState
    ) -> None:
        # These budgets are a share of the limit, or must fit in it, so it would change the answer.
        has_budget = "reasoning" in request.params or "thinking" in request.params
        self._full, self._lengths = request, None if has_budget else lengths
        self._kind = (purpose, min(state.iterations, TURNS_TOLD_APART))
        # The run may have left its worker since, which adds one step.
        self._needs_all = any(isinstance(s, Reply) and s.key == CUT for s in state.steps[-2:])
        self._limit: int | None = None

    def request(self) -> Request:
        self._limit = self._smaller()
        return self._full._replace(max_output_tokens=self._limit) if self._limit else self._full

    def has_shrunk(self) -> bool:
        limit = self._smaller()
        return bool(limit and self._limit and limit < self._limit)

    def accepts(self, reply: Reply) -> bool:
        # Some servers call a reply that they have cut off whole, or a bad tool call.
        is_cut = reply.finish == "length" and not reply.ending
        if self._limit and (is_cut or reply.bad_call or reply.output_tokens == self._limit):
            reply.key, self._needs_all = CUT, True
            return False
        if self._lengths:
            self._lengths.learn(self._kind, reply.output_tokens)
        return True

    def widen_after(self, failure: Failure) -> bool:
        """Some servers send an error, or no message, where others cut the reply off."""
        is_unusable = failure.billed and failure.reason != "timeout"
        if self._limit and (failure.action == "doubt" or is_unusable):
            self._needs_all = True
            return True
        return False

    def _smaller(self) -> int | None:
        if not self._lengths or self._needs_all:
            return None
        limit = self._lengths.limits[self._kind]
        return limit if limit < (self._full.max_output_tokens or 0) else None
