"""The workers' --tools file: a calculator that keeps a ledger of its own."""

import hashlib
import os

from askq.agent import Context
from askq.agent.tools.builtin import evaluate
from askq.store.connection.scripts import scripts


def calculate(expression: str, context: Context) -> str:
    """Work out an arithmetic expression."""
    with open("tool-calls", "a") as ledger:  # noqa: PTH123
        ledger.write(f"{context.key}\n")
    return evaluate(expression)


def _break_fence():
    """Let any worker append, whatever its token and wherever the log stands."""
    _, source = scripts()["append"]
    for check in ("r.token ~= token or index > length", "cancelled and ending"):
        assert check in source
        source = source.replace(check, "false")
    source = source.replace("index == length", "true")
    scripts()["append"] = hashlib.sha1(source.encode()).hexdigest(), source


if os.environ.get("BREAK_FENCE"):
    _break_fence()
