"""Times indexing, searching and replaying 10,000 pages: python benchmarks/documents.py [REAL.pdf]

The pages are generated, 400 words each, with word frequencies as in natural language (Zipf's law).
Given a PDF, it also times as many copies of that as make 10,000 pages.
Times are of the CPU, so that other work on the machine counts for little.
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
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import docx
import pptx
import pypdfium2
import xlsxwriter

from askq.agent import Context, Tool, document_tools
from askq.agent.documents.tools import index_folder
from askq.agent.steps import ToolResult
from askq.jobs.reuse.replaying import Replay

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.documents.pdf import write_pdf

PAGES, PAGES_A_FILE = 10_000, 20
chance = random.Random(0)
WORDS = [
    "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(50_000)
]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=count))


def chinese(text: str) -> str:
    """Two of 3,000 characters for each word, and no spaces."""
    codes = (divmod(zlib.crc32(word.encode()) % 3000**2, 3000) for word in text.split())
    return "".join(chr(0x4E00 + code) for pair in codes for code in pair)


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
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(textwrap.wrap(" ".join(pages), 300)):
                sheet.write_row(number, 0, [number, *textwrap.wrap(row, 100)])
    elif path.suffix == ".pptx":
        deck = pptx.Presentation()
        for page in pages:
            deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = page
        deck.save(str(path))
    elif path.suffix == ".txt":
        path.write_text("\n\n".join(map(chinese, pages)), encoding="utf-8")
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


async def record(search: Tool, queries: list[str]) -> list[tuple[str, ToolResult, float]]:
    """Each search's arguments, result and milliseconds."""
    calls: list[tuple[str, ToolResult, float]] = []
    for query in queries:
        arguments, context = json.dumps({"query": query}), Context("", "", asyncio.sleep)
        started = time.process_time()
        content = await search.call(arguments, context)
        ms = (time.process_time() - started) * 1000
        result = ToolResult(position=0, name=search.name, content=content, sources=context.sources)
        calls.append((arguments, result, ms))
    return calls


def measure(label: str, fill: Callable[[Path], None], queries: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as index:
        fill(Path(folder))
        started = time.process_time()
        document_tools(folder, index_dir=Path(index))
        indexed = time.process_time()
        search, _ = document_tools(folder, index_dir=Path(index))
        again_s = time.process_time() - indexed
        calls = asyncio.run(record(search, queries))
        cuts = statistics.quantiles([ms for _, _, ms in calls], n=20)
        replay = Replay(index_folder(folder, index_dir=Path(index)))
        replaying = time.process_time()
        same = sum(replay.sees_the_same(arguments, result) for arguments, result, _ in calls)
        replay_ms = (time.process_time() - replaying) * 1000 / len(calls)
        print(
            f"{label:>8}: index {indexed - started:.1f} s, unchanged {again_s:.2f} s,"
            f" search median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms,"
            f" replay {replay_ms:.1f} ms ({same} of {len(calls)} the same)"
        )


if __name__ == "__main__":
    for suffix in (".md", ".html", ".docx", ".xlsx", ".pptx", ".pdf"):
        measure(suffix, partial(generate, suffix), [words(8) for _ in range(100)])
    measure("Chinese", partial(generate, ".txt"), [chinese(words(8)) for _ in range(100)])
    for pdf in sys.argv[1:]:
        text = [
            w
            for page in pypdfium2.PdfDocument(pdf)
            for w in page.get_textpage().get_text_bounded().split()
        ]
        starts = chance.sample(range(len(text) - 8), 100)
        measure("real PDF", partial(copy, pdf), [" ".join(text[at : at + 8]) for at in starts])
