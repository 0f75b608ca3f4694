"""Files that were sent, put below one folder. No name leads out of it, and no zip is a bomb."""

import re
import shutil
import unicodedata
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from ..core.errors import Problem, Refusal

MAX_ZIPPED_FILES, MAX_UNPACKED_BYTES = 10_000, 500 * 10**6
MAX_DEPTH, MAX_NAME_CHARS = 30, 1000
_NAMES_ARE_UTF8 = 0x800
_LEFT_OUT = re.compile(r"[/\\]\Z|(?:\A|[/\\])\.[^./\\]")
"""Folders and what is hidden. A Mac adds a hidden file for each of the others."""


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def unpack(archive: Path, name: str, folder: Path) -> None:
    """A zip within it stays packed, and a link becomes a plain file."""
    try:
        folder.mkdir(exist_ok=True)
        with zipfile.ZipFile(archive) as zipped:
            entries = [each for each in zipped.infolist() if not _LEFT_OUT.search(_name_of(each))]
            size = sum(each.file_size for each in entries)
            if len(entries) > MAX_ZIPPED_FILES or size > MAX_UNPACKED_BYTES:
                raise Problem(
                    f"A zip may hold {MAX_ZIPPED_FILES:,} files, of"
                    f" {MAX_UNPACKED_BYTES // 10**6} MB in all. Split {name}.",
                    "too_large",
                )
            for entry in entries:
                # Other methods unpack without bound before the stated size is looked at.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("it is not compressed with Deflate")
                if entry.flag_bits & 1:
                    raise zipfile.BadZipFile("it needs a password")
                with zipped.open(entry) as content:
                    save(content, folder, _name_of(entry))
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, UnicodeError) as error:
        said = getattr(error, "strerror", None) or str(error)[:200]
        raise Refusal(f"{name} cannot be unpacked: {said}. Zip it anew.") from None


def save(content: IO[bytes], folder: Path, name: str) -> None:
    path = place(folder, name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as saved:
            shutil.copyfileobj(content, saved)
    except FileExistsError:
        raise Refusal(f"Two of the files are named {name[:200]!r}. Rename one.") from None
    except OSError as error:
        raise Refusal(f"The file {name[:200]!r} cannot be kept: {error.strerror}.") from None


def place(folder: Path, name: str) -> Path:
    path = PurePosixPath(name.replace("\\", "/"))
    is_plain = 0 < len(path.parts) <= MAX_DEPTH and len(name) <= MAX_NAME_CHARS and "\0" not in name
    if path.is_absolute() or ".." in path.parts or not is_plain:
        raise Refusal(f"{name[:200]!r} is no name for a file. Give one like contracts/a.docx.")
    return folder / path


def _name_of(entry: zipfile.ZipInfo) -> str:
    """A Mac writes UTF-8 without saying so, and with each accent apart from its letter."""
    if entry.flag_bits & _NAMES_ARE_UTF8:
        return entry.filename
    try:
        return unicodedata.normalize("NFC", entry.filename.encode("cp437").decode())
    except UnicodeError:  # In Chinese and Japanese code pages, a letter may end in a backslash.
        return re.sub(r"(?<=[^\0-\x7f])\\", "_", entry.filename)
