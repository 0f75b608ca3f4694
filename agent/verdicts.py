"""Whether the model's last reply ends the run, earns a note, or needs no comment."""

import re
from typing import Literal

from .journal import Journal
from .providers.request import Exchange
from .reasons import REASONS
from .steps import End, Note, Reply
from .tool_calls import ToolCaller
from .tools import critique
from .tools.tool import ToolError
from .typed_answers import FINAL_ANSWER, INSTRUCTIONS, MAX_INVALID

REPEATS_BEFORE_NOTE = 3
REPEATS_BEFORE_STOP = 5
MAX_BAD_CALLS = 3

_CALL_TAG = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=")
_CALL_JSON = re.compile(r'"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:')


async def judge(journal: Journal) -> End | Note | None:
    if not (exchange := journal.state.exchange):
        return None
    if exchange.reply.calls:
        return await _judge_results(journal, exchange)
    return _fault_in(journal, exchange.reply) or await _accept(journal, exchange.reply.text)


def _fault_in(journal: Journal, reply: Reply) -> End | Note | None:
    if reply.finish == "refused":
        cause = f" ({reply.ending})" if reply.ending else ""
        error = f"The model or its filter refused{cause}. {reply.text}".strip()
        return End(status="failed", reason="refused", error=error)
    if reply.ending:
        error = f"The provider ended the reply with {reply.ending!r}, so it may not be whole."
        return End(status="failed", reason="provider_error", error=error)
    if reply.bad_call:
        if journal.state.attempt.notes["unparsed_tool_call"] < MAX_BAD_CALLS:
            note = f"Your tool call could not be read. Make it again, correctly. {reply.bad_call}"
            return Note(cause="unparsed_tool_call", content=note)
        error = f"The provider could not read the model's tool calls: {reply.bad_call}"
        return End(status="failed", reason="unparsed_tool_call", error=error)
    if reply.finish == "length":
        return _truncated(reply)
    if not reply.text:
        note = "Your reply was empty. Answer the question."
        return _ask_again(journal, "empty_reply", note, "The model's reply was empty, twice.")
    if is_tool_call(reply.text, journal):
        note = "You wrote a tool call as text. Make a real tool call, or answer in plain words."
        error = "The model wrote its tool call as text. Turn on the server's tool-call parser."
        return _ask_again(journal, "unparsed_tool_call", note, error)
    if journal.plan.answer_type:
        if _invalid_answers(journal) < MAX_INVALID:
            return Note(cause="invalid_answer", content=INSTRUCTIONS)
        error = f"The model did not call {FINAL_ANSWER}."
        return End(status="failed", reason="invalid_answer", error=error)
    return None


def _truncated(reply: Reply) -> End:
    error = REASONS["truncated"].error
    return End(status="stopped", reason="truncated", answer=reply.text or None, error=error)


def _ask_again(
    journal: Journal, cause: Literal["empty_reply", "unparsed_tool_call"], note: str, error: str
) -> End | Note:
    if journal.state.attempt.notes[cause]:
        return End(status="failed", reason=cause, error=error)
    return Note(cause=cause, content=note)


def is_tool_call(text: str, journal: Journal) -> bool:
    names = journal.plan.tools
    if tag := _CALL_TAG.search(text):
        return tag.start() == 0 or any(name in text[tag.end() :] for name in names)
    return any(name in names for name in _CALL_JSON.findall(text))


async def _judge_results(journal: Journal, exchange: Exchange) -> End | Note | None:
    answer_type = journal.plan.answer_type
    answers = [r for _, r in sorted(exchange.results.items()) if r.name == FINAL_ANSWER]
    if answer_type and answers:
        for result in answers:
            if not result.failed:
                arguments = exchange.reply.calls[result.position].arguments
                return await _accept(journal, answer_type.checked(arguments))
        if _invalid_answers(journal) <= MAX_INVALID:
            return None  # The model reads what is wrong in the tool's result.
        if exchange.reply.finish == "length":
            return _truncated(exchange.reply)
        return End(status="failed", reason="invalid_answer", error=answers[0].content)
    if journal.state.attempt.repeats == REPEATS_BEFORE_NOTE:
        note = "You are repeating the same tool call, with the same result. Do something else."
        return Note(cause="repeating", content=note)
    return None


def _invalid_answers(journal: Journal) -> int:
    attempt = journal.state.attempt
    return attempt.notes["invalid_answer"] + attempt.failed_calls[FINAL_ANSWER]


async def _accept(journal: Journal, answer: str) -> End | Note:
    """The threshold holds for the very text of the answer, whatever the model has had scored."""
    if threshold := journal.plan.settings.critique:
        try:
            scored = await ToolCaller(journal, -1).review(answer)
        except ToolError as error:
            return Note(cause="critique", content=f"Give your answer again: {error}")
        if scored.score < threshold:
            note = f"An answer needs {threshold}/10. Revise yours. {critique.verdict(scored)}"
            return Note(cause="critique", content=note)
    return End(status="succeeded", answer=answer)
