"""Reading a request's body: refused as soon as it is too much, and parsed off the event loop.

The files that come with an upload go in a folder of their own. Its rows can name no others.
"""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, from_json, to_json
from starlette.datastructures import UploadFile
from starlette.requests import Request

from ..core.document_sets import MOST_FILES, NO_FILE
from ..core.errors import Problem
from ..core.file_options import REPEATED
from ..jobs.attachments import Given, files_below
from ..jobs.unpacking import is_zip, save
from ..jobs.uploads import Sent, scratch_folder
from ..sheets import MAX_ROWS
from .bodies import Upload
from .problems import BadFields
from .rights import check_fields

MAX_NESTING = 64
MAX_FIELDS = 500
"""Of a form, which names each sheet in a field of its own."""
MAX_VALUES = 2 * MAX_ROWS + 10_000
"""Room for the questions and expected answers of the largest batch."""
INLINE_BYTES = 2000
"""A body this small is parsed sooner than it is handed to a thread."""

Body = TypeVar("Body", bound=BaseModel)

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

MAX_PARTS = 1000


class Shape:
    """Measures JSON as it arrives, in pieces that may end anywhere."""

    def __init__(self) -> None:
        self._depth = self._values = self._quotes = 0
        self._escape = b""

    def check(self, piece: bytes) -> None:
        text = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if text.endswith(b"\\") else b""
        parts = text.split(b'"')
        bare = b"".join(parts[self._quotes % 2 :: 2])
        self._quotes += len(parts) - 1
        brackets = bare.translate(None, _NOT_BRACKETS)
        depths = [*accumulate((1 if b in b"[{" else -1 for b in brackets), initial=self._depth)]
        self._depth = depths[-1]
        self._values += bare.count(b",") + len(brackets)
        if max(depths) > MAX_NESTING:
            raise Problem(f"The JSON is nested more than {MAX_NESTING} levels deep.")
        if self._values > MAX_VALUES:
            raise Problem(
                f"A batch may hold at most {MAX_ROWS:,} questions. Split it.", "too_large"
            )


def is_upload(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("multipart/form-data")


async def read_json(request: Request, kind: type[Body]) -> Body:
    """Whatever its Content-Type says, as curl calls JSON a form. No body counts as {}."""
    body, shape = bytearray(), Shape()
    async for piece in request.stream():
        shape.check(piece)
        body += piece

    def parse() -> Body:
        try:
            fields = from_json(body or b"{}", allow_inf_nan=False, cache_strings="keys")
        except ValueError as error:
            raise Problem(
                f"The body is not JSON, or its text not Unicode: {error}.", "malformed"
            ) from None
        if not isinstance(fields, dict):
            raise Problem("The body must be a JSON object.")
        return validated(kind, fields)

    given = parse() if len(body) < INLINE_BYTES else await asyncio.to_thread(parse)
    await check_fields(request, vars(given))
    return given


@asynccontextmanager
async def upload(request: Request) -> AsyncGenerator[tuple[Upload, Sent]]:
    """The form's fields, with the file's name as `file`; and the file with its rows' `files`."""
    limits = {"max_files": 1 + MAX_PARTS, "max_fields": MAX_FIELDS, "max_part_size": 4 * 10**6}
    async with request.form(**limits) as form, scratch_folder() as scratch:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Problem("file: the form must have a file under this name.")
        sent = form.getlist("files")
        parts = [each for each in sent if type(each) is UploadFile]
        if len(parts) < len(sent) or len(form.getlist("file")) > 1:
            raise Problem("The form must have one `file`, and only files under the name `files`.")
        given = [  # A browser sends each line break as two characters.
            (name, value.replace("\r\n", "\n") if isinstance(value, str) else value)
            for name, value in form.multi_items()
            if value and name != "files"
        ]
        fields: dict[str, Any] = dict(given)
        fields |= {n: [value for key, value in given if key == n] for n in REPEATED if n in fields}
        fields["file"] = PureWindowsPath(file.filename or "").name[-200:] or "upload"

        def parse() -> Upload:
            try:
                to_json(fields)  # A form may name a charset that decodes to half a character.
            except (PydanticSerializationError, UnicodeError):
                raise Problem(
                    "The form's text is not Unicode. Send it as UTF-8.", "malformed"
                ) from None
            return validated(Upload, fields)

        await check_fields(request, fields)
        checked = await asyncio.to_thread(parse)
        yield checked, await asyncio.to_thread(_kept, file, checked.file, parts, scratch)


def validated(kind: type[Body], fields: Any) -> Body:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise BadFields(error.errors(include_url=False, include_input=False)) from None


@asynccontextmanager
async def documents_sent(request: Request, kind: type[Body]) -> AsyncGenerator[tuple[Body, Given]]:
    """The form's fields, and each `file` by its name. Hidden ones are left out."""
    async with request.form(max_files=MOST_FILES) as form, scratch_folder() as scratch:
        sent = [each for each in form.getlist("file") if isinstance(each, UploadFile)]
        if not sent or len(sent) < len(form.getlist("file")):
            raise Problem("file: the form must have files, or one zip, under this name.")
        given = validated(kind, {name: value for name, value in form.items() if name != "file"})
        await asyncio.to_thread(_save_all, sent, scratch)
        names = await asyncio.to_thread(files_below, scratch)
        unread = {_name_of(each) for each in sent if each.content_type == NO_FILE}
        yield given, {name: None if name in unread else scratch / name for name in names}


def _kept(file: UploadFile, name: str, files: Sequence[UploadFile], scratch: Path) -> Sent:
    is_zipped = len(files) == 1 and is_zip(files[0].filename or "")
    zipped = (files[0].filename or "")[-200:] if is_zipped else ""
    sent = Sent(scratch=scratch, name=name, zipped_files=zipped, has_files=bool(files))
    save(file.file, scratch, sent.file.name)
    if is_zipped:
        save(files[0].file, scratch, sent.zip_of_files.name)
    else:
        _save_all(files, sent.files)
    return sent


def _save_all(files: Sequence[UploadFile], folder: Path) -> None:
    for each in files:
        save(each.file, folder, _name_of(each))


def _name_of(file: UploadFile) -> str:
    """A form escapes a quotation mark and a line break in it, and nothing else."""
    return (file.filename or "").replace("%22", '"').replace("%0D", "\r").replace("%0A", "\n")
