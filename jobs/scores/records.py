"""A score and a comparison, as the commands, the service and its client see them."""

from typing import Literal

from ...core.record import Message, Record
from ...store.records import Batch, Run


class ClassFigures(Record):
    label: str
    expected: int
    answered: int
    correct: int
    precision: float | None
    recall: float
    f1: float


class Confusion(Record):
    expected: str
    answer: str
    count: int


class Compared(Record):
    run_id: str
    answer: str | None
    """Null if the answer's pattern found nothing."""
    expected: str


class Report(Record):
    """Of the runs that have ended, by the model's own answers."""

    column: str | None = None
    """The column of a grid that it is for."""
    expected: int
    """How many have an expected answer, those that did not succeed included."""
    scored: int
    correct: int
    accuracy: float | None
    """The mean score of all that have an expected answer. One without a score counts as 0."""
    interval: tuple[float, float] | None
    """At 95%."""
    accuracy_of_scored: float | None
    failed: int
    unmatched: int
    """Rows that are left out because the expected answer's pattern finds nothing in them."""
    classes: list[ClassFigures]
    confusions: list[Confusion]
    example: Compared | None
    """A pair as it was compared, if none at all was correct."""
    scored_by: Literal["rule", "scorer", "judge"] = "rule"
    measure: str = "Accuracy"
    """What to call `accuracy`. A judge's grades are none."""
    graded_itself: bool = False
    """The judge is the model that answered."""
    undecided: int = 0
    """Answers with no score, or of which the rule cannot tell. They make it a lower bound."""
    fields: list[str] = []  # noqa: RUF012
    """Those of a typed answer that were compared."""
    edited: int = 0
    """Runs that a person has edited. The edits count in no other figure."""
    notes: list[Message] = []  # noqa: RUF012
    """What to know in reading the figure, in words."""

    @property
    def title(self) -> str:
        return f"{self.measure}, in the column {self.column}" if self.column else self.measure

    def figure(self) -> str:
        """The accuracy with its interval, in words."""
        if self.accuracy is None or not self.interval:
            return "nothing scored"
        figure = "{:.1%} (95% interval {:.1%} to {:.1%})".format(self.accuracy, *self.interval)
        return f"at least {figure}" if self.undecided else figure


class Side(Record):
    batch: Batch
    score: Report
    seconds_per_run: float
    """The mean working time."""
    model: str | None = None
    """Null if it is the agent's own."""
    column_usd: float | None = None
    """In a grid, what the compared column has cost."""


class Change(Record):
    a: Run
    b: Run
    expected: str | None
    difference: float | None


class Comparison(Record):
    a: Side
    b: Side
    paired: int
    """How many questions both have ended."""
    scored: int
    """How many of those both have an expected answer for."""
    difference: float | None
    """B's accuracy less A's, on those rows."""
    interval: tuple[float, float] | None
    better: int
    worse: int
    changed: int
    """Rows with another score, or with another answer unless both are correct."""
    changes: list[Change]
    """The first 200, with the model's own answers. Those with another score come first."""
    notes: list[Message] = []  # noqa: RUF012
