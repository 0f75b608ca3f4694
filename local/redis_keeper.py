"""The process that runs a home's own Redis for as long as any command holds `users.lock`.

It imports nothing of askq's, so that it starts in a moment.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading

SETTINGS = {
    "port": "0",
    "unixsocketperm": "700",
    "tcp-backlog": "128",
    "appendonly": "yes",
    "appendfsync": "everysec",
    "aof-use-rdb-preamble": "no",  # Plain commands, which any later or earlier Redis can load.
    "aof-load-truncated": "no",  # It would say so only in its log: see embedded_redis.py.
    "save": "",
    "hz": "50",  # It notices SIGTERM on a tick, and the last command waits for that.
    "maxmemory-policy": "noeviction",
}


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGTERM)  # PR_SET_PDEATHSIG


def _stop_when_unused(redis: subprocess.Popen[bytes], users: int) -> None:
    fcntl.flock(users, fcntl.LOCK_EX)  # Held to the end, so a new command waits for a new Redis.
    redis.terminate()


def keep(server: str, socket: str, keeper_lock: int) -> None:
    options = [word for name, value in SETTINGS.items() for word in (f"--{name}", value)]
    # Redis holds the keeper's lock too, so that no second one ever opens the same files.
    redis = subprocess.Popen(
        [server, "--unixsocket", socket, *options],
        pass_fds=[keeper_lock],
        restore_signals=False,  # Or a limit on a file's size would kill it in mid-write.
        preexec_fn=_end_with_parent,
    )
    users = os.open("users.lock", os.O_RDONLY)
    threading.Thread(target=_stop_when_unused, args=[redis, users], daemon=True).start()
    redis.wait()


if __name__ == "__main__":
    keep(sys.argv[1], sys.argv[2], int(sys.argv[3]))
