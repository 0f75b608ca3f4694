"""The Responses wire format, stateless: the log holds the conversation, not the provider."""

from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict, Field

from ..steps import Finish, Record, Reply
from .repair import RawCall, repair_calls
from .request import Exchange, Request, Said

PATH = "/responses"
ITEMS = "output"
"""Where `Reply.extra` keeps a response's items."""


def encode(request: Request, _output_field: str) -> dict[str, Any]:
    items: list[dict[str, Any]] = []
    for entry in request.entries:
        items += [entry._asdict()] if isinstance(entry, Said) else _items(entry)
    body = {"include": ["reasoning.encrypted_content"], **request.params}
    body |= {"model": request.model, "input": items, "store": False}
    if request.tools:
        # This API takes a schema as strict by default, and then refuses optional parameters.
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
    if request.max_output_tokens:
        body["max_output_tokens"] = request.max_output_tokens
    return body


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
    text: str = ""
    refusal: str = ""


class _Item(Record):
    model_config = ConfigDict(extra="allow")
    type: str
    phase: str | None = None
    content: list[_Part] | None = None
    call_id: str | None = Field(default=None, exclude=True)
    name: str | None = Field(default=None, exclude=True)
    arguments: object = Field(default=None, exclude=True)


class _Details(Record):
    cached_tokens: int | None = None


class _Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _Details | None = None


class _Incomplete(Record):
    reason: str | None = None


class _Response(Record):
    model: str | None = None
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    output: list[_Item]
    usage: _Usage | None = None


def decode(body: object) -> Reply:
    """Raises ValueError if the body holds no whole reply."""
    response = _Response.model_validate(body)
    if response.status not in (None, "completed", "incomplete"):
        raise ValueError(f"the response is {response.status}")
    items, usage = response.output, response.usage or _Usage()
    messages = [item for item in items if item.type == "message"]
    # What a model says on its way to the answer is no part of the answer.
    messages = [item for item in messages if item.phase != "commentary"] or messages
    parts = [part for item in messages for part in item.content or ()]
    finish: Finish = "length" if response.status == "incomplete" else "stop"
    cause = (response.incomplete_details or _Incomplete()).reason
    if cause == "content_filter" or any(part.refusal for part in parts):
        finish, items = "refused", []
    # The API refuses a reasoning item that nothing follows.
    while items and items[-1].type == "reasoning":
        items.pop()
    calls = (
        RawCall(i.call_id, i.name, i.arguments, {}) for i in items if i.type == "function_call"
    )
    return Reply(
        content="".join(part.text or part.refusal for part in parts),
        calls=repair_calls(calls, cut_off=finish == "length"),
        extra={ITEMS: [item.model_dump(exclude_unset=True, exclude_none=True) for item in items]},
        finish=finish,
        model=response.model or "",
        input_tokens=usage.input_tokens,
        cached_tokens=(usage.input_tokens_details or _Details()).cached_tokens or 0,
        output_tokens=usage.output_tokens,
    )
