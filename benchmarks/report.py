"""What the benchmarks' commands share: options, rounds, medians and Markdown."""

import argparse
import os
import platform
import statistics
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

K = TypeVar("K")
T = TypeVar("T")


class Row(NamedTuple):
    figure: str
    measured: str
    target: str = ""


def report(description: str | None, parts: Iterable[Callable[[float, int], Iterable[Row]]]) -> None:
    """A table for each part that the command line names. A part takes the scale and the rounds."""
    known = {part.__name__.rstrip("_"): part for part in parts}
    names, scale, rounds = chosen(description, known)
    print_machine(rounds)
    for name in names:
        rows = known[name](scale, rounds)
        print_table([{name: r.figure, "measured": r.measured, "target": r.target} for r in rows])


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    return parser


def chosen(description: str | None, known: Collection[str]) -> tuple[list[str], float, int]:
    """The measurements, the scale and the rounds that the command line asks for."""
    parser, listed = parser_for(description), ", ".join(known)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {listed}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="of sizes and latencies, as 0.1")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"There is no measurement {unknown[0]!r}. They are: {listed}.")
    return options.names or list(known), options.scale, options.rounds


def in_turn(rounds: int, measures: Mapping[K, Callable[[], T]]) -> dict[K, list[T]]:
    """Each round begins one further along, so that no measurement always has the same place."""
    names, found = list(measures), {name: list[T]() for name in measures}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            print(f"Round {number + 1} of {rounds}: {name}", file=sys.stderr)
            found[name].append(measures[name]())
    return found


def repeated(rounds: int, name: object, measure: Callable[[], T]) -> list[T]:
    return in_turn(rounds, {name: measure})[name]


def spread(figures: Iterable[float], form: str = ".2f") -> str:
    """The median and, if they differ, the lowest and the highest."""
    ordered = sorted(figures)
    median, low, high = (
        format(x, form) for x in (statistics.median(ordered), ordered[0], ordered[-1])
    )
    return median if low == high else f"{median} ({low} to {high})"


def ratios(figures: Iterable[float], bases: Iterable[float]) -> str:
    """Taken within each round, where both met much the same noise."""
    return spread(figure / base for figure, base in zip(figures, bases, strict=True))


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    for cells in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)


def print_machine(rounds: int) -> None:
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores,"
        f" load {os.getloadavg()[0]:.1f} at the start, Python {platform.python_version()}."
        f" Medians (lowest to highest); rounds: {rounds}.\n",
        flush=True,
    )
