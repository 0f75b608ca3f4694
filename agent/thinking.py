"""Separates an answer from the thinking that some models write before it."""

import re

from .providers.prices import is_closed

_CODE_OR_TAG = re.compile(r"```.*?```|`[^`\n]*`|(</think>)", re.S)
_SENTENCE_BEFORE = re.compile(r"""([^\s.!?。][ \t]+|[(\[]|\s["'“*]+)\Z""")
_SENTENCE_AFTER = re.compile(r"""[ \t]+[a-z]|[.,;:)”]|["'](?!\w)|</(?!think>)""")
_BREAK_BEFORE = re.compile(r"(\A|\n|[.!?。\uff01\uff1f][ \t]*)\Z")
_BOTH_IN_A_SENTENCE = re.compile(r"<think>( [a-z][^\n.!?]{0,200}? | ?(\.\.\.|…) ?)</think> [a-z]")


def without_thinking(content: str, model: str, *, thought_apart: bool) -> str:
    """Some templates supply the opening tag, so a closing tag alone may end the thinking.

    It does so only at the end of a line or a sentence, and not if the server has sent the thinking
    apart or the model has no such template. In doubt all is kept: thinking in an answer can be
    seen, and a missing start cannot.
    """
    content = content.strip()
    opened = content.startswith("<think>")
    if "</think>" not in content:
        return "" if opened else content
    if _BOTH_IN_A_SENTENCE.match(content):
        return content
    for tag in _CODE_OR_TAG.finditer(content):
        start, end = tag.span()
        before = content[max(start - 8, 0) : start]
        if not tag[1] or _SENTENCE_BEFORE.search(before) or _SENTENCE_AFTER.match(content, end):
            continue
        ends_a_line = content.startswith("\n", end) and not before[-1:].isspace()
        if not (opened or ends_a_line or _BREAK_BEFORE.search(before)):
            continue
        if opened or not (thought_apart or is_closed(model) or "<think>" in content[:start]):
            return content[end:].strip()
        break
    return content.partition("</think>")[2].strip() if opened else content
