"""The Chat Completions wire format."""

from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, Field

from ..steps import Finish, Record, Reply
from .repair import RawCall, repair_calls
from .request import Entry, Request, Said
from .responses_api import ITEMS

PATH = "/chat/completions"


def messages(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    for entry in entries:
        if isinstance(entry, Said):
            sent.append({"role": entry.role, "content": entry.content})
            continue
        reply = entry.reply
        # Several servers refuse an assistant message that holds nothing.
        content = reply.content if reply.content.strip() else None if reply.calls else "(empty)"
        extra: dict[str, Any] = {} if ITEMS in reply.extra else reply.extra
        sent.append(message := {**extra, "role": "assistant", "content": content})
        for call, result in entry.answered_calls():
            function = {"name": call.name, "arguments": call.arguments}
            message.setdefault("tool_calls", []).append(
                {**call.extra, "id": call.id, "type": "function", "function": function}
            )
            sent.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return sent


def encode(request: Request, output_field: str) -> dict[str, Any]:
    body = {**request.params, "model": request.model, "messages": messages(request.entries)}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    if request.max_output_tokens:
        body[output_field] = request.max_output_tokens
    return body


class _Function(Record):
    name: str | None = None
    arguments: object = None


class _Call(Record):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    id: str | None = None
    type: object = None
    index: object = None
    function: _Function


class _Part(Record):
    text: str = ""


class _Message(Record):
    model_config = ConfigDict(extra="allow")
    role: object = None
    annotations: object = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Record):
    message: _Message
    finish_reason: str | None = None


class _Details(Record):
    cached_tokens: int | None = None


class _Usage(Record):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(Record):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


_FINISH: dict[str | None, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",  # Mistral
    "content_filter": "refused",
    "refusal": "refused",
}
_BROKEN_OFF = {"error", "abort", "insufficient_system_resource"}  # OpenRouter, vLLM, DeepSeek


def decode(body: object) -> Reply:
    """Raises ValueError if the body holds no whole reply."""
    completion = _Completion.model_validate(body)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    if choice.finish_reason in _BROKEN_OFF:
        raise ValueError(f"the server broke off its reply ({choice.finish_reason})")
    message = choice.message
    finish = "refused" if message.refusal else _FINISH.get(choice.finish_reason, "stop")
    content = message.refusal or message.content or ""
    calls = (
        RawCall(call.id, call.function.name, call.function.arguments, _kept(call))
        for call in message.tool_calls or ()
    )
    input_tokens = usage.prompt_tokens or 0
    return Reply(
        content=content if isinstance(content, str) else "".join(part.text for part in content),
        calls=[] if finish == "refused" else repair_calls(calls, cut_off=finish == "length"),
        extra=_kept(message),
        finish=finish,
        model=completion.model or "",
        input_tokens=input_tokens,
        cached_tokens=(usage.prompt_tokens_details or _Details()).cached_tokens or 0,
        # Gemini and xAI count reasoning in the total alone.
        output_tokens=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - input_tokens),
    )


def _kept(part: Record) -> dict[str, Any]:
    """DeepSeek wants its `reasoning_content` back, and Gemini its signatures."""
    return {name: value for name, value in (part.model_extra or {}).items() if value is not None}
