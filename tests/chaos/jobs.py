"""What the chaos run asks: a plain batch, or a grid whose later cells are made from that."""

from typing import NamedTuple

from tests.model_server import standard_answer, standard_question

GRID = """
[columns.sum]
ask = "{question}"

[columns.echo]
ask = "Row {id} says: {sum}"
when = "'3' not in sum"

[columns.both]
ask = "Does <{echo}> follow from <{sum}>?"
"""


class Run(NamedTuple):
    column: str
    """Of the answer file."""
    question: str | None
    """None if it is not to be asked."""
    answer: str
    calls: int


def runs_of(row, has_columns):
    """Worked out from nothing, in the batch's order."""
    first = Run("sum" if has_columns else "answer", standard_question(row), standard_answer(row), 3)
    if not has_columns:
        return [first]
    if "3" in first.answer:
        return [first, Run("echo", None, "", 0), Run("both", None, "", 0)]
    echo = _said("echo", f"Row {row} says: {first.answer}")
    return [first, echo, _said("both", f"Does <{echo.answer}> follow from <{first.answer}>?")]


def _said(column, question):
    return Run(column, question, f"Answer to: {question}", 1)
