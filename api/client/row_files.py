"""The files of an upload, and a frame's way to the service and back as JSON Lines.

Of a table's folder, only the files that its rows name leave the machine. Nothing of frames is
imported until one is used.
"""

import json
import os
import tomllib
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from ...core.document_sets import NO_FILE
from ...core.errors import Refusal
from ...core.words import CLIENT, worded
from ...documents.formats import READERS
from ...jobs.attachments import files_below, files_in, paths_of
from ...sheets import read_sheet
from .connection import AskqError


def parts_for(
    path: Path, root: str | os.PathLike[str] | None, options: Mapping[str, Any], held: ExitStack
) -> dict[str, tuple[str, IO[bytes]]]:
    """By their names in the form. They are open for as long as `held` is."""
    with suppress(ValueError):  # The service says what is wrong with it.
        options = {**tomllib.loads(options.get("job", "").removeprefix("\ufeff")), **options}
    try:
        if path.is_dir():
            return {"file": (f"{path.resolve().name}.zip", _zipped(files_below(path), path, held))}
        parts: dict[str, tuple[str, IO[bytes]]] = {}
        if options.get("attach"):
            names = _named_in(path, options)
            parts["files"] = "files.zip", _zipped(names, Path(root or path.parent), held)
        return parts | {"file": (path.name, held.enter_context(path.open("rb")))}
    except Refusal as error:
        raise AskqError(worded(error.message, CLIENT)) from None


def documents_in(paths: Sequence[Path]) -> tuple[list[tuple[str, tuple[str, bytes, str]]], str]:
    """The parts of a form, and their folder's name.

    Of a file that is not read, only the name is sent, so that it is listed as skipped.
    """
    files, folder = files_in(paths)
    wanted = (*READERS, ".css", *[".zip"] * (len(files) == 1))

    def part(name: str, path: Path | None) -> tuple[str, bytes, str]:
        content = path.read_bytes() if path and name.lower().endswith(wanted) else b""
        return name, content, "application/octet-stream" if path else NO_FILE

    return [("file", part(*each)) for each in files.items()], folder


def _zipped(names: Iterable[str], root: Path, held: ExitStack) -> IO[bytes]:
    zipped = held.enter_context(TemporaryFile())  # noqa: SIM115
    entries = {
        os.path.normpath(name.replace("\\", "/")): found
        for name, found in paths_of(names, root).items()
    }
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, found in entries.items():
            if found.is_file():  # Otherwise the service fails its row.
                archive.write(found, name)
    zipped.seek(0)
    return zipped


def _named_in(path: Path, options: Mapping[str, Any]) -> list[str]:
    attach = options["attach"]
    with path.open("rb") as file:
        sheet = read_sheet(
            file,
            path.name,
            template="?",
            attach=[attach] if isinstance(attach, str) else attach,
            sheets=options.get("sheet") or (),
            encoding=options.get("encoding"),
            header_row=options.get("header_row"),
            rows=options.get("rows"),
        )
    return [name for row in sheet.rows() for name in sheet.files_of(row)]


def save_frame(frame: Any, folder: Path) -> Path:
    from ...sheets.frames import frames

    if not frames.is_frame(frame):
        raise TypeError("Give a pandas or polars DataFrame. Collect a lazy one first.")
    with (path := folder / "rows.jsonl").open("wb") as file:
        file.writelines(map(frames.json_line, frames.json_rows(frame)))
    return path


def frame_in(path: Path, library: str | None) -> Any:
    from ...sheets.frames import frames

    if not (library := library or next(filter(find_spec, ("pandas", "polars")), None)):
        raise AskqError("A table needs pandas or polars. Install one, or use `export`.")
    with path.open("rb") as file:
        rows = [*map(json.loads, file)]
    names = dict.fromkeys(name for row in rows for name in row)
    return frames.new_frame({name: [row.get(name) for row in rows] for name in names}, library)
