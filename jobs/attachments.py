"""The files that rows name: found below one folder, and read once, by the submitter."""

import csv
import hashlib
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple
from unicodedata import normalize

from ..agent.documents.results import show
from ..agent.models.attachments import PDF, TEXT, as_text, text_size
from ..agent.models.request import Attachment, Reading
from ..core.errors import Refusal
from ..core.words import CLIENT, LOCAL, count, only, the
from ..documents.folder import MAX_FILE_BYTES
from ..documents.formats import READERS, read_passages
from ..documents.passages import Found, Passage, Unreadable
from ..sheets import Row, Sheet
from ..sheets.found import RowRanges
from .reuse.out_names import is_marked

MOST_BYTES, MOST_TEXT_BYTES, MOST_ROW_BYTES = 20 * 10**6, 2 * 10**6, 35 * 10**6
"""Of what is sent as it is. OpenAI takes 50 MB in a request, and base64 adds a third."""
MOST_READ_BYTES = 20 * 10**6
"""Of a document's text, which a worker indexes in memory."""
IMAGE_TOKENS = 50_000
"""The most that an image has been known to count: 48,169, on gpt-4o-mini."""
PAGE_TEXT_TOKENS = 5000
LISTED = 20

_HIDDEN = re.compile(r"(?i)\.|~\$|thumbs\.db$|desktop\.ini$")
_STARTS = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": PDF,
}
_ONLY_READ = (".html", ".htm", ".docx", ".xlsx", ".xlsm", ".pptx", ".pdf")
"""As they are, these would be markup or no text at all."""
_ONE_READER = threading.Lock()
"""PDFium may be used by one thread at a time, and `run` may be called from several."""


class RowFiles(NamedTuple):
    """As a Question has them."""

    attachments: Sequence[Attachment] = ()
    readings: Sequence[Reading] = ()


class Read(NamedTuple):
    passages: list[Passage]
    scanned: list[int]
    """Of a PDF, the pages that are only pictures, and how many it has in all."""
    pages: int


Reader = Callable[[Path, str], Read]
Given = Mapping[str, Path | None]
"""Files by name. None is for a link that leads outside its folder, or what is no ordinary file."""


def read_document(path: Path, suffix: str) -> Read:
    """Raises Unreadable."""
    passages = read_passages(path, suffix)
    if suffix != ".pdf":
        return Read(passages, [], 0)
    from ..documents.pdf import scanned_pages

    return Read(passages, *scanned_pages(path))


def as_stored(name: str, passages: Sequence[Passage]) -> bytes:
    """As a model is shown them. Raises Unreadable."""
    found = (Found(name, number, *each) for number, each in enumerate(passages, 1))
    if len(text := show(found).encode(errors="replace")) > MOST_READ_BYTES:
        raise Unreadable(f"it holds over {MOST_READ_BYTES // 10**6} MB of text: split it")
    return text


