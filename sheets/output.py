"""Where answers are written: checked before the work, and replaced whole after it."""

import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..core.errors import Refusal
from ..core.words import LOCAL, only, the
from .layout import Layout, format_of

_WITH_OUT = only(LOCAL, f" with {the.out}")


def check_output(path: Path, source: Path | None, layout: Layout | None = None) -> None:
    """Raise now whatever would stop `replacing(path)`, or would make it destroy the input."""
    with _explaining(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise Refusal(f"{path} is {kind}.\nName a file{_WITH_OUT}, such as answers.csv.")
        if source and path.exists() and source.exists() and path.samefile(source):
            raise Refusal(
                f"{path} is the file of questions, which is never overwritten.\n"
                f"Name another file{_WITH_OUT}."
            )
        check_name(path, bool(layout and layout.has_macros))
        if format_of(str(path)) == "parquet":
            from .frames.parquet import library

            library()
        target = _target(path)
        with suppress(FileNotFoundError):
            target.open("r+b").close()
        draft = _draft_beside(target)
        draft.touch(exist_ok=False)
        draft.unlink()
    if layout and layout.targets and format_of(str(path)) == "xlsx":
        check_output(report_beside(path), source)


def report_beside(path: Path) -> Path:
    """Where the report on a filled workbook goes."""
    return path.with_suffix(".report.xlsx")


def check_name(path: Path, has_macros: bool) -> None:
    suffix = ".xlsm" if has_macros else ".xlsx"
    if format_of(str(path)) == "xlsx" and path.suffix.lower() != suffix:
        raise Refusal(
            f"{path} would have {'macros' if has_macros else 'no macros'}, "
            f"and Excel would not open it under that name.\nEnd the name with {suffix}."
        )


@contextmanager
def replacing(path: Path) -> Generator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and vanishes if not."""
    target = _target(path)
    draft = _draft_beside(target)
    try:
        with _explaining(path):
            with draft.open("xb") as file:
                with suppress(OSError):  # There may be no old file, or no modes on this disk.
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _target(path: Path) -> Path:
    """Writing through a link changes the file that it points to, and keeps the link."""
    return Path(os.path.realpath(path))


def _draft_beside(target: Path) -> Path:
    return target.parent / f".askq-{secrets.token_hex(6)}.tmp"


@contextmanager
def _explaining(path: Path) -> Generator[None]:
    try:
        yield
    except (ConnectionError, TimeoutError):
        raise  # These come from fetching the answers, not from writing them.
    except FileNotFoundError as error:
        raise Refusal(
            f"{path} cannot be written: its folder does not exist.\n"
            f"Create the folder, or name another file{_WITH_OUT}."
        ) from error
    except OSError as error:
        raise Refusal(
            f"{path} cannot be written: {error.strerror or error}.\nName another file{_WITH_OUT}."
        ) from error
