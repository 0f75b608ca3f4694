"""The files that rows name: found below one folder, checked, and hashed by the submitter."""

import csv
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from pathlib import Path
from typing import BinaryIO

from ..agent.models.attachments import TEXT
from ..agent.models.request import Attachment
from ..core.errors import Refusal
from ..core.words import the
from ..sheets import Layout, Row
from ..sheets.cells import text_of, value_of

MOST_BYTES, MOST_TEXT_BYTES, MOST_ROW_BYTES = 20 * 10**6, 2 * 10**6, 35 * 10**6
"""OpenAI takes 50 MB in a request, and base64 adds a third."""
IMAGE_TOKENS = 50_000
"""The most that an image has been known to count: 48,169, on gpt-4o-mini."""
PAGE_TEXT_TOKENS = 5000
LISTED = 20

_HIDDEN = re.compile(r"(?i)\.|~\$|thumbs\.db$|desktop\.ini$")
_STARTS = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
}


class Attachments:
    """Raises Refusal, naming all that cannot be sent."""

    def __init__(
        self, root: Path, layout: Layout, columns: Sequence[int], rows: Iterable[Row]
    ) -> None:
        self._root, self._layout, self._columns = root.expanduser().resolve(), layout, columns
        self._found: dict[str, Attachment] = {}
        self.contents: dict[str, Callable[[], bytes]] = {}
        self.rows_without = 0
        problems: dict[str, str] = {}
        for row in rows:
            names = [*self._names(row)]
            self.rows_without += bool(row.question and not names)
            for name in names:
                try:
                    if name not in self._found and name not in problems:
                        self._found[name] = self._examined(name)
                except (OSError, ValueError, RuntimeError) as error:
                    problems[name] = getattr(error, "strerror", None) or str(error)
            if sum(self._found[n].size for n in names if n in self._found) > MOST_ROW_BYTES:
                problems[", ".join(names)] = f"Together they are over {MOST_ROW_BYTES // 10**6} MB"
        if problems:
            raise Refusal(self._listed(problems))

    def of(self, row: Row) -> list[Attachment]:
        return [self._found[name] for name in self._names(row)]

    def _names(self, row: Row) -> Iterator[str]:
        cells = self._layout.unpack(row) if row.question else []
        for index in self._columns if cells else ():
            value = value_of(cells[index])
            for each in value if isinstance(value, list) else [value]:
                if name := text_of(each).strip():
                    yield name

    def _examined(self, name: str) -> Attachment:
        path = (self._root / name).resolve()
        if not path.exists():
            path = (self._root / name.replace("\\", "/")).resolve()  # As Windows writes it.
        if not path.is_relative_to(self._root):
            raise Refusal(f"It lies outside that folder. {the.attach_root} names another")
        if any(part.startswith(".") for part in path.relative_to(self._root).parts):
            raise ValueError("It is a hidden file, as .env is, and those are never sent")
        if path.exists() and not path.is_file():
            raise ValueError("It is not an ordinary file")
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"It is larger than {MOST_BYTES // 10**6} MB")
        content = path.read_bytes()
        media_type, digest = _media_type(content), hashlib.sha256(content).hexdigest()
        self.contents[digest] = partial(_read_again, path, digest)
        shown = path.name.encode(errors="replace").decode()
        return Attachment(
            digest, shown, media_type, len(content), _most_tokens(content, media_type)
        )

    def _listed(self, problems: dict[str, str]) -> str:
        lines = [f"  {name[:200]}: {why}." for name, why in [*problems.items()][:LISTED]]
        lines += [f"  and {len(problems) - LISTED:,} more."] * (len(problems) > LISTED)
        files = "1 attachment" if len(problems) == 1 else f"{len(problems):,} attachments"
        return "\n".join(
            [f"{files} cannot be sent from {self._root}, so nothing was asked:", *lines]
        )


def list_folder(folder: Path, file: BinaryIO) -> int:
    """Write a CSV of the files below the folder, but for hidden ones. Returns how many they are."""
    rows = [["file"]]
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shown = sorted(name for name in names if not _HIDDEN.match(name))
        rows += ([Path(parent, name).relative_to(folder).as_posix()] for name in shown)
    csv.writer(text := StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    file.write(text.getvalue().encode(errors="replace"))
    file.seek(0)
    return len(rows) - 1


def _media_type(content: bytes) -> str:
    """By what the file holds, since a scan's name often says something else."""
    if content[:4] == b"RIFF" and content[8:12] == b"WEBP":
        return "image/webp"
    if found := [kind for start, kind in _STARTS.items() if content.startswith(start)]:
        return found[0]
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError("It is no PNG, JPEG, WebP, GIF or PDF file, and no UTF-8 text")
    if not text.strip() or len(content) > MOST_TEXT_BYTES:
        raise ValueError(f"It is empty, or over {MOST_TEXT_BYTES // 10**6} MB of text")
    return TEXT


def _most_tokens(content: bytes, media_type: str) -> int:
    if media_type != "application/pdf":
        return len(content) if media_type == TEXT else IMAGE_TOKENS
    import pypdfium2  # pyright: ignore[reportMissingTypeStubs]

    with pypdfium2.PdfDocument(content) as document:  # A page is billed as its text and its image.
        return len(document) * (IMAGE_TOKENS + PAGE_TEXT_TOKENS)


def _read_again(path: Path, digest: str) -> bytes:
    if hashlib.sha256(content := path.read_bytes()).hexdigest() != digest:
        raise Refusal(f"{path} has changed while it was being read. Try again.")
    return content
