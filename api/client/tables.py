"""A frame to the service and back, by way of JSON Lines. Nothing is imported until one is used."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .errors import AskqError


def saved(frame: Any, folder: Path) -> Path:
    from ...sheets.frames import frames

    if not frames.is_frame(frame):
        raise TypeError("Give a pandas or polars DataFrame. Collect a lazy one first.")
    with (path := folder / "rows.jsonl").open("wb") as file:
        file.writelines(map(frames.json_line, frames.json_rows(frame)))
    return path


def loaded(path: Path, library: str | None) -> Any:
    from ...sheets.frames import frames

    if not (library := library or next(filter(find_spec, ("pandas", "polars")), None)):
        raise AskqError("A table needs pandas or polars. Install one, or use `export`.")
    with path.open("rb") as file:
        rows = [*map(json.loads, file)]
    names = dict.fromkeys(name for row in rows for name in row)
    return frames.new_frame({name: [row.get(name) for row in rows] for name in names}, library)
