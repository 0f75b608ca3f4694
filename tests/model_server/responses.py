"""/v1/responses, as a reasoning model that stores nothing serves it."""

import time

from .asked import require

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def read(body, asked, _reasoning):
    """An item's id holds the number of its reply, which ties it to that reply's reasoning."""
    items = body["input"]
    require(items, "'input' is empty.")
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    reasoned, replying = set(), False
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item.get("type", "message")
        if _is_output(item) and not replying:
            asked.assistant()
        replying = _is_output(item)
        if kind == "reasoning":
            require(item.get("encrypted_content"), f"Item {item['id']!r} not found.")
            require(_is_output(following), "A reasoning item lacks its required following item.")
            reasoned.add(item["id"].split("_")[1])
        elif replying and "id" in item:
            require(item["id"].split("_")[1] in reasoned, f"{item['id']} lacks its reasoning item.")
        if kind == "function_call":
            asked.call(item["call_id"], item["name"], item["arguments"])
        elif kind == "function_call_output":
            asked.result(item["call_id"], item["output"])
        elif kind == "message" and item["role"] == "user":
            asked.user(item["content"])
    asked.offer(body, body.get("tools") or ())
    asked.output_limit = body.get("max_output_tokens")


def _is_output(item):
    return item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant"


def write(reply, number, model, input_tokens, output_tokens):
    thought = reply.get("reasoning", f"sealed-{number}")
    output = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": thought}
    ]
    parts = []
    if reply.get("text"):
        parts.append({"type": "output_text", "text": reply["text"], "annotations": []})
    if reply.get("refusal"):
        parts.append({"type": "refusal", "refusal": reply["refusal"]})
    if parts:
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        output.append(message | {"status": "completed", "content": parts})
    for i, call in enumerate(reply["calls"]):
        item = {"type": "function_call", "id": f"fc_{number}_{i}", "status": "completed"}
        output.append(item | call | {"id": item["id"], "call_id": call["id"]})
    cause = _INCOMPLETE.get(reply.get("finish"))
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "incomplete" if cause else "completed",
        "incomplete_details": cause and {"reason": cause},
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": input_tokens + output_tokens,
        },
    }
