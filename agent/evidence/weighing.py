"""Which of an answer's values its quotations support."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic_core import from_json

from ...core.answer_type import AnswerType
from ...core.field_types import fields_of
from ...documents.words import telling, words_of
from ..steps import Citation
from .citing import QUOTATIONS, Quotation
from .quotations import NotQuoted, Quoted, check_quotation, own_text
from .sources import Excerpt, leaves
from .values import holds, is_figure, unheld_numbers

MAX_SENT_BACK = 2


@dataclass
class Evidence:
    citations: list[Citation] = field(default_factory=list[Citation])
    faults: list[str] = field(default_factory=list[str])
    """What is wrong with it, in words for the model."""
    marks: list[str] = field(default_factory=list[str])
    """For `needs_review`: each field at fault, if the answer has several."""
    chances: int = 0
    """How often it is worth sending back. A figure that was worked out can never be quoted."""

    def add_fault(self, fault: str, mark: str = "", chances: int = MAX_SENT_BACK) -> None:
        self.faults.append(fault)
        self.marks += [mark] * bool(mark)
        self.chances = max(self.chances, chances)


def values_of(answer: str, answer_type: AnswerType | None) -> dict[str, object]:
    """Those that are not empty, by field."""
    if not answer_type:
        return {"answer": answer}
    given: dict[str, object] = from_json(answer)
    return {name: given[name] for name in answer_type.fields if [*leaves(given.get(name))]}


def weigh(
    answer: str,
    answer_type: AnswerType | None,
    quotations: Sequence[Quotation],
    excerpts: Sequence[Excerpt],
    asked: str,
) -> Evidence:
    """`asked` is all that the run was told before its first reply."""
    evidence, values = Evidence(), values_of(answer, answer_type)
    fields = answer_type.fields if answer_type else [*values]
    # A choice among given values is a judgement, and so need not stand in any text.
    typed = fields_of(answer_type.schema) if answer_type else {}
    choices = {name for name, field in typed.items() if field.is_closed}
    support: dict[str, list[Quoted]] = {name: [] for name in fields}
    passed: list[Citation] = []
    for name, text in dict.fromkeys(quotations):
        try:
            quoted = check_quotation(text, excerpts)
        except NotQuoted as error:
            if name is None or name in values:  # For an empty field, models write "none".
                evidence.add_fault(f'"{text[:200]}" is refused: {error}')
            continue
        passed += [quoted.citation] * (quoted.citation not in passed)
        likely = (n for n, value in values.items() if n in choices or _bears_on(quoted, value))
        for each in [name] if name else likely if fields[1:] else fields:
            support[each].append(quoted)

    for citation in passed:
        own = [name for name in fields if any(q.citation == citation for q in support[name])]
        evidence.citations.append(citation.model_copy(update={"fields": own * (own != fields)}))

    for name, value in values.items():
        what, named = (f'"{name}"', f":{name}") if fields[1:] else ("Your answer", "")
        if not support[name]:
            how = f' Give it its own, under {QUOTATIONS}, as "{name}".' * bool(named)
            evidence.add_fault(f"{what} has no quotation.{how}", named and f"no_quotation{named}")
        elif name not in choices and (lost := [*_unheld(value, support[name], excerpts, asked)]):
            evidence.add_fault(
                f"{what} has {', '.join(lost[:5])}, which its quotations do not hold. Quote the"
                " words that do, or leave out what no passage says.",
                named and f"not_in_quotation{named}",
                chances=1,
            )
    return evidence


def _bears_on(quoted: Quoted, value: object) -> bool:
    """For a quotation that names no field: whether it shares a figure or a word with the value."""
    words = {*telling(words_of(quoted.own_words))}
    return any(
        holds(quoted.own_words, leaf) if is_figure(leaf) else words & {*words_of(str(leaf))}
        for leaf in leaves(value)
    )


def _unheld(
    value: object, support: Sequence[Quoted], excerpts: Sequence[Excerpt], asked: str
) -> Iterator[str]:
    """A figure must stand in its own quotations. A number in prose need only have been shown."""

    def shown() -> Iterator[str]:
        yield from (each.own_words for each in support)
        yield asked
        yield from (f"{each.source}\n{own_text(each)}" for each in excerpts)

    for leaf in leaves(value):
        if is_figure(leaf):
            if not any(holds(each.own_words, leaf) for each in support):
                yield str(leaf)
        elif isinstance(leaf, str):
            yield from unheld_numbers(leaf, shown())
