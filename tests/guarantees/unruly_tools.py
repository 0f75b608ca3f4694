"""A worker's --tools file, in which each tool misbehaves in a way of its own."""

import ctypes
import os
import time
from pathlib import Path

from askq.agent import tool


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
