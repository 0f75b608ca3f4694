"""The files that come with an upload, in a folder of their own. Its rows can name no others."""

import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, NamedTuple

from ..core.errors import Problem, Refusal
from ..core.job import Job
from ..core.words import the
from ..jobs.question_file import QuestionFile, read_path, read_questions

MAX_PARTS, MAX_ZIPPED_FILES, MAX_UNPACKED_BYTES = 1000, 10_000, 500 * 10**6
MAX_DEPTH = 30


class Part(NamedTuple):
    name: str
    content: BinaryIO

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip")


def read_upload(file: Part, files: Sequence[Part], job: Job, scratch: Path) -> QuestionFile:
    """A zip as the `file` is a folder of rows. `scratch` must last until they are submitted."""
    if file.is_zip:
        if files or job.attach:
            raise Refusal(f"Each file of {file.name} is a row. Leave out `files` and {the.attach}.")
        folder = _place(scratch, file.name[: -len(".zip")].strip(". ") or "files")
        _unpack(file, folder)
        return read_path(str(folder), job)
    if bool(files) != bool(job.attach):
        raise Refusal(f"Send the rows' files as `files`, and name their column with {the.attach}.")
    if len(files) == 1 and files[0].is_zip:
        _unpack(files[0], scratch)
    else:
        for each in files:
            _save(each.content, scratch, each.name)
    return read_questions(file.content, file.name, job.model_copy(update={"attach_root": scratch}))


def _unpack(archive: Part, folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        with zipfile.ZipFile(archive.content) as zipped:
            entries = [each for each in zipped.infolist() if not each.filename.endswith("/")]
            size = sum(each.file_size for each in entries)
            if len(entries) > MAX_ZIPPED_FILES or size > MAX_UNPACKED_BYTES:
                raise Problem(
                    f"A zip may hold {MAX_ZIPPED_FILES:,} files, of"
                    f" {MAX_UNPACKED_BYTES // 10**6} MB in all. Split {archive.name}.",
                    "too_large",
                )
            for entry in entries:
                # Other methods unpack without bound before the stated size is looked at.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("it is not compressed with Deflate")
                with zipped.open(entry) as content:
                    _save(content, folder, entry.filename)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, UnicodeError) as error:
        said = getattr(error, "strerror", None) or str(error)[:200]
        raise Refusal(f"{archive.name} cannot be unpacked: {said}. Zip it anew.") from None


def _save(content: IO[bytes], folder: Path, name: str) -> None:
    path = _place(folder, name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as saved:
            shutil.copyfileobj(content, saved)
    except FileExistsError:
        raise Refusal(f"Two of the files are named {name[:200]!r}. Rename one.") from None
    except OSError as error:
        raise Refusal(f"The file {name[:200]!r} cannot be kept: {error.strerror}.") from None


def _place(folder: Path, name: str) -> Path:
    path = PurePosixPath(name.replace("\\", "/"))
    is_plain = 0 < len(path.parts) <= MAX_DEPTH and "\0" not in name
    if path.is_absolute() or ".." in path.parts or not is_plain:
        raise Refusal(f"{name[:200]!r} is no name for a file. Give one like contracts/a.docx.")
    return folder / path
