"""The keyword arguments that the client passes on. docs/api.md explains each."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .settings import Settings


class Scoring(TypedDict, total=False):
    column: str
    expected: str
    expected_pattern: str
    answer_pattern: str
    judge: str
    judge_model: str
    price: tuple[float, float] | Mapping[str, tuple[float, float]]


class Options(Settings, total=False):
    name: str
    agent: str
    idempotency_key: str
    metadata: dict[str, Any]
    """It comes back in the records, and in a webhook's events."""


class RunOptions(Options, total=False):
    previous_run_id: str


class TableOptions(Options, total=False):
    job: str | os.PathLike[str]
    """The path of a job file, whose text is sent."""
    ask: str | Sequence[str] | Mapping[str, str]
    """A column for each "NAME=TEXT", or for each name and text."""
    where: str
    sample: int
    """Try so many rows, and hold back the others until `resume`."""
    fresh: bool
    """Use no earlier answers."""
    fresh_settings: bool
    """Keep no cap, limit, tier or fallback of an earlier batch."""


class BatchOptions(TableOptions, total=False):
    expected: Sequence[Any]
    """For each question, the answer to score it against, or None. For a frame, a column."""
    column: str
    template: str


class FileOptions(TableOptions, total=False):
    """Those that take a list have an item for each `sheet`, in the same order."""

    column: str | Sequence[str]
    template: str | Sequence[str]
    expected: str
    """The column of answers to score against."""
    encoding: str
    sheet: str | Sequence[str]
    header_row: int | Sequence[int]
    rows: str | Sequence[str]
    into: str | Sequence[str]
    overwrite: bool
    report: Literal["inside", "beside"]
    no_report: bool
    attach: str | Sequence[str]
    """The columns that name each row's files, which are sent along."""
    attach_root: str | os.PathLike[str]


class RedoOptions(TypedDict, total=False):
    note: str
    rows: str
    """Of a batch, as they count in its file: "3,7-9"."""
    sheet: str
    column: str
    """Of a job: in those rows, or else in all."""
    answered_by: str
    """Only the answers of this model: its name, or "fallback"."""
