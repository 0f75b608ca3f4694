"""Times indexing and searching 10,000 pages: python benchmarks/documents.py [REAL.pdf]

The pages are generated, 400 words each, with word frequencies as in natural language (Zipf's law).
Given a PDF, it also times as many copies of that as make 10,000 pages.
"""

import asyncio
import itertools
import json
import random
import shutil
import statistics
import string
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import docx
import pypdfium2

from askq.agent import Context, Tool, document_tools

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.agent.documents.pdf import write_pdf

PAGES, PAGES_A_FILE = 10_000, 20
chance = random.Random(0)
WORDS = [
    "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(50_000)
]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=count))


def write(path: Path, pages: list[str]) -> None:
    if path.suffix == ".pdf":
        write_pdf(path, [textwrap.fill(page, 90) for page in pages])
    elif path.suffix == ".docx":
        document = docx.Document()
        for page in pages:
            document.add_heading(words(3))
            for paragraph in textwrap.wrap(page, 500):
                document.add_paragraph(paragraph)
        document.save(str(path))
    else:
        form = "<h1>{}</h1><p>{}</p>" if path.suffix == ".html" else "# {}\n\n{}\n\n"
        path.write_text("".join(form.format(words(3), page) for page in pages))


def generate(suffix: str, folder: Path) -> None:
    """Ten different files, copied: writing all of them would take longer than indexing."""
    for number in range(PAGES // PAGES_A_FILE):
        path = folder / f"{number}{suffix}"
        if number < 10:
            write(path, [words(400) for _ in range(PAGES_A_FILE)])
        else:
            shutil.copy(folder / f"{number % 10}{suffix}", path)


def copy(pdf: str, folder: Path) -> None:
    for number in range(-(-PAGES // len(pypdfium2.PdfDocument(pdf)))):
        shutil.copy(pdf, folder / f"{number}.pdf")


async def search_ms(search: Tool, queries: list[str]) -> list[float]:
    times: list[float] = []
    for query in queries:
        started = time.perf_counter()
        await search.call(json.dumps({"query": query}), Context("", "", asyncio.sleep))
        times.append((time.perf_counter() - started) * 1000)
    return times


def measure(label: str, fill: Callable[[Path], None], queries: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as index:
        fill(Path(folder))
        started = time.perf_counter()
        document_tools(folder, index_dir=Path(index))
        indexed = time.perf_counter()
        search, _ = document_tools(folder, index_dir=Path(index))
        again_s = time.perf_counter() - indexed
        cuts = statistics.quantiles(asyncio.run(search_ms(search, queries)), n=20)
        print(
            f"{label:>8}: index {indexed - started:.1f} s, unchanged {again_s:.2f} s,"
            f" search median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms"
        )


if __name__ == "__main__":
    for suffix in (".md", ".html", ".docx", ".pdf"):
        measure(suffix, partial(generate, suffix), [words(8) for _ in range(100)])
    for pdf in sys.argv[1:]:
        text = [
            w
            for page in pypdfium2.PdfDocument(pdf)
            for w in page.get_textpage().get_text_bounded().split()
        ]
        starts = chance.sample(range(len(text) - 8), 100)
        measure("real PDF", partial(copy, pdf), [" ".join(text[at : at + 8]) for at in starts])
