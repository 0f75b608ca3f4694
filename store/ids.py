"""A run's id is its batch's id and its row, so a queued run needs no key of its own."""

import re
import secrets
import time

from .errors import NotFound

_BATCH = re.compile(r"batch_[0-9a-f]{1,32}")
_RUN = re.compile(r"run_([0-9a-f]{1,32})_([1-9][0-9]{0,8})")


def new_batch_id() -> str:
    """Ids sort by age."""
    return f"batch_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(4)}"


def run_id(batch_id: str, row: int) -> str:
    return f"run_{batch_id.removeprefix('batch_')}_{row}"


def locate_run(id: str) -> tuple[str, int]:
    """The run's batch and row."""
    if not (match := _RUN.fullmatch(id)):
        raise NotFound(id)
    return f"batch_{match[1]}", int(match[2])


def is_id(text: str) -> bool:
    return bool(_BATCH.fullmatch(text) or _RUN.fullmatch(text))


def locate(id: str) -> tuple[str, int]:
    """For a batch's id, the row is 0."""
    return (id, 0) if _BATCH.fullmatch(id) else locate_run(id)


def batch_key(id: str) -> str:
    if not _BATCH.fullmatch(id):
        raise NotFound(id)
    return f"askq:{id}"


def id_in(key: bytes) -> str:
    return key.decode().removeprefix("askq:")
