"""The client for ordinary code: the asynchronous one, on an event loop in a thread of its own."""

# pyright: reportPrivateUsage=false

import asyncio
import threading
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack, overload

from ...jobs.preview import Preview
from ...store.records import Batch
from .asynchronous import AnyPath, AsyncClient, Subject
from .options import FileOptions, RedoOptions
from .settings import Limits

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **options: P.kwargs) -> T:
        return self._run(method(self._client, *args, **options))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T]],
) -> Callable[Concatenate["Client", P], Generator[T]]:
    @wraps(method)
    def iterate(self: "Client", /, *args: P.args, **options: P.kwargs) -> Generator[T]:
        items = method(self._client, *args, **options)

        async def take() -> T | None:
            return await anext(items, None)

        while (item := self._run(take())) is not None:
            yield item

    return iterate


class Client:
    """Threads may share it, and it works in a notebook. See AsyncClient for each method."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience_s: float = 60
    ) -> None:
        self._client = AsyncClient(url, token, patience_s=patience_s)
        self._loop = loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_serve, args=(loop, self._client), daemon=True)
        self._thread.start()
        self._stop = weakref.finalize(self, loop.call_soon_threadsafe, loop.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop()
        self._thread.join()

    submit = _blocking(AsyncClient.submit)
    submit_batch = _blocking(AsyncClient.submit_batch)
    get_run = _blocking(AsyncClient.get_run)
    get_batch = _blocking(AsyncClient.get_batch)
    results = _iterating(AsyncClient.results)
    batches = _iterating(AsyncClient.batches)
    runs = _iterating(AsyncClient.runs)
    steps = _iterating(AsyncClient.steps)
    export = _blocking(AsyncClient.export)
    table = _blocking(AsyncClient.table)
    score = _blocking(AsyncClient.score)
    get_score = _blocking(AsyncClient.get_score)
    compare = _blocking(AsyncClient.compare)
    audit = _blocking(AsyncClient.audit)
    get_audit = _blocking(AsyncClient.get_audit)
    drawn = _iterating(AsyncClient.drawn)
    mark = _blocking(AsyncClient.mark)
    export_sample = _blocking(AsyncClient.export_sample)
    read_marks = _blocking(AsyncClient.read_marks)
    forecast = _blocking(AsyncClient.forecast)
    change = _blocking(AsyncClient.change)
    pause = _blocking(AsyncClient.pause)
    resume = _blocking(AsyncClient.resume)
    sample = _blocking(AsyncClient.sample)
    prune = _blocking(AsyncClient.prune)
    edit = _blocking(AsyncClient.edit)
    approvals = _iterating(AsyncClient.approvals)
    approve = _blocking(AsyncClient.approve)
    deny = _blocking(AsyncClient.deny)
    delete = _blocking(AsyncClient.delete)
    share = _blocking(AsyncClient.share)
    unshare = _blocking(AsyncClient.unshare)
    upload_documents = _blocking(AsyncClient.upload_documents)
    list_documents = _blocking(AsyncClient.list_documents)
    get_documents = _blocking(AsyncClient.get_documents)
    passages = _iterating(AsyncClient.passages)
    remove_document = _blocking(AsyncClient.remove_document)
    delete_documents = _blocking(AsyncClient.delete_documents)
    share_documents = _blocking(AsyncClient.share_documents)
    unshare_documents = _blocking(AsyncClient.unshare_documents)
    list_agents = _blocking(AsyncClient.list_agents)
    own_key = _blocking(AsyncClient.own_key)
    list_keys = _blocking(AsyncClient.list_keys)
    add_key = _blocking(AsyncClient.add_key)
    set_budget = _blocking(AsyncClient.set_budget)
    set_room = _blocking(AsyncClient.set_room)
    revoke_key = _blocking(AsyncClient.revoke_key)
    renew_key = _blocking(AsyncClient.renew_key)

    @overload
    def submit_file(
        self, path: AnyPath, *, dry_run: Literal[False] = False, **options: Unpack[FileOptions]
    ) -> Batch: ...
    @overload
    def submit_file(
        self, path: AnyPath, *, dry_run: Literal[True], **options: Unpack[FileOptions]
    ) -> Preview: ...
    def submit_file(
        self, path: AnyPath, *, dry_run: bool = False, **options: Unpack[FileOptions]
    ) -> Batch | Preview:
        return self._run(self._client.submit_file(path, dry_run=dry_run, **options))

    def redo(self, subject: Subject | str, **options: Unpack[RedoOptions]) -> Subject:
        return self._run(self._client.redo(subject, **options))

    def wait(self, subject: Subject | str, timeout_s: float | None = None) -> Subject:
        return self._run(self._client.wait(subject, timeout_s))

    def cancel(self, subject: Subject | str) -> Subject:
        return self._run(self._client.cancel(subject))

    def retry(
        self, subject: Subject | str, *, reason: str | None = None, **limits: Unpack[Limits]
    ) -> Subject:
        return self._run(self._client.retry(subject, reason=reason, **limits))

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if not self._thread.is_alive():
            coroutine.close()
            raise RuntimeError("This Client was closed, or made before a fork. Make another.")
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.


def _serve(loop: asyncio.AbstractEventLoop, client: AsyncClient) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        loop.run_forever()
        runner.run(client.close())
