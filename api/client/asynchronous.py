"""The client for asyncio. blocking.py offers the same to other code."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import AsyncGenerator, Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, TypeVar, Unpack, cast, overload
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, ConfigDict, ValidationError

from ...agent.steps import BaseStep, Step, load_step
from ...core.caller import OPERATOR, IssuedKey, Key, Share
from ...core.document_sets import DocumentSet, SetPassage, SetWithFiles
from ...core.errors import Refusal
from ...core.file_options import REPEATED
from ...core.own_prices import as_texts, read_prices
from ...core.words import CLIENT, worded
from ...jobs.audit.records import Audit, DrawnRun, Taken
from ...jobs.forecast import Forecast
from ...jobs.preview import Preview
from ...jobs.scores.records import Comparison, Report
from ...sheets import check_name, format_of, replacing
from ...sheets.output import report_beside
from ...sheets.review.marked import save_marked
from ...store.records import AgentInfo, Approval, Batch, Page, Run, RunStatus
from .connection import AskqError, Connection, Paused
from .options import BatchOptions, FileOptions, RedoOptions, RunOptions, Scoring
from .row_files import documents_in, frame_in, parts_for, save_frame
from .settings import Limits

Subject = TypeVar("Subject", Run, Batch)
Item = TypeVar("Item")
AnyPath = str | os.PathLike[str]

PAGE_ITEMS = 500
LOOK_AGAIN_S = 5
"""How long a run is waited for before the client looks whether its batch has paused."""


class NewerStep(BaseStep):
    """A newer service's, which this client has no class for. Its fields are attributes."""

    model_config = ConfigDict(extra="allow")

    kind: str


def read_step(text: str) -> Step | NewerStep:
    try:
        return load_step(text)
    except ValidationError:
        return NewerStep.model_validate_json(text)


