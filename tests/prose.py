"""Real English in which no paragraph comes twice: Python's language reference, and our manual."""

from functools import cache
from pathlib import Path
from pydoc_data.topics import topics


def pages(count, size=20_000):
    assert count * size <= len(_text())
    return [_text()[start : start + size] for start in range(0, count * size, size)]


@cache
def _text():
    manual = [page.read_text() for page in sorted(Path(__file__).parents[1].glob("docs/*.md"))]
    paragraphs = (each for text in (*manual, *topics.values()) for each in text.split("\n\n"))
    sentences = (p for p in paragraphs if len(p) > 40 and p[0] not in " +|`#")  # No code or tables.
    return "\n\n".join(dict.fromkeys(" ".join(each.split()) for each in sentences))
