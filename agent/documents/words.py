"""What counts as a word, in a document and in a query."""

import re
import unicodedata

HANGUL = "\uac00-\ud7a3"
HAN_AND_KANA = (
    "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_CJK = f"[{HAN_AND_KANA}{HANGUL}]"
# These scripts break a line anywhere, even inside a word.
_CJK_RUN = re.compile(rf"{_CJK}+(?:\n{_CJK}+)*")
# Pairs of hiragana are mostly grammar.
_COMMON = re.compile(
    "a|an|and|any|are|as|at|be|by|can|do|does|for|from|has|have|how|i|if|in|is|it|of|on|or|our"
    "|s|that|the|there|this|to|was|we|what|when|where|which|who|why|with|you|your"
    "|[\u3041-\u3096]{1,2}"
)


def searchable(text: str) -> str:
    """The text as it is indexed.

    Chinese, Japanese and Korean do not mark where a word ends, so each of their characters
    starts a word of two.
    """
    return text if text.isascii() else _CJK_RUN.sub(lambda run: _pairs(run[0], 0), _plain(text))


def words_of(text: str) -> list[str]:
    """Each one once, in order."""
    spaced = _CJK_RUN.sub(lambda run: _pairs(run[0], 1), _plain(text).lower())
    letters = (c if unicodedata.category(c)[0] in "LNM" else " " for c in spaced)
    return list(dict.fromkeys("".join(letters).split()))


def telling(words: list[str]) -> list[str]:
    return [word for word in words if not _COMMON.fullmatch(word)]


def as_term(word: str) -> str:
    """For FTS5, to which the quotes make it plain text. A lone character finds its pairs."""
    return f'"{word}"*' if re.fullmatch(_CJK, word) else f'"{word}"'


def _plain(text: str) -> str:
    """Without ligatures, full-width letters or soft hyphens. A trade mark is not two letters."""
    return unicodedata.normalize("NFKC", re.sub("[™℠¹²³⁰-⁹]", " ", text.replace("\xad", "")))


def _pairs(run: str, left_off: int) -> str:
    run = run.replace("\n", "")
    return f" {' '.join(run[at : at + 2] for at in range(max(1, len(run) - left_off)))} "
