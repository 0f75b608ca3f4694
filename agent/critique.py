"""A second opinion on a draft answer, from a second model call."""

import json
import re

from .context import Context
from .steps import Critique
from .tools import Tool, ToolError

DEFAULT_THRESHOLD = 7

_PROMPT = """\
You are a strict reviewer. Judge how correct, complete and clear this draft answer is.
Reply with JSON only: {{"score": <1 to 10>, "suggestions": "<how to improve it>"}}

Question:
{question}

Draft answer:
{draft}"""


def instructions(threshold: int) -> str:
    return (
        "Before you answer, pass your draft to self_critique, and revise it until it scores"
        f" {threshold} or more. Then give that draft, word for word, as your answer."
    )


async def review(context: Context, draft: str) -> Critique:
    text = await context.ask(_PROMPT.format(question=context.question, draft=draft))
    # Small models wrap the JSON in prose, or leave it out.
    score = re.search(r"score\W{0,9}(10|[1-9])(?!\d)|\b(10|[1-9])\s?/\s?10\b", text, re.IGNORECASE)
    if not score:
        raise ToolError(f"the reviewer gave no score from 1 to 10. It said: {text[:300]}")
    suggestions = re.search(r"suggestions\W{0,9}(.*)", text, re.IGNORECASE | re.DOTALL)
    advice = suggestions[1].rstrip('`}]"\n ') if suggestions else text
    return Critique(draft=draft, score=int(score[1] or score[2]), suggestions=advice)


def verdict(critique: Critique) -> str:
    return f"Score: {critique.score}/10. Suggestions: {critique.suggestions}"


def draft_in(arguments_json: str) -> str:
    if not isinstance(draft := json.loads(arguments_json).get("draft"), str):
        raise ValueError("draft: give the whole draft as text")
    return draft.strip()


async def _self_critique(context: Context, draft: str) -> str:
    return verdict(await review(context, draft))


self_critique = Tool(
    "self_critique",
    "Have a reviewer score your draft answer from 1 to 10 and suggest improvements.",
    {
        "type": "object",
        "properties": {"draft": {"type": "string", "description": "The whole draft answer."}},
        "required": ["draft"],
    },
    _self_critique,
    builtin=True,
    parse=lambda text: {"draft": draft_in(text)},
)