class AsyncClient:
    """While the service is away, each call keeps trying for `patience_s`."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience_s: float = 60
    ) -> None:
        self._connection = Connection(url, token, patience_s)
        self._call = self._connection.call

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.http.aclose()

    async def submit(self, question: str, **options: Unpack[RunOptions]) -> Run:
        fields, headers = _submission(options)
        body = fields | {"question": question}
        return Run.model_validate(await self._call("POST", "runs", json=body, headers=headers))

    async def submit_batch(self, questions: Any, **options: Unpack[BatchOptions]) -> Batch:
        """A list of questions, or a pandas or polars frame, which is read as a file is."""
        if isinstance(questions, str):  # Each of its letters would be asked, and paid for.
            raise TypeError("Give a list of questions. For one use submit, for a file submit_file.")
        if hasattr(questions, "columns"):
            with TemporaryDirectory() as folder:
                path = save_frame(questions, Path(folder))
                return await self.submit_file(path, **cast(FileOptions, options))
        fields, headers = _submission(options)
        body = fields | {"questions": list(questions)}
        return Batch.model_validate(await self._call("POST", "batches", json=body, headers=headers))

    @overload
    async def submit_file(
        self, path: AnyPath, *, dry_run: Literal[False] = False, **options: Unpack[FileOptions]
    ) -> Batch: ...
    @overload
    async def submit_file(
        self, path: AnyPath, *, dry_run: Literal[True], **options: Unpack[FileOptions]
    ) -> Preview: ...
    async def submit_file(
        self, path: AnyPath, *, dry_run: bool = False, **options: Unpack[FileOptions]
    ) -> Batch | Preview:
        """A file of questions, or a folder of documents. With `dry_run`, what would be asked."""
        root = options.pop("attach_root", None)
        fields, headers = _submission({**options, "dry_run": dry_run or None})
        if "job" in fields:
            fields["job"] = await asyncio.to_thread(Path(fields["job"]).read_text, "utf-8")
        if hasattr(fields.get("ask"), "items"):
            fields["ask"] = [f"{name}={text}" for name, text in fields["ask"].items()]
        given = {**fields}
        repeated = {name: fields.pop(name) for name in REPEATED if name in fields}
        if "price" in repeated:
            repeated["price"] = as_texts(read_prices(repeated["price"]))
        form: dict[str, Any] = {
            k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()
        }
        form |= {k: v if isinstance(v, str | int) else [*v] for k, v in repeated.items()}
        with ExitStack() as held:
            files = await asyncio.to_thread(parts_for, Path(path), root, given, held)
            found = await self._call("POST", "batches", data=form, files=files, headers=headers)
        return (Preview if dry_run else Batch).model_validate(found)

    async def get_run(self, id: Run | str) -> Run:
        return Run.model_validate(await self._call("GET", f"runs/{_id(id)}"))

    async def get_batch(self, id: Batch | str) -> Batch:
        return Batch.model_validate(await self._call("GET", f"batches/{_id(id)}"))

    async def wait(self, subject: Subject | str, timeout_s: float | None = None) -> Subject:
        """The run or batch, once it has ended. Raises Paused, or TimeoutError."""
        async with asyncio.timeout(timeout_s):
            while True:
                found = await self._call("GET", _path(subject), params={"wait": LOOK_AGAIN_S})
                if (now := _record(subject, found)).ended:
                    return now
                await self._refuse_if_paused(subject)

    async def results(self, batch: Batch | str) -> AsyncGenerator[Run]:
        """Each run as it ends, until the batch does. Raises Paused."""
        cursor, cancelled = "0", set[str]()
        while cursor:
            query = {"cursor": cursor, "wait": LOOK_AGAIN_S, "limit": PAGE_ITEMS}
            found = await self._call("GET", f"{_path(batch)}/ended", params=query)
            page = Page[Run].model_validate(found)
            for run in page.items:
                cancelled |= {run.id} if run.status == "cancelled" else set()
                yield run
            if page.next == cursor:
                await self._refuse_if_paused(batch)
            cursor = page.next
        async for run in self.runs(batch, status="cancelled"):
            if run.id not in cancelled:
                yield run

    def batches(self) -> AsyncGenerator[Batch]:
        """The newest first."""
        return self._all(Page[Batch], "batches")

    def runs(
        self,
        batch: Batch | str,
        *,
        status: RunStatus | None = None,
        reason: str | None = None,
        show: Literal["all", "unsuccessful", "wrong", "needs_review", "sample"] = "all",
        search: str = "",
        column: str | None = None,
    ) -> AsyncGenerator[Run]:
        """The runs as they stand, in input order."""
        path = f"{_path(batch)}/{'rows' if search or column or show != 'all' else 'runs'}"
        query = {"status": status or "", "reason": reason or "", "show": show, "search": search}
        return self._all(Page[Run], path, **query, **_of_column(column))

    async def steps(self, run: Run | str) -> AsyncGenerator[Step | NewerStep]:
        """Each step as it is taken, from the first until the run ends. Raises Paused."""
        last_id, timeout = "", httpx2.Timeout(LOOK_AGAIN_S, pool=None)
        while True:
            path, headers = f"{_path(run)}/events", {"Last-Event-ID": last_id}
            stream = self._connection.stream(
                "GET", path, whole=False, headers=headers, timeout=timeout
            )
            with suppress(httpx2.TransportError):
                async with stream as response:
                    async for event in httpx2.EventSource(response, max_event_size=None):
                        if event.event == "end":
                            return
                        last_id = event.id
                        yield read_step(event.data)
            await self._refuse_if_paused(run)

    async def export(self, batch: Batch | str, path: AnyPath) -> None:
        """Write the rows and their answers so far, in the format of the path's extension.

        The report on a filled workbook goes beside it, as NAME.report.xlsx.
        """
        with _as_error():
            query = {"format": format_of(os.fspath(path))}
            if await self._download(f"{_path(batch)}/results", query, Path(path)):
                await self._download(f"{_path(batch)}/report", {}, report_beside(Path(path)))

    async def _download(self, route: str, query: Mapping[str, str], path: Path) -> bool:
        """Returns whether a report belongs beside it."""
        try:
            with replacing(path) as file:
                async with self._connection.stream(
                    "GET", route, whole=False, params=query
                ) as response:
                    check_name(path, "macroEnabled" in response.headers.get("content-type", ""))
                    async for piece in response.aiter_bytes():
                        file.write(piece)
        except httpx2.TransportError as error:
            raise AskqError(f"The download broke off, and {path} is as it was. {error}") from None
        return "describedby" in response.links

    async def table(self, batch: Batch | str, library: str | None = None) -> Any:
        """The rows and their answers so far, as a frame of "pandas" or "polars".

        By default, of the first of those that is installed.
        """
        with TemporaryDirectory() as folder:
            await self.export(batch, path := Path(folder, "rows.jsonl"))
            return frame_in(path, library)

    async def score(self, batch: Batch | str, **scoring: Unpack[Scoring]) -> Report:
        """Score again, and ask no question again. With a judge, it waits. Raises Paused."""
        found = await self._call("POST", f"{_path(batch)}/score", json=scoring)
        if scoring.get("judge"):
            return await self.get_score(await self.wait(batch), column=scoring.get("column"))
        return Report.model_validate(found)

    async def get_score(self, batch: Batch | str, *, column: str | None = None) -> Report:
        found = await self._call("GET", f"{_path(batch)}/score", params=_of_column(column))
        return Report.model_validate(found)

    async def compare(
        self, a: Batch | str, b: Batch | str, *, column: str | None = None
    ) -> Comparison:
        path = f"{_path(a)}/compare/{_id(b)}"
        return Comparison.model_validate(await self._call("GET", path, params=_of_column(column)))

    async def audit(
        self, batch: Batch | str, *, size: int | None = None, column: str | None = None
    ) -> list[Audit]:
        """Draw a sample of a job's `column` or of each, unless one stands. Returns the figures."""
        body = {"size": size, "column": column}
        found = await self._call("POST", f"{_path(batch)}/audit", json=body)
        return Page[Audit].model_validate(found).items

    async def get_audit(self, batch: Batch | str, *, column: str | None = None) -> list[Audit]:
        """The figure for each column that has had a sample. It draws none."""
        found = await self._call("GET", f"{_path(batch)}/audit", params=_of_column(column))
        return Page[Audit].model_validate(found).items

    def drawn(self, batch: Batch | str, *, column: str | None = None) -> AsyncGenerator[DrawnRun]:
        """The runs of the sample, with their marks so far."""
        return self._all(Page[DrawnRun], f"{_path(batch)}/audit/rows", **_of_column(column))

    async def mark(
        self, run: DrawnRun, right: bool, correction: str | Mapping[str, Any] | None = None
    ) -> None:
        """A correction is an edit, and counts as wrong."""
        given = correction if correction is None or isinstance(correction, str) else {**correction}
        mark = {"run_id": run.id, "sample": run.sample, "right": right, "correction": given}
        await self._call("POST", f"batches/{run.batch_id}/audit/marks", json={"marks": [mark]})

    async def export_sample(
        self, batch: Batch | str, path: AnyPath, *, column: str | None = None
    ) -> None:
        """Write it with a column `right`. Marks that the file had are kept in NAME.kept.csv."""
        with _as_error():
            query = {"format": format_of(os.fspath(path)), **_of_column(column)}
            route = f"{_path(batch)}/audit/file"
            async with self._connection.stream("GET", route, params=query) as response:
                await asyncio.to_thread(save_marked, Path(path), response.content)

    async def read_marks(
        self, batch: Batch | str, path: AnyPath, *, encoding: str = "utf-8"
    ) -> Taken:
        """Take the marks and corrections in such a file."""
        with _as_error():
            query = {"format": format_of(os.fspath(path)), "encoding": encoding}
        route = f"{_path(batch)}/audit/file"
        content = await asyncio.to_thread(Path(path).read_bytes)
        return Taken.model_validate(await self._call("PUT", route, params=query, content=content))

    async def forecast(self, batch: Batch | str) -> Forecast:
        """What all rows would cost and take. It waits for the `sample`. Raises Paused."""
        try:
            await self.wait(batch)
        except Paused as pause:
            if pause.batch.counts["queued"] > pause.batch.held:
                raise
        return Forecast.model_validate(await self._call("GET", f"{_path(batch)}/forecast"))

    async def change(self, batch: Batch | str, **limits: Unpack[Limits]) -> Batch:
        """Give it new limits, and leave it running or paused as it is."""
        return Batch.model_validate(await self._call("PATCH", _path(batch), json=limits))

    async def pause(self, batch: Batch | str) -> Batch:
        return await self._steer(batch, "pause")

    async def resume(self, batch: Batch | str, **limits: Unpack[Limits]) -> Batch:
        return await self._steer(batch, "resume", json=limits)

    async def sample(
        self, batch: Batch | str, size: int | None = None, **limits: Unpack[Limits]
    ) -> Batch:
        """Like `resume`, but only so many rows go on. By default, those of its last sample."""
        return await self._steer(batch, "sample", json={**limits, "sample": size})

    async def cancel(self, subject: Subject | str) -> Subject:
        return await self._steer(subject, "cancel")

    async def retry(
        self, subject: Subject | str, *, reason: str | None = None, **limits: Unpack[Limits]
    ) -> Subject:
        """Continue what did not succeed from its last step."""
        # Sent twice, it would pay again for the runs that had failed again meanwhile.
        body = {**limits, "reason": reason}
        return await self._steer(subject, "retry", json=body, repeatable=False)

    async def prune(self, batch: Batch | str) -> int:
        """Drop the logs of succeeded runs, and keep their answers. Returns how many that was."""
        return (await self._call("POST", f"{_path(batch)}/prune"))["runs"]

    async def edit(
        self, run: Run | str, answer: str | Mapping[str, Any], *, version: str | None = None
    ) -> Run:
        """Put a person's answer in the place of the model's. A mapping changes typed fields.

        It is a conflict if another key has edited the Run since it was read. With its `version`,
        so is any newer answer or edit.
        """
        seen = run.version if version is None and isinstance(run, Run) else version
        body: dict[str, Any] = {"answer": answer if isinstance(answer, str) else dict(answer)}
        body |= {"version": seen} if seen else {}
        try:
            return Run.model_validate(await self._call("PUT", f"{_path(run)}/answer", json=body))
        except AskqError as error:
            if error.code != "conflict" or seen == version:
                raise
            now = await self.get_run(run)
            if now.version == seen or (now.edited_by and not await self._is_callers(now.edited_by)):
                raise
        return await self.edit(now, answer)

    async def redo(self, subject: Subject | str, **options: Unpack[RedoOptions]) -> Subject:
        """Ask a run, or a batch's `rows` or `column`, again from the start, and drop its edits."""
        return await self._steer(subject, "redo", json=options, repeatable=False)

    async def delete(self, batch: Batch | str) -> None:
        try:
            await self._call("DELETE", _path(batch))
        except AskqError as error:
            if error.status != 404:
                raise

    def approvals(self, subject: Run | Batch | str | None = None) -> AsyncGenerator[Approval]:
        """The tool calls that wait for a decision: of a run, of a batch, or all."""
        return self._all(Page[Approval], "approvals", of=getattr(subject, "id", subject) or "")

    async def approve(self, subject: Approval | Run | str) -> Run:
        """A run stands for the first call that it asked about, and for no later one."""
        return await self._decide(subject, "approve")

    async def deny(self, subject: Approval | Run | str, note: str = "") -> Run:
        """The call is not made, and the model reads the note."""
        return await self._decide(subject, "deny", note=note)

    async def share(self, batch: Batch | str, name: str, may: Share = "review") -> Batch:
        """With the key of that name. To steer is also to approve, redo, pause and resume."""
        path = f"{_path(batch)}/shared/{_id(name)}"
        return Batch.model_validate(await self._call("PUT", path, json={"may": may}))

    async def unshare(self, batch: Batch | str, name: str) -> Batch:
        path = f"{_path(batch)}/shared/{_id(name)}"
        return Batch.model_validate(await self._call("DELETE", path))

    async def upload_documents(
        self, name: str, *paths: AnyPath, replace: bool = False
    ) -> SetWithFiles:
        """Files, folders or one zip, as a set. If there is one of that name they join it, each in
        the place of the file with its name. With `replace`, they are all that it then has."""
        with _as_error():
            files, folder = await asyncio.to_thread(documents_in, [*map(Path, paths)])
        form = {"name": name, "folder": folder, "replace": json.dumps(replace)}
        found = await self._call("POST", "documents", data=form, files=files)
        return SetWithFiles.model_validate(found)

    async def list_documents(self) -> list[DocumentSet]:
        return Page[DocumentSet].model_validate(await self._call("GET", "documents")).items

    async def get_documents(self, documents: DocumentSet | str) -> SetWithFiles:
        """With what was read, and what was skipped and why."""
        return SetWithFiles.model_validate(await self._call("GET", _of_set(documents)))

    def passages(self, documents: DocumentSet | str, file: str) -> AsyncGenerator[SetPassage]:
        """The text of one file, as a model is shown it."""
        return self._all(Page[SetPassage], f"{_of_set(documents)}/passages", file=file)

    async def remove_document(self, documents: DocumentSet | str, file: str) -> SetWithFiles:
        path = f"{_of_set(documents)}/files"
        return SetWithFiles.model_validate(await self._call("DELETE", path, params={"file": file}))

    async def delete_documents(self, documents: DocumentSet | str) -> None:
        """A batch that uses the set keeps its version."""
        await self._call("DELETE", _of_set(documents))

    async def share_documents(self, documents: DocumentSet | str, name: str) -> DocumentSet:
        path = f"{_of_set(documents)}/shared/{_id(name)}"
        return DocumentSet.model_validate(await self._call("PUT", path))

    async def unshare_documents(self, documents: DocumentSet | str, name: str) -> DocumentSet:
        path = f"{_of_set(documents)}/shared/{_id(name)}"
        return DocumentSet.model_validate(await self._call("DELETE", path))

    async def list_agents(self) -> list[AgentInfo]:
        """Those that living workers serve."""
        return Page[AgentInfo].model_validate(await self._call("GET", "agents")).items

    async def own_key(self) -> Key | None:
        """With its budget and spend. None for the operator."""
        key = (await self._call("GET", "service")).get("key")
        return key and Key.model_validate(key)

    async def list_keys(self) -> list[Key]:
        """This and the next five are the operator's."""
        return Page[Key].model_validate(await self._call("GET", "keys")).items

    async def add_key(self, name: str, *, budget_usd: float | None = None) -> IssuedKey:
        body = {"name": name, "budget_usd": budget_usd}
        return IssuedKey.model_validate(
            await self._call("POST", "keys", json=body, repeatable=False)
        )

    async def set_budget(self, name: str, budget_usd: float | None) -> Key:
        body = {"budget_usd": budget_usd}
        return Key.model_validate(await self._call("PATCH", f"keys/{_id(name)}", json=body))

    async def set_room(self, name: str, room_mb: float) -> Key:
        body = {"room_mb": room_mb}
        return Key.model_validate(await self._call("PATCH", f"keys/{_id(name)}", json=body))

    async def revoke_key(self, name: str) -> Key:
        return Key.model_validate(await self._call("POST", f"keys/{_id(name)}/revoke"))

    async def renew_key(self, name: str) -> IssuedKey:
        """A new token in the place of its last, even if it was revoked."""
        return IssuedKey.model_validate(await self._call("POST", f"keys/{_id(name)}/renew"))

    async def _decide(self, subject: Approval | Run | str, action: str, **more: str) -> Run:
        id, call = (
            (subject.run_id, subject.call) if isinstance(subject, Approval) else (_id(subject), "")
        )
        body, headers = _submission({"call": call, **more})
        found = await self._call("POST", f"runs/{id}/{action}", json=body, headers=headers)
        return Run.model_validate(found)

    async def _steer(self, subject: Subject | str, action: str, **request: Any) -> Subject:
        found = await self._call("POST", f"{_path(subject)}/{action}", **request)
        return _record(subject, found)

    async def _all(self, kind: type[Page[Item]], path: str, **query: Any) -> AsyncGenerator[Item]:
        cursor = ""
        while cursor is not None:
            params = query | {"cursor": cursor, "limit": PAGE_ITEMS}
            page = kind.model_validate(await self._call("GET", path, params=params))
            for item in page.items:
                yield item
            cursor = page.next

    async def _is_callers(self, name: str | None) -> bool:
        key = await self.own_key()
        return name == (key.name if key else OPERATOR)

    async def _refuse_if_paused(self, subject: Run | Batch | str) -> None:
        if isinstance(subject, str):
            subject = await (self.get_run if _is_run(subject) else self.get_batch)(subject)
        batch = await self.get_batch(subject.batch_id if isinstance(subject, Run) else subject.id)
        if batch.status == "paused":
            if not batch.counts["running"]:
                raise Paused(batch)
            await asyncio.sleep(0.2)  # Its last calls are landing.


