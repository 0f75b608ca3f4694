"""The Responses wire format, stateless: the log holds the conversation, not the provider."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ConfigDict, Field

from ...core.record import Record
from ..steps import ITEMS, Finish, Reply
from .attachments import data_url, text_and_files
from .dialect import Dialect
from .request import Attachment, Exchange, Request, Said
from .wire import THOUGHTS, RawCall, Usage, Wire, joined, remains_in, repair_calls

_RENAMED = {
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "response_format": ("text", "format"),
}


def encode(request: Request, _dialect: Dialect) -> dict[str, Any]:
    items: list[dict[str, Any]] = []
    for entry in request.entries:
        if isinstance(entry, Said):
            items.append({"role": entry.role, "content": _content(entry)})
        else:
            items += _items(entry)
    body = {"include": ["reasoning.encrypted_content"], **_params(request.params)}
    body |= {"model": request.model, "store": False}
    if request.tools:
        # This API takes a schema as strict by default, and then refuses optional parameters.
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
    body["input"] = items  # After all that a batch's calls share.
    if request.max_output_tokens:
        body["max_output_tokens"] = request.max_output_tokens
    return body


def _content(said: Said) -> str | list[dict[str, Any]]:
    def part(file: Attachment) -> dict[str, Any]:
        if file.media_type.startswith("image/"):
            return {"type": "input_image", "image_url": data_url(file), "detail": "auto"}
        return {"type": "input_file", "filename": file.name, "file_data": data_url(file)}

    text, files = text_and_files(said)
    return [*map(part, files), {"type": "input_text", "text": text}] if files else text


def _params(given: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters that were written for Chat Completions, under this API's names."""
    params = dict(given)
    for name, (group, inner) in _RENAMED.items():
        if name in params and hasattr(others := params.get(group, {}), "keys"):
            params[group] = {inner: _flat(params.pop(name)), **others}
    if "tool_choice" in params:
        params["tool_choice"] = _flat(params["tool_choice"])
    return params


def _flat(value: Any) -> Any:
    """Chat Completions keeps an object's details under the name of its type."""
    kind = value.get("type") if hasattr(value, "get") else None
    if kind in ("function", "json_schema") and hasattr(value.get(kind), "keys"):
        return {"type": kind, **value[kind]}
    return value


def _items(exchange: Exchange) -> Iterator[dict[str, Any]]:
    """The reply's items in their order: a reasoning item must stay before what it led to."""
    reply = exchange.reply
    calls = iter(reply.calls)
    if (items := reply.extra.get(ITEMS)) is None:  # The run began on chat completions.
        items = [{"type": "message", "role": "assistant", "content": reply.text}] * bool(reply.text)
        items += [{"type": "function_call"}] * len(reply.calls)
    for item in items:
        if item["type"] == "function_call":
            call = next(calls)
            yield {**item, "call_id": call.id, "name": call.name, "arguments": call.arguments}
        else:
            yield item
    for call, result in exchange.answered_calls():
        yield {"type": "function_call_output", "call_id": call.id, "output": result}


class _Part(Record):
    model_config = ConfigDict(extra="allow")
    type: str | None = None
    text: str | None = None
    refusal: str | None = None


class _Item(Record):
    model_config = ConfigDict(extra="allow")
    type: str
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    call_id: str | None = Field(default=None, exclude=True)
    name: str | None = Field(default=None, exclude=True)
    arguments: object = Field(default=None, exclude=True)


class _Incomplete(Record):
    reason: str | None = None


class _Response(Record):
    model: str | None = None
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    output: list[_Item]
    service_tier: str | None = None
    usage: Usage | None = None


def decode(body: object) -> Reply:
    response = _Response.model_validate(body)
    if response.status not in (None, "completed", "incomplete"):
        raise ValueError(f"the response is {response.status}")
    items = _without_doubles(response.output)
    messages = [item for item in items if item.type == "message"]
    # What a model says on its way to the answer is no part of the answer.
    answers = [item for item in messages if item.phase != "commentary"]
    if answers or not any(item.type == "function_call" for item in items):
        messages = answers
    cause = (response.incomplete_details or _Incomplete()).reason or _unfinished(items, messages)
    is_cut = cause or "incomplete" in (response.status, *(item.status for item in items))
    finish: Finish = "length" if is_cut else "stop"
    ending = "" if cause in ("max_output_tokens", "max_tokens") else cause[:100]
    if cause == "content_filter" or any(p.refusal for i in messages for p in i.content or ()):
        finish = "refused"
    if ending or finish == "refused":
        items = []
    # The API refuses a reasoning item that nothing follows.
    while items and items[-1].type == "reasoning":
        items.pop()
    calls = (
        RawCall(i.call_id, i.name, i.arguments, {}) for i in items if i.type == "function_call"
    )
    reply = Reply(
        content=joined(map(_text, messages), "\n\n"),
        calls=repair_calls(calls, cut_off=finish == "length"),
        extra={ITEMS: [_kept(item) for item in items]},
        finish=finish,
        ending=ending,
        model=response.model or "",
        tier=response.service_tier or "",
    )
    return (response.usage or Usage()).fill(reply)


def _without_doubles(output: list[_Item]) -> list[_Item]:
    """Some servers send an item twice, or begun and then whole. No server takes it back twice."""
    items = list({repr(item) if item.id else n: item for n, item in enumerate(output)}.values())
    last = {item.id: item for item in items if item.id and item.type == "message"}

    def is_outdated(item: _Item) -> bool:
        later = last.get(item.id or "", item)
        return item.type == "message" and later is not item and _text(later).startswith(_text(item))

    return [item for item in items if not is_outdated(item)]


def _unfinished(items: list[_Item], messages: list[_Item]) -> str:
    """What shows that a response is no answer yet, though it does not say so itself."""
    for message in messages:
        if message.status and message.status not in ("completed", "incomplete"):
            return message.status
    kinds = [item.type for item in items if item.type != "reasoning"]
    is_other_call = kinds and kinds[-1].endswith("_call") and "function_call" not in kinds
    return kinds[-1] if is_other_call else ""


def _text(message: _Item) -> str:
    parts = (part for part in message.content or () if part.type not in THOUGHTS)
    return joined(part.text or part.refusal or "" for part in parts)


def _kept(item: _Item) -> dict[str, Any]:
    if item.type == "message" and item.content:  # A part with no text would be refused.
        item.content = [part for part in item.content if part.text is not None]
    return item.model_dump(exclude_unset=True, exclude_none=True)


WIRE = Wire("/responses", encode, decode, remains_in)
