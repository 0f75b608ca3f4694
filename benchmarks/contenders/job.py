"""What every contender does: read questions.json, answer so many at once, write answers.json."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

MODEL = "gpt-5.4-mini"
SYSTEM = "Answer the question. Use the tools for arithmetic."
CONCURRENCY = int(os.environ["CONCURRENCY"])


async def calculate(expression: str) -> str:
    """Work out an arithmetic expression."""
    return evaluate(expression)


def evaluate(expression: str) -> str:
    left, operator, right = expression.split()
    return str(int(left) + int(right) if operator == "+" else int(left) * int(right))


TOOL = {
    "type": "function",
    "function": {
        "name": "calculate",
        "description": calculate.__doc__,
        "parameters": {
            "type": "object",
            "properties": {"expression": {"type": "string"}},
            "required": ["expression"],
        },
    },
}


def read_questions() -> list[str]:
    return json.loads(Path("questions.json").read_text())


def write_answers(answers: list[str]) -> None:
    Path("answers.json").write_text(json.dumps(answers))


async def answer_all(answer: Callable[[str], Awaitable[str]]) -> None:
    slots = asyncio.Semaphore(CONCURRENCY)

    async def in_turn(question: str) -> str:
        async with slots:
            return await answer(question)

    write_answers(await asyncio.gather(*map(in_turn, read_questions())))
