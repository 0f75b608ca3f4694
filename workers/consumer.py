"""Celery's worker, in a thread: it delivers runs, reports to Flower, and takes Flower's orders."""

# pyright: reportMissingTypeStubs=false

import asyncio
import json
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

from celery.exceptions import WorkerShutdown
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.entity import Exchange, Queue
from kombu.transport import redis

from ..store.connection.link import RECONNECT_S, explained, is_forbidden
from ..store.errors import StoreError
from ..store.membership import Membership
from .attempts import Outcome
from .celery_app import TASK, celery_app, message_for
from .feeding import GREATEST_DEPTH
from .pool import AsyncioPool

_Channel: Any = redis.Channel


class DrainingChannel(_Channel):
    """kombu's channel to Redis, which takes all of a queue's messages when it is woken for one.

    A round trip for each message would cost nearly as much as all else that Celery does.
    """

    def _brpop_read(self, **options: Any) -> None:
        read: Any = _Channel._brpop_read
        read(self, **options)
        with self.conn_or_acquire() as client:
            for queue in self.active_queues:
                for message in client.rpop(queue, GREATEST_DEPTH) or ():
                    self.connection._deliver(json.loads(message), queue)


class PromptConsumer(Consumer):
    refusal: StoreError | None = None

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        """Celery would try a forbidden command for ever, and any other in a tight loop."""
        if is_forbidden(exc):
            self.refusal = explained(exc)
            raise WorkerShutdown(1)
        super().on_connection_error_after_connected(exc)  # pyright: ignore[reportUnknownMemberType]
        time.sleep(2 * RECONNECT_S)

    def ensure_connected(self, conn: Any) -> Any:
        """Celery would back off to half a minute, and leave every slot empty meanwhile."""
        conn.transport.Channel = DrainingChannel
        return conn.ensure_connection(
            callback=state.maybe_shutdown, interval_start=RECONNECT_S, interval_step=0
        )

    def on_send_event_buffered(self) -> None:
        """The pool's timer sends events, many at a time."""


class CeleryThread:
    def __init__(
        self,
        redis_url: str,
        member: Membership,
        attempt: Callable[[str], Coroutine[Any, Any, Outcome]],
        cancel: Callable[[str], Coroutine[Any, Any, None]],
    ) -> None:
        self.message = message_for(member.queue)
        self.ready = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        app = celery_app(redis_url)
        # On the nameless exchange, a queue leaves no binding behind in Redis.
        app.conf.task_queues = [Queue(member.queue, Exchange(""), member.queue, no_declare=True)]
        app.conf.task_default_queue = member.queue
        # Celery needs a task of that name. It is the pool that calls `attempt`: see pool.py.
        app.task(name=TASK, lazy=False, shared=False)(attempt)
        self._controller = app.WorkController(
            hostname=member.worker.name,
            concurrency=member.worker.concurrency,
            pool_cls=AsyncioPool,
            consumer_cls=PromptConsumer,
            without_mingle=True,
            without_gossip=True,
            ready_callback=self._on_ready,
        )
        pool: AsyncioPool = self._controller.pool
        pool.loop, pool.attempt, pool.cancel = self._loop, attempt, cancel
        pool.flush_events = self._controller.consumer._flush_events
        self._exited = asyncio.Event()

    def start(self, on_exit: Callable[[], None]) -> None:
        def run() -> None:
            try:
                self._controller.start()
            finally:
                for tell in (on_exit, self._exited.set):
                    self._loop.call_soon_threadsafe(tell)

        threading.Thread(target=run, name="celery", daemon=True).start()

    async def stop(self) -> None:
        def finish() -> None:
            self._controller.pool.report()
            state.should_stop = 0

        if refusal := self._controller.consumer.refusal:
            raise refusal
        if self.ready.is_set():
            self._controller.hub.call_soon(finish)
            await asyncio.wait([asyncio.ensure_future(self._exited.wait())], timeout=2)

    def _on_ready(self, _consumer: object) -> None:
        self._loop.call_soon_threadsafe(self.ready.set)
