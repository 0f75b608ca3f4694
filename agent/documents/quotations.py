"""Whether a quotation stands in a passage that a run was shown."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ...documents.passages import STRUCK, Found
from ...documents.sentences import whole_sentences
from ...documents.words import HAN_AND_KANA, HANGUL, UNSPACED, telling, words_of
from ..steps import Citation, ToolResult
from .results import shown_passages

MIN_WORDS = 2
"""Apart from the commonest: "35 days" is evidence, and "yes" or "it is not" is found anywhere."""
MAX_QUOTATION_CHARS = 5000

_QUOTES = "'\"`\xab\xb4\xbb\u02bc\u2018\u2019\u201a\u201c\u201d\u201e\u2032\u2039\u203a「」『』"
# A table's rules, and Markdown's emphasis, code marks and escapes, are spacing too.
_MARKUP = "|¦*`\\"
_NOTE_MARK = re.compile(r"\[\^\d+\]")
_SPACING = re.compile(r"(?P<between_numbers>(?<=\d) +(?=\d)|(?<=\d[.,]) +(?=\d))|[ -]+")

_LETTER = rf"(?:(?![{HAN_AND_KANA}{HANGUL}{UNSPACED}])[^\W_]|[\u0300-\u036f\u0900-\u0963])"
_JOINT = r"(?:['\u2019]|[-\u2010\u2011\xad](?:[ \t]*\n\s*)?|[\u200c\u200d\u2060])"
_WORD = re.compile(
    rf"{STRUCK.pattern}|"  # Struck text is quoted with its marks, or not at all.
    # With its sign, its decimals, and what a hyphen or an apostrophe joins to it.
    rf"(?:(?<!\w)[-\u2212\u2013.](?=\d))?{_LETTER}+"
    rf"(?:(?:{_JOINT}|(?<=\d)[.,:/\u2013\xa0\u202f](?=\d)){_LETTER}+)*"
    rf"|[{HANGUL}]+"
    # Chinese and Japanese show no word's end, but a negation must stay with what it negates.
    r"|[不非无無未没沒勿]+\w|\w(?:ない|なかった|ません|ず)"
)


class NotQuoted(ValueError):
    """Its text tells the model what is wrong with the quotation."""


class _Folded(NamedTuple):
    text: str
    origins: list[int]
    """For each character of `text`, the position that it came from."""


def check_quotation(
    quotation: str, results: Iterable[ToolResult], whole: Iterable[Found] = ()
) -> Citation:
    """The sentence where it first stands, whatever its spacing, case and typography.

    `whole` are the passages that came with the question. Raises NotQuoted.
    """
    if len(quotation) > MAX_QUOTATION_CHARS:
        raise NotQuoted("it is longer than any passage. Quote only the words that matter.")
    if len(telling(words_of(quotation))) < MIN_WORDS:
        raise NotQuoted("it is too short to be evidence. Quote the whole sentence or row.")
    passages = dict.fromkeys(chain(whole, *map(shown_passages, results)))
    # Whoever quotes adds quotation marks, and closes a part of a sentence with a full stop.
    bare = re.sub(r"\A(?:\.\.\.|…)", "", quotation.strip().strip(_QUOTES)).rstrip(".,;…。")
    problem = "no passage that you were shown holds it. Copy it word for word from one passage."
    for wanted in dict.fromkeys(_fold(each).text for each in (quotation, bare)):
        for passage in passages:
            for start, end in _occurrences(wanted, passage.text):
                if not any(_is_inside_a_word(passage.text, at) for at in (start, end)):
                    return _citation(passage, start, end)
                problem = "it starts or ends inside a word, a number or struck text."
    raise NotQuoted(problem)


def _citation(passage: Found, start: int, end: int) -> Citation:
    words = whole_sentences(passage.text, start, end)
    # A very long sentence is cut between two passages.
    if passage.number > 1 and words[0].islower() and passage.text.startswith(words):
        words = f"… {words}"
    words = " ".join(words.replace("\xad", "").split())
    return Citation(file=passage.file, place=passage.place, words=words)


def _occurrences(wanted: str, text: str) -> Iterable[tuple[int, int]]:
    folded, origins = _fold(text)
    start = folded.find(wanted) if wanted else -1
    while start >= 0:
        end = start + len(wanted)
        # One character may fold to several, and all of those must match.
        before, after = origins[start - 1 : start], origins[end : end + 1]
        if origins[start] not in before and origins[end - 1] not in after:
            yield origins[start], origins[end - 1] + 1
        start = folded.find(wanted, start + 1)


def _is_inside_a_word(text: str, at: int) -> bool:
    return any(word.start() < at < word.end() for word in _WORD.finditer(text))


@lru_cache(maxsize=64)
def _fold(text: str) -> _Folded:
    """Without spaces and dashes, but for those that make "1 5", "15" and "-15" differ."""
    text = _NOTE_MARK.sub(lambda mark: " " * len(mark[0]), text)
    origins = [at for at, character in enumerate(text) for _ in _plain(character)]
    plain = "".join(map(_plain, text))
    dropped: set[int] = set()
    for gap in _SPACING.finditer(plain):
        kept = gap.start() if gap["between_numbers"] else -1
        if "-" in gap[0] and plain[gap.end() : gap.end() + 1].isdigit():
            is_bullet = gap[0].endswith(" ") and not plain[: gap.start()][-1:].isdigit()
            kept = -1 if is_bullet else plain.rindex("-", *gap.span())
        dropped.update(at for at in range(*gap.span()) if at != kept)
    left = [at for at in range(len(plain)) if at not in dropped]
    return _Folded("".join(plain[at] for at in left), [origins[at] for at in left])


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace() or character in _MARKUP:
        return " "
    if character in _QUOTES:
        return "'"
    if category == "Pd" or character == "\u2212":
        return "-"
    if category == "Cf":
        return ""
    # 10² is not 102, though CO₂ is CO2.
    return (
        character
        if category == "No" and not "₀" <= character <= "₉"
        else unicodedata.normalize("NFKD", character).casefold()
    )
