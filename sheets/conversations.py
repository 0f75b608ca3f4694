"""A row that is a conversation: a list of `messages`, or the body of a line of an OpenAI batch."""

from typing import Any, cast

from ..core.errors import Refusal
from ..core.words import LOCAL, only, the
from .cells import Cell, value_of

Message = tuple[str, str]
"""A role and its text."""

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


def conversation_in(cell: Cell) -> list[Message] | None:
    """Up to the user's last message, which is the question. None if the cell holds none."""
    given: Any = value_of(cell)
    if isinstance(given, dict):
        body = cast(dict[str, Any], given)
        said = (
            body.get("messages", body.get("input"))
            if "model" in body or "messages" in body
            else None
        )
        given = [{"role": "user", "content": said}] if isinstance(said, str) else said
        if given and (instructions := body.get("instructions")):
            given = [{"role": "system", "content": instructions}, *given]
    items = cast(list[Any], given) if isinstance(given, list) else []
    if not any(isinstance(each, dict) and "role" in each for each in items):
        return None
    messages = [_message(each, number) for number, each in enumerate(items, 1)]
    while messages and messages[-1][0] != "user":
        messages.pop()  # An answer that is already there is what would be expected.
    return messages


def says_more(cell: Cell, question: str) -> bool:
    """Whether the cell holds a conversation that is more than this question."""
    try:
        messages = conversation_in(cell) if isinstance(cell, list | dict) else None
    except Refusal:
        return True
    return bool(messages) and [(r, text.strip()) for r, text in messages] != [("user", question)]


def _message(given: Any, number: int) -> Message:
    match given:
        case {"role": str(role), "content": content} if role in _ROLES and not given.get(
            "tool_calls"
        ):
            parts: Any = [{"text": content}] if isinstance(content, str) else content
            try:
                return _ROLES[role], "\n".join(part["text"] for part in parts)
            except (TypeError, KeyError):
                problem = "holds more than text.\n" + only(
                    LOCAL,
                    f"Give images and files with {the.attach}.",
                    "Files cannot be attached here.",
                )
        case _:
            problem = (
                "is no system, user or assistant message with content.\n"
                "Remove it: askq's own agent makes the tool calls."
            )
    raise Refusal(f"Its message {number} {problem}")
