"""The tools that the default agent has."""

from datetime import date

from .arithmetic import evaluate
from .tool import Tool


def _calculate(expression: str) -> str:
    return evaluate(str(expression))


def _today() -> str:
    return date.today().strftime("%Y-%m-%d (%A)")


# The schemas are written out because deriving them would slow every command's start.
calculate = Tool(
    "calculate",
    "Work out an arithmetic expression, such as 1000 * (1 + 0.07) ^ 10 or sqrt(2).",
    {
        "type": "object",
        "properties": {"expression": {"type": "string"}},
        "required": ["expression"],
    },
    _calculate,
    builtin=True,
)

get_current_date = Tool(
    "get_current_date",
    "Return today's date.",
    {"type": "object", "properties": {}},
    _today,
    builtin=True,
)
