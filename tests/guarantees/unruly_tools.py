"""A worker's --tools file, in which each tool misbehaves in a way of its own."""

import ctypes
import os
import sqlite3
import time
from pathlib import Path

from askq.agent import tool

db = sqlite3.connect(":memory:")


def query() -> int:
    """Use a connection that was opened in another thread."""
    return db.execute("select 42").fetchone()[0]


async def block() -> str:
    """Hold the event loop until a mark is taken away."""
    Path("blocking").touch()
    while Path("blocking").exists():
        time.sleep(0.02)
    return "done"


def hang() -> str:
    """Never return."""
    time.sleep(600)


def hold_the_gil() -> str:
    """Stop every thread of the process."""
    ctypes.PyDLL(None).sleep(600)


def exit_process() -> str:
    """End the process."""
    os._exit(1)


@tool(isolate=True)
def isolated_exit() -> str:
    """End the process, which is not the worker."""
    os._exit(1)


@tool(once=True)
def send_mail() -> str:
    """Leave a mark, and never return."""
    with Path("sent").open("a") as sent:
        sent.write("x")
    time.sleep(600)
