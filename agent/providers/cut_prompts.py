"""Notices that a server has dropped part of a prompt without a word, as Ollama does."""

import re
from collections.abc import Iterator, Sequence

from ..steps import Reply
from .attachments.parts import TEXT
from .failures import Failure
from .request import Entry, Exchange, Request, Said, attachments_in

SLACK_TOKENS = 200
SMALLEST_CONTEXT = 1000
"""A lower count from an unknown server is more likely a made-up figure than a cut prompt."""

_AT_LEAST_A_TOKEN = re.compile(r"\d{1,3}|[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\W\d]{1,16}")
_MAY_BE_A_TOKEN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W\d]{1,5}|[^ ]")
_BYTES_PER_TOKEN = 5
_FEW_BYTES, _MANY_BYTES = 3.5, 32
"""For each token of an attached text, which is not at hand."""


class PromptWatch:
    def __init__(self) -> None:
        self._longest = 0

    def check(self, request: Request, size: int, reply: Reply, *, is_ollama: bool) -> None:
        """Raises Failure if the server counted fewer tokens than the prompt must have."""
        counted = reply.input_tokens
        self._longest = max(self._longest, counted)
        attached = sum(file.size for file in attachments_in(request) if file.media_type == TEXT)
        if is_ollama:
            # Its older releases fill the context to the brim, and contexts are powers of two.
            is_full = counted == self._longest and counted >= 2048 and counted.bit_count() == 1
            least = _least_tokens(request.entries, attached)
            is_few = counted + SLACK_TOKENS < max(least, _least_after_last_turn(request, reply))
            is_half = self._longest <= 2 * counted and _is_half(counted, request.entries, attached)
            is_cut = is_full or is_few or is_half
        else:
            is_few = SMALLEST_CONTEXT <= counted < (size + attached) / _BYTES_PER_TOKEN
            is_cut = is_few and counted + SLACK_TOKENS < _least_tokens(request.entries, attached)
        if is_cut:
            message = (
                f"The server read only {counted:,} tokens of the prompt and dropped the rest. Raise"
                " its context length: on Ollama, OLLAMA_CONTEXT_LENGTH or the model's num_ctx."
            )
            raise Failure("end", "context_overflow", message, billed=True, cost_usd=reply.cost_usd)


def _is_half(counted: int, entries: Sequence[Entry], attached: int) -> bool:
    """Newer releases keep half a context and two or three tokens. Some models count each digit."""
    if counted < SMALLEST_CONTEXT or not {counted % 512, counted % 500} & {2, 3}:
        return False
    most = _MAY_BE_A_TOKEN.subn("", " ".join(_texts(entries)))[1] + attached / _FEW_BYTES
    return most > 1.6 * counted


def _least_after_last_turn(request: Request, reply: Reply) -> int:
    """Ollama drops whole messages first, and a prompt that should have grown then does not."""
    last = request.entries[-1]
    if not isinstance(last, Exchange) or last.reply.estimated or last.reply.model != reply.model:
        return 0
    return last.reply.input_tokens + _least_tokens([last])


def _least_tokens(entries: Sequence[Entry], attached: int = 0) -> int:
    text = " ".join(_texts(entries))
    most = len(text.encode(errors="replace")) // _BYTES_PER_TOKEN
    return min(_AT_LEAST_A_TOKEN.subn("", text)[1], most) + attached // _MANY_BYTES


def _texts(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, Said):
            yield entry.content
        else:
            yield from (result for _, result in entry.answered_calls())