@contextmanager
def _as_error() -> Generator[None]:
    try:
        yield
    except Refusal as error:
        raise AskqError(worded(error.message, CLIENT)) from None


def _of_column(name: str | None) -> dict[str, str]:
    return {"column": name} if name else {}


def _path(subject: Run | Batch | str) -> str:
    return f"{'runs' if _is_run(subject) else 'batches'}/{_id(subject)}"


def _of_set(documents: DocumentSet | str) -> str:
    return f"documents/{_id(documents) if isinstance(documents, str) else documents.id}"


def _id(subject: Run | Batch | str) -> str:
    return quote(subject, safe="") if isinstance(subject, str) else subject.id


def _is_run(subject: Run | Batch | str) -> bool:
    return bool(re.fullmatch(r"run_[0-9a-f]+_[0-9]+", _id(subject)))


def _record(subject: Subject | str, found: Any) -> Subject:
    return cast(Subject, (Run if _is_run(subject) else Batch).model_validate(found))


def _submission(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields, and the header that makes it safe to send them twice."""
    fields = {name: value for name, value in options.items() if value is not None}
    if isinstance(schema := fields.get("schema"), type) and issubclass(schema, BaseModel):
        fields["schema"] = schema.model_json_schema()
    return fields, {"Idempotency-Key": fields.pop("idempotency_key", secrets.token_hex(16))}
