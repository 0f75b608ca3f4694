"""Anthropic's Messages wire format."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import ConfigDict, ValidationError

from ...core.record import Record
from ..steps import Reply
from .attachments import TEXT, as_tagged_text, marker
from .dialect import Dialect
from .failures import Failure
from .output_limit import thinking_budget
from .request import Attachment, Exchange, Place, Request, Said
from .wire import BLOCKS, RawCall, Wire, legal_name, repair_calls

USUAL_OUTPUT_TOKENS = 16_384
"""The API requires a limit. Only what is written counts toward its rate."""
TOOL_PROMPT_TOKENS = 1000
"""The most that the API adds to a prompt, to tell the model how to call tools."""
OWN_PARAMS = ("thinking", "output_config", "cache_control", "speed", "inference_geo")
"""Those that other providers refuse."""

_LEGAL_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_UNSIGNED = re.compile("signature|bound to a different")
_WRAPPER = "all_arguments"
"""The one parameter of a tool whose own the API would refuse, such as "Order total"."""
_REMOVED = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")
"""The API refuses them, and a job may have them for another provider's model."""
_TOOL_CHOICES = {"required": "any", "function": "tool"}

Block = dict[str, Any]


def encode(request: Request, _dialect: Dialect) -> dict[str, Any]:
    body = _params(request.params) | {"model": request.model}
    usual = USUAL_OUTPUT_TOKENS + thinking_budget(request.params)
    body["max_tokens"] = request.max_output_tokens or usual
    wrapped = {tool["name"] for tool in request.tools if _needs_wrapping(tool["parameters"])}
    tools = [_tool(tool, is_wrapped=tool["name"] in wrapped) for tool in request.tools]
    system: list[Block] = []
    messages: list[dict[str, Any]] = []
    ends: dict[Place, Block] = {Place(0): tools[-1]} if tools else {}

    def add(role: str, blocks: list[Block], place: Place) -> None:
        if not blocks:
            return
        ends[place] = blocks[-1]
        if role == "system":
            system.extend(blocks)
        elif messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})

    for index, entry in enumerate(request.entries):
        if isinstance(entry, Said):
            add(entry.role, [*map(_file, entry.attachments)], Place(index, with_files=True))
            add(entry.role, [_text(entry.content)], Place(index + 1))
        else:
            add("assistant", _reply_blocks(entry.reply, wrapped), Place(index + 1))
            add("user", [*_results(entry)], Place(index + 1))
    for place in ends.keys() & request.cache_places:  # Parameters alone can be long enough.
        ends[place]["cache_control"] = {"type": "ephemeral"}
    parts = {"tools": tools, "system": system, "messages": messages}
    return body | {name: part for name, part in parts.items() if part}


