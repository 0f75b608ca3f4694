"""How well a batch has done, and how sure that is."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...core.field_types import fields_of
from ...core.patterns import SlowPattern
from ...core.words import LOCAL, only, the
from ...scoring.fields import named_for
from ...scoring.matching import is_reordered, list_in, matches, may_match, words_in
from ...scoring.rule import Pair
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.store import Store
from . import intervals
from .columns import as_scored, chosen, runs_of
from .records import ClassFigures, Compared, Confusion, Report

MOST_CLASSES, CONFUSIONS, LABEL_CHARS = 200, 10, 100


async def report(store: Store, batch_id: str, column: str | None = None) -> Report:
    """Of the column with this name, or else of the only one that is scored."""
    details = await store.batches.details(batch_id)
    if column or details.graded:
        return await report_on(store, batch_id, chosen(details, batch_id, column))
    return await report_on(store, batch_id, details.of_column(0))


async def reports(store: Store, batch_id: str) -> list[Report]:
    """One for each column that is scored, or for a plain batch that is."""
    columns = (await store.batches.details(batch_id)).each_column
    return [await report_on(store, batch_id, each) for each in columns if each.graded]


async def report_on(store: Store, batch_id: str, details: Details) -> Report:
    """It has no figures if a pattern is too slow: the rows that it got through are no sample."""
    tally = _Tally(details)
    try:
        if not details.slow_pattern:
            async for page in runs_of(store, batch_id, details):
                await asyncio.to_thread(tally.add, page)
    except SlowPattern as slow:
        await store.scores.refuse(batch_id, slow)
        tally = _Tally(details._replace(slow_pattern=slow.message))
    return await asyncio.to_thread(tally.report)


class _Tally:
    def __init__(self, details: Details) -> None:
        self._details, self._counts = details, Counter[str]()
        self._is_by_rule = not (details.judge or details.scorer)
        self._closed = {
            name for name, field in fields_of(details.schema).items() if field.is_closed
        }
        self._clusters: defaultdict[int, list[float]] = defaultdict(list)
        self._pairs, self._doubted = Counter[Pair](), Counter[Pair]()
        self._fields: dict[str, None] = {}
        self._example: Compared | None = None

    def add(self, page: list[tuple[Run, Question]]) -> None:
        details, counts = self._details, self._counts
        for shown, question in page:
            counts["edited"] += shown.edited
            if shown.reason == "skipped":
                counts["left empty"] += bool(details.columns and question.expected)
            elif not details.is_scored(question):
                counts["unmatched"] += bool(question.expected)
            elif run := as_scored(shown):
                self._clusters[(run.row - 1) // details.width].append(run.points)
                counts.update(scored=run.correct is not None, correct=bool(run.correct))
                counts.update(failed=run.status != "succeeded", partial=0 < run.points < 1)
                counts["without input"] += run.reason == "input_missing"
                counts["unscored"] += run.status == "succeeded" and run.correct is None
                self._add_pairs(run, question)

    def _add_pairs(self, run: Run, question: Question) -> None:
        answer = run.answer if run.status == "succeeded" else None
        pairs = self._details.rule.pairs(answer or "", question.expected)
        if pairs and answer and not self._example:
            self._example = Compared(
                run_id=run.id, answer=pairs[0].answer, expected=pairs[0].expected
            )
        if not self._is_by_rule:
            return
        self._fields |= {pair.field: None for pair in pairs if pair.field}
        if run.correct:
            self._counts["reordered"] += any(
                is_reordered(p.answer or "", p.expected) for p in pairs
            )
        got, wanted, _ = pairs[0]
        if list_in(wanted) is not None or list_in(got or "") is not None:
            self._counts["alternatives"] += bool(answer) and list_in(got or "") is None
        elif len(pairs) == 1 and len(wanted) <= LABEL_CHARS:
            self._pairs[Pair(wanted if run.correct else (got or "")[:LABEL_CHARS], wanted)] += 1
        if run.correct is False and all(self._may_match(pair, question) for pair in pairs):
            self._doubted[Pair((got or "")[:LABEL_CHARS], "")] += 1

    def _may_match(self, pair: Pair, question: Question) -> bool:
        if pair.answer is None:
            return True
        is_open = pair.field not in self._closed and may_match(pair.answer, pair.expected)
        return is_open or matches(pair.answer, pair.expected, question.text)

    def report(self) -> Report:
        details, counts, clusters = self._details, self._counts, [*self._clusters.values()]
        count, points = sum(map(len, clusters)), sum(map(sum, clusters))
        labelled = _labelled(self._pairs) if self._pairs.total() == count else Counter[Pair]()
        # An answer that is another of the classes is surely wrong.
        classes = {words_in(pair.expected) for pair in labelled}
        doubted = (
            n for pair, n in self._doubted.items() if words_in(pair.answer or "") not in classes
        )
        measure = "Mean score" if counts["partial"] else "Accuracy"
        found = Report(
            column=details.column and details.column.name,
            expected=count,
            scored=counts["scored"],
            correct=counts["correct"],
            accuracy=points / count if count else None,
            interval=intervals.of_share(clusters) if count else None,
            accuracy_of_scored=points / counts["scored"] if counts["scored"] else None,
            failed=counts["failed"],
            unmatched=counts["unmatched"],
            classes=_classes(labelled),
            confusions=[
                Confusion(expected=expected, answer=answer, count=number)
                for (answer, expected, _), number in labelled.most_common()
                if answer and answer != expected
            ][:CONFUSIONS],
            example=None if points or details.judge else self._example,
            scored_by="judge" if details.judge else "scorer" if details.scorer else "rule",
            measure="Passed by the judge" if details.judge else measure,
            graded_itself=details.judges_itself,
            undecided=sum(doubted) + counts["unscored"],
            fields=[*self._fields],
            edited=counts["edited"],
        )
        return found.model_copy(update={"notes": [*self._notes(found)]})

    def _notes(self, found: Report) -> Iterator[str]:
        rule = self._details.rule
        if slow := self._details.slow_pattern:
            yield slow
        if found.graded_itself:
            yield (
                "The model graded its own answers, and models favour their own. This is its"
                " opinion, and no measured accuracy: check some rows yourself."
            )
        if unscored := self._counts["unscored"]:
            yield (
                f"This is a lower bound: it counts no points for {unscored:,} of the answers, which"
                " have no score. Score the batch again."
            )
        if doubted := found.undecided - unscored:
            yield (
                f"This is a lower bound: for {doubted:,} of the answers that count as wrong, the"
                f" rule cannot tell. Ask for a short answer, with {the.fields} or"
                f" {the.answer_pattern}, or score with {the.judge}."
            )
        if len(rule.fields) > 1 and found.fields:
            is_guess = found.fields == [rule.field] and not named_for(rule.column, rule.fields)
            names = ", ".join(f'"{name[:100]}"' for name in found.fields[:20])
            yield f"Compared with the answer's {names}." + (
                " For another field, name the expected column after it." * is_guess
            )
        if self._counts["alternatives"]:
            yield "Where a list is expected, any one of its items is accepted."
        if reordered := self._counts["reordered"]:
            advice = only(LOCAL, f" If the order matters, use {the.scorer}.")
            yield f"Correct with their labels in another order: {reordered:,}.{advice}"
        if empty := self._counts["left empty"]:
            yield f"Left out, since a condition was false: {empty:,} with an expected answer."
        if lacking := self._counts["without input"]:
            yield f"Counted as failed, since a cell that they need has no answer: {lacking:,}."
        if found.edited:
            yield (
                f"Edited rows: {found.edited:,}. The model's own answers are scored, and a row"
                " that it never answered is left out."
            )


def _labelled(pairs: Counter[Pair]) -> Counter[Pair]:
    """With one spelling for each class. Empty unless the expected answers are choices."""
    labels = {words_in(expected): expected for _, expected, _ in pairs}
    is_numeric = any(re.fullmatch(r"[\W\d]+", label) for label in labels.values())
    if is_numeric or not 2 <= len(labels) <= min(MOST_CLASSES, pairs.total() * 3 / 4):
        return Counter()
    labelled = Counter[Pair]()
    for (answer, expected, _), number in pairs.items():
        labelled[Pair(labels.get(words_in(answer or ""), answer), labels[words_in(expected)])] += (
            number
        )
    return labelled


def _classes(pairs: Counter[Pair]) -> list[ClassFigures]:
    """The worst first."""
    expected, answered = Counter[str](), Counter[str | None]()
    for pair, number in pairs.items():
        expected[pair.expected] += number
        answered[pair.answer] += number
    figures = [
        ClassFigures(
            label=label,
            expected=number,
            answered=answered[label],
            correct=(correct := pairs[Pair(label, label)]),
            precision=correct / answered[label] if answered[label] else None,
            recall=correct / number,
            f1=2 * correct / (number + answered[label]),
        )
        for label, number in expected.items()
    ]
    return sorted(figures, key=lambda each: (each.f1, each.label))
