"""Separates an answer from the thinking that some models write before it."""

import re

_CODE_OR_TAG = re.compile(r"```.*?```|`[^`\n]*`|(</think>)", re.S)
_SENTENCE_BEFORE = re.compile(r"""([^\s.!?。][ \t]+|[(\[]|\s["'“*]+)\Z""")
_SENTENCE_AFTER = re.compile(r"""[ \t]+[a-z]|[.,;:)”]|["']\s""")


def without_thinking(content: str, *, thought_apart: bool) -> str:
    """Some templates supply the opening tag, so a closing tag alone may end the thinking.

    It does not if the server has sent the thinking apart, or if the tag is being talked about.
    """
    content = content.strip()
    opened = content.startswith("<think>")
    if "</think>" not in content:
        return "" if opened else content
    for tag in _CODE_OR_TAG.finditer(content):
        start, end = tag.span()
        before = content[max(start - 8, 0) : start]
        if not tag[1] or _SENTENCE_BEFORE.search(before) or _SENTENCE_AFTER.match(content, end):
            continue
        if opened or not (thought_apart or "<think>" in content[:start]):
            return content[end:].strip()
        break
    return content.partition("</think>")[2].strip() if opened else content
