"""How well a batch has done, and how sure that is."""

import re
from collections import Counter, defaultdict

from ...agent.scoring.rule import Pair, words_in
from ...store.store import Store
from . import intervals
from .records import ClassFigures, Compared, Confusion, Report

MOST_CLASSES, CONFUSIONS = 200, 10


async def report(store: Store, batch_id: str) -> Report:
    details, tally = await store.batches.details(batch_id), Counter[str]()
    clusters: defaultdict[int, list[float]] = defaultdict(list)
    pairs, example = Counter[Pair](), None
    async for page in store.runs.all(batch_id):
        for run, question in page:
            if not details.is_scored(question):
                tally["unmatched"] += bool(question.expected)
            elif run.ended and run.status != "cancelled":
                clusters[(run.row - 1) // details.repeat].append(run.points)
                tally.update(scored=run.correct is not None, correct=bool(run.correct))
                tally["failed"] += run.status != "succeeded"
                answer = run.answer if run.status == "succeeded" else None
                compared = details.rule.pairs(answer or "", question.expected)
                if compared and answer and not example:
                    example = Compared(run_id=run.id, **compared[0]._asdict())
                if len(compared) == 1 and len(compared[0].expected) <= 100:
                    pairs[Pair((compared[0].answer or "")[:100], compared[0].expected)] += 1
    count, points = sum(map(len, clusters.values())), sum(map(sum, clusters.values()))
    is_by_rule = not (details.judge or details.scorer)
    labelled = _labelled(pairs) if is_by_rule and pairs.total() == count else Counter[Pair]()
    return Report(
        expected=count,
        scored=tally["scored"],
        correct=tally["correct"],
        accuracy=points / count if count else None,
        interval=intervals.of_share([*clusters.values()]) if count else None,
        accuracy_of_scored=points / tally["scored"] if tally["scored"] else None,
        failed=tally["failed"],
        unmatched=tally["unmatched"],
        classes=_classes(labelled),
        confusions=[
            Confusion(expected=expected, answer=answer, count=number)
            for (answer, expected), number in labelled.most_common()
            if answer and answer != expected
        ][:CONFUSIONS],
        example=None if points or details.judge else example,
    )


def _labelled(pairs: Counter[Pair]) -> Counter[Pair]:
    """With one spelling for each class. Empty unless the expected answers are choices."""
    labels = {words_in(expected): expected for _, expected in pairs}
    is_numeric = any(re.fullmatch(r"[\W\d]+", label) for label in labels.values())
    if is_numeric or not 2 <= len(labels) <= min(MOST_CLASSES, pairs.total() * 3 / 4):
        return Counter()
    labelled = Counter[Pair]()
    for (answer, expected), number in pairs.items():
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