class Attachments:
    """A file that cannot be read fails its row. Raises Refusal if any may not be read."""

    def __init__(self, root: Path, sheet: Sheet, reader: Reader = read_document) -> None:
        self._root, self._sheet, self._reader = root.expanduser().resolve(), sheet, reader
        self.contents: dict[str, Callable[[], bytes]] = {}
        self._texts = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._texts.close)
        paths = paths_of((name for row in sheet.rows() for name in sheet.files_of(row)), root)
        self._found = {name: self._examined(path) for name, path in paths.items()}

    def of(self, row: Row) -> RowFiles:
        found = [self._found[name] for name in self._sheet.files_of(row)]
        if sum(file.size for file, _ in found) > MOST_ROW_BYTES:
            problem = f"its row's files have over {MOST_ROW_BYTES // 10**6} MB together"
            found = [self._unreadable(reading.name, problem) for _, reading in found]
        return RowFiles([file for file, _ in found], [reading for _, reading in found])

    def notes(self, token_budget: int) -> Iterator[str]:
        without = long = 0
        for row in self._sheet.rows():
            files = self.of(row)
            without += bool(row.question and not files.attachments)
            long += text_size(*files) > token_budget
        if without:
            yield f"No file is named in {without:,} of the rows, which are asked without one."
        if long:
            yield (
                f"In {count(long, 'row')} the documents have over {token_budget:,} bytes of text,"
                " so the model searches them and may not read all. To send them whole, raise"
                f" {the.token_budget} to their size."
            )

    def warnings(self) -> Iterator[str]:
        readings = dict.fromkeys(reading for _, reading in self._found.values())
        if problems := [f"{each.name}: {each.problem}" for each in readings if each.problem]:
            where = only(LOCAL, f" in {self._root}")
            first = f"A row fails unasked if its file cannot be read{where}, as these cannot:"
            yield listed(first, problems)
        if partly := [f"{each.name}: {each.unread}" for each in readings if each.unread]:
            first = "These pages are pictures, which the model sees only if their PDF is short:"
            yield listed(first, partly)

    def _examined(self, path: Path) -> tuple[Attachment, Reading]:
        name = " ".join(_printable(path.relative_to(self._root).as_posix()).splitlines())
        try:
            if path.exists() and not path.is_file():
                raise Unreadable("it is not an ordinary file")
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Unreadable(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
            with _ONE_READER:
                return self._read(path, name)
        except FileNotFoundError:
            return self._unreadable(name, "there is no such file")
        except (OSError, Unreadable) as error:
            return self._unreadable(name, getattr(error, "strerror", None) or str(error))

    def _unreadable(self, name: str, problem: str) -> tuple[Attachment, Reading]:
        """The problem stands for its content, so its row is asked again once that is mended."""
        digest = hashlib.sha256((problem := _printable(problem)).encode()).hexdigest()
        self.contents[digest] = problem.encode
        return Attachment(digest, name, TEXT, 0, 0), Reading(name, problem=problem)

    def _read(self, path: Path, name: str) -> tuple[Attachment, Reading]:
        """A file that a model can take as it is stands for itself, and any other for its text."""
        content = path.read_bytes()
        media_type = _media_type(content, path.suffix.lower())
        reading, most_tokens = Reading(name), IMAGE_TOKENS
        if media_type == PDF:
            reading, pages = self._of_pdf(path, name)
            most_tokens = pages * (IMAGE_TOKENS + PAGE_TEXT_TOKENS)  # Its text and its image.
        elif not media_type.startswith("image/"):
            passages = _passages(path, media_type, self._reader)
            reading, most_tokens = self._kept(name, passages), len(content)
            if not (reading.digest or (media_type and content.decode("utf-8-sig").strip())):
                raise Unreadable("it holds no text")
        most = MOST_TEXT_BYTES if media_type == TEXT else MOST_BYTES
        if media_type and len(content) <= most:
            digest = hashlib.sha256(content).hexdigest()
            self.contents[digest] = partial(_read_again, path, digest)
            shown = _printable(path.name)
            return Attachment(digest, shown, media_type, len(content), most_tokens), reading
        if not reading.digest:
            raise Unreadable(f"it has no text to read, and is over {most // 10**6} MB")
        return as_text(reading), reading

    def _of_pdf(self, path: Path, name: str) -> tuple[Reading, int]:
        """With the number of its pages."""
        passages, scanned, pages = self._reader(path, ".pdf")
        if len(scanned) == pages or not passages:
            return Reading(name), pages
        unread = RowRanges.of(scanned).named("page") if scanned else ""
        return self._kept(name, passages)._replace(unread=unread), pages

    def _kept(self, name: str, passages: Sequence[Passage]) -> Reading:
        """On disk until it is submitted, since all rows' texts may not fit in memory."""
        if not (text := as_stored(name, passages)):
            return Reading(name)
        digest, start = hashlib.sha256(text).hexdigest(), self._texts.tell()
        self._texts.write(text)
        self._texts.flush()
        self.contents[digest] = partial(self._text_at, start, len(text))
        return Reading(name, digest, len(text))

    def _text_at(self, start: int, size: int) -> bytes:
        return os.pread(self._texts.fileno(), size, start)


def paths_of(names: Iterable[str], root: Path) -> dict[str, Path]:
    """Raises Refusal, naming all that lie outside the root or are hidden."""
    root, paths, problems = root.expanduser().resolve(), dict[str, Path](), list[str]()
    for name in dict.fromkeys(names):
        # Windows writes a backslash, and macOS an accent apart from its letter.
        plain = name.replace("\\", "/")
        for spelling in (name, normalize("NFC", plain), normalize("NFD", plain), plain):
            path = _followed(root / spelling)
            if path.is_relative_to(root) and os.path.exists(path):  # noqa: PTH110 (never raises)
                break
        if not path.is_relative_to(root):
            other = only(LOCAL | CLIENT, f". {the.attach_root} names another")
            problems.append(f"{name[:200]}: It lies outside that folder{other}")
        elif _is_hidden(path.relative_to(root)):
            problems.append(f"{name[:200]}: It is hidden, as .env is, and so is never sent")
        paths[name] = path
    if problems:
        source = only(LOCAL | CLIENT, str(root), "the upload's folder")
        first = f"{count(len(problems), 'attachment')} cannot be sent from {source}"
        raise Refusal(listed(f"{first}, so nothing was asked:", problems))
    return paths


def files_below(folder: Path) -> list[str]:
    """But for hidden ones, and answer files that askq has written there.

    A folder that is not entered stands for itself: a link that leads outside, or a closed one.
    """
    found: list[Path] = []
    root = _followed(folder)
    walk = os.walk(root, onerror=lambda closed: found.append(Path(closed.filename)))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names += [n for n in folders if not _followed(Path(parent, n)).is_relative_to(root)]
        shown = (Path(parent, name) for name in sorted(names) if not _HIDDEN.match(name))
        found += (path for path in shown if not is_marked(_followed(path)))
    return [path.relative_to(root).as_posix() for path in found if path != root]


def files_in(paths: Sequence[Path]) -> tuple[Given, str]:
    """Files by their names, and those of folders by their paths in them. Raises Refusal.

    With the folder's name, if all is one folder.
    """
    found: dict[str, Path | None] = {}
    for path in (paths := [each.expanduser() for each in paths]):
        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        if path.is_dir():
            root = _followed(path)
            own = {name: _within(root, name) for name in files_below(root)}
        else:
            own = {path.name: path if path.is_file() else None}
        if twice := own.keys() & found.keys():
            raise Refusal(f"Two of the files are named {min(twice)!r}. Rename one.")
        found |= own
    return found, _followed(paths[0]).name if len(paths) == 1 and paths[0].is_dir() else ""


def _within(root: Path, name: str) -> Path | None:
    path = _followed(root / name)
    is_shown = path.is_relative_to(root) and not _is_hidden(path.relative_to(root))
    return path if is_shown and path.is_file() else None


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def list_folder(folder: Path, file: BinaryIO) -> int:
    """Write a CSV of the files below the folder. Returns how many they are."""
    names = files_below(folder)
    csv.writer(text := StringIO(), quoting=csv.QUOTE_ALL).writerows(zip(["file", *names]))
    file.write(text.getvalue().encode(errors="replace"))
    file.seek(0)
    return len(names)


def _followed(path: Path) -> Path:
    """No file's name holds a NUL, so such a cell names one that is missing."""
    return Path(os.path.realpath(str(path).replace("\0", "\ufffd")))


def _media_type(content: bytes, suffix: str) -> str:
    """Empty unless a model takes it as it is. By content, since a scan's name is often wrong."""
    if content[:4] == b"RIFF" and content[8:12] == b"WEBP":
        return "image/webp"
    if found := [kind for start, kind in _STARTS.items() if content.startswith(start)]:
        return found[0]
    if suffix == ".pdf" and b"%PDF-" in content[:1024]:
        return PDF
    with suppress(UnicodeDecodeError):
        if suffix not in _ONLY_READ and "\0" not in content.decode("utf-8-sig"):
            return TEXT
    return ""


def _passages(path: Path, media_type: str, reader: Reader) -> list[Passage]:
    suffix = path.suffix.lower()
    if media_type == TEXT:
        with suppress(Unreadable):  # It is still text, if not what its name says.
            if suffix in READERS:
                return reader(path, suffix).passages
        return reader(path, ".txt").passages
    if suffix in _ONLY_READ:
        return reader(path, suffix).passages
    kinds = ", ".join(_ONLY_READ)
    raise Unreadable(f"it is no UTF-8 text, no PNG, JPEG, WebP or GIF image, and none of {kinds}")


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def listed(first: str, problems: Sequence[str]) -> str:
    lines = [f"  {each}." for each in problems[:LISTED]]
    lines += [f"  and {len(problems) - LISTED:,} more."] * (len(problems) > LISTED)
    return "\n".join([first, *lines])


def _read_again(path: Path, digest: str) -> bytes:
    if hashlib.sha256(content := path.read_bytes()).hexdigest() != digest:
        raise Refusal(f"{path} has changed while it was being read. Try again.")
    return content