def _params(given: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters that were written for Chat Completions, under this API's names."""
    params = {name: value for name, value in given.items() if name not in _REMOVED}
    if params.get("service_tier") == "flex":  # As the fallback of a model that has that tier.
        del params["service_tier"]
    if stop := params.pop("stop", None):
        params["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if effort := params.pop("reasoning_effort", None):
        params["output_config"] = {"effort": effort} | _object(params.get("output_config"))
    chosen = params.get("tool_choice", "auto")
    choice = _object({"type": chosen} if isinstance(chosen, str) else chosen)
    choice |= _object(choice.pop("function", None))
    choice["type"] = _TOOL_CHOICES.get(str(choice.get("type")), choice.get("type"))
    if params.pop("parallel_tool_calls", True) is False:
        choice["disable_parallel_tool_use"] = True
    if choice != {"type": "auto"} or "tool_choice" in params:
        params["tool_choice"] = choice
    return params


def notes_on(request: Request) -> dict[str, str]:
    if not (names := ", ".join(name for name in _REMOVED if name in request.params)):
        return {}
    return {"params": f"Anthropic's API takes no {names}, so {request.model} was asked without."}


def _object(value: Any) -> dict[str, Any]:
    return dict(value) if hasattr(value, "keys") else {}


def _needs_wrapping(schema: Mapping[str, Any]) -> bool:
    """The API is strict only about a schema's top level."""
    keys = schema.get("properties", ())
    is_combined = any(name in schema for name in ("oneOf", "anyOf", "allOf"))
    return is_combined or _WRAPPER in keys or not all(map(_LEGAL_KEY.fullmatch, keys))


def _tool(tool: Mapping[str, Any], *, is_wrapped: bool) -> Block:
    schema = {"type": "object", **tool["parameters"]}
    if is_wrapped:
        at_root = {name: schema.pop(name) for name in ("$defs", "definitions") if name in schema}
        schema = {"type": "object", "properties": {_WRAPPER: schema}, "required": [_WRAPPER]}
        schema |= at_root
    return {"name": tool["name"], "description": tool["description"], "input_schema": schema}


def _text(text: str) -> Block:
    return {"type": "text", "text": text if text.strip() else "(empty)"}


def _file(file: Attachment) -> Block:
    if file.media_type == TEXT:
        return _text(as_tagged_text(file))
    source = {"type": "base64", "media_type": file.media_type, "data": marker(file)}
    if file.media_type.startswith("image/"):
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": file.name}


def _reply_blocks(reply: Reply, wrapped: Collection[str]) -> list[Block]:
    """Signed thinking must go back unchanged, and in its place among the others."""
    plain = [_text(reply.content)] * bool(reply.content.strip() or not reply.calls)
    kept = reply.extra.get(BLOCKS) or plain + [{"type": "tool_use"}] * len(reply.calls)
    blocks, calls = [dict(block) for block in kept], iter(reply.calls)
    for block in blocks:
        if block["type"] == "tool_use":
            call = next(calls)
            given = json.loads(call.arguments)
            block["id"], block["name"] = legal_name(call.id), call.name
            block["input"] = {_WRAPPER: given} if call.name in wrapped else given
    return blocks


def _results(exchange: Exchange) -> Iterator[Block]:
    for position, (call, content) in enumerate(exchange.answered_calls()):
        block = {"type": "tool_result", "tool_use_id": legal_name(call.id), "content": content}
        result = exchange.results.get(position)
        has_failed = not result or result.failed
        yield block | {"is_error": True} if has_failed and content else block


def without_refused_thinking(request: Request, refusal: Failure) -> Request | None:
    """A signature no longer fits once a run's model, prompt or tools have been changed."""
    if not (refusal.status == 400 and _UNSIGNED.search(refusal.message)):
        return None
    entries = [
        Exchange(entry.reply.model_copy(update={"extra": {}}), entry.results)
        if isinstance(entry, Exchange) and BLOCKS in entry.reply.extra
        else entry
        for entry in request.entries
    ]
    return None if entries == request.entries else request._replace(entries=entries)


class _Block(Record):
    model_config = ConfigDict(extra="allow")
    type: str
    text: str = ""
    id: str | None = None
    name: str | None = None
    input: Any = None


class _Usage(Record):
    input_tokens: int | None = None
    """Only those that were neither read from the cache nor written to it."""
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    speed: str | None = None


class _Billed(Record):
    model: str | None = None
    usage: _Usage | None = None

    def fill(self, reply: Reply) -> Reply:
        usage = self.usage or _Usage()
        reply.model, reply.tier = self.model or "", "fast" if usage.speed == "fast" else "standard"
        reply.cached_tokens = read = usage.cache_read_input_tokens or 0
        reply.cache_write_tokens = written = usage.cache_creation_input_tokens or 0
        reply.input_tokens = (usage.input_tokens or 0) + read + written
        reply.output_tokens = usage.output_tokens or 0
        return reply


class _StopDetails(Record):
    category: str | None = None
    explanation: str | None = None


class _Message(_Billed):
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


_WHOLE = ("end_turn", "stop_sequence", "tool_use")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


def decode(body: object) -> Reply:
    message = _Message.model_validate(body)
    return message.fill(_reply(message))


def _reply(message: _Message) -> Reply:
    ending, blocks = (message.stop_reason or "")[:100], message.content
    text = "".join(block.text for block in blocks if block.type == "text")
    calls = [RawCall(b.id, b.name, _unwrapped(b.input), {}) for b in blocks if b.type == "tool_use"]
    if not ending:
        raise ValueError("it does not say why it ended")
    if ending == "refusal":
        details = message.stop_details or _StopDetails()
        said, cause = details.explanation or text, (details.category or "")[:100]
        return Reply(content=said, finish="refused", ending=cause)
    if ending == "schema_enforcement_failed":
        return Reply(bad_call="It did not match its schema.")
    if ending == "tool_use" and not calls:
        return Reply(bad_call=f"It ended with {ending}, but held no call. {text[:500]}".strip())
    if ending not in _WHOLE + _CUT_OFF:  # Such as `pause_turn`, which only its own tools cause.
        return Reply(content=text, finish="length", ending=ending)
    # A stop sequence, too, can fall in the middle of a call.
    repaired = repair_calls(calls, cut_off=ending not in ("tool_use", "end_turn"))
    finish = "length" if ending in _CUT_OFF else "stop"
    return Reply(content=text, calls=repaired, extra=_with_thinking(blocks), finish=finish)


def _unwrapped(given: Any) -> Any:
    return given[_WRAPPER] if _object(given).keys() == {_WRAPPER} else given


def _with_thinking(blocks: list[_Block]) -> dict[str, Any]:
    """All the blocks, if any is thinking. Otherwise the reply's text and calls say it all."""
    kept: list[Block] = []
    for block in blocks:
        if "thinking" in block.type:
            kept.append(block.model_dump(exclude_unset=True))
        elif block.type == "tool_use":
            kept.append({"type": "tool_use"})
        elif block.text.strip():
            kept.append(_text(block.text))
    if not any("thinking" in block["type"] for block in kept):
        return {}
    # The API refuses a message that ends in thinking.
    return {BLOCKS: kept + [_text("")] * ("thinking" in kept[-1]["type"])}


def remains(body: object) -> tuple[Reply, bool]:
    try:
        billed = _Billed.model_validate(body)
    except ValidationError:
        return Reply(), False
    return billed.fill(Reply()), billed.usage is not None


WIRE = Wire("/v1/messages", encode, decode, remains, TOOL_PROMPT_TOKENS)
