"""kombu's channel to Redis, which takes all of a queue's messages when it is woken for one."""

# pyright: reportMissingTypeStubs=false

import json
from typing import Any

from kombu.transport import redis

from .feeding import GREATEST_DEPTH

_Channel: Any = redis.Channel


class DrainingChannel(_Channel):
    """A round trip for each message would cost nearly as much as all else that Celery does."""

    def _brpop_read(self, **options: Any) -> None:
        read: Any = _Channel._brpop_read
        read(self, **options)
        with self.conn_or_acquire() as client:
            for queue in self.active_queues:
                for message in client.rpop(queue, GREATEST_DEPTH) or ():
                    self.connection._deliver(json.loads(message), queue)
