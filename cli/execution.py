"""Runs a command's coroutine, and turns whatever it refuses into a message and an exit code."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ..agent.tools.lifeline import forgiving
from ..core.errors import Problem
from ..local.awake_loop import AwakeLoop
from ..store.ids import is_id
from .exit_codes import Exit
from .options import Place
from .session import session
from .terminal import tell

T = TypeVar("T")


def execute(command: Coroutine[Any, Any, Exit | None]) -> int:
    code = None
    sys.stderr = forgiving(sys.stderr)
    if sys.stdout.isatty():
        sys.stdout = forgiving(sys.stdout)
    try:
        with asyncio.Runner(loop_factory=AwakeLoop) as runner:
            code = runner.run(command)
        sys.stdout.flush()
    except* BrokenPipeError:  # As with `askq results … | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except* (Problem, OSError) as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]  # pyright: ignore[reportUnknownVariableType]
        tell(f"askq: {error}")
        code = Exit.REFUSED
    except* KeyboardInterrupt:
        code = Exit.INTERRUPTED
    return code or Exit.OK


async def with_ids(command: Callable[..., Coroutine[Any, Any, T]], given: dict[str, Any]) -> T:
    """Runs it with each batch's id in the place of its name."""
    if named := [
        key for key in ("id", "batch", "other", "run") if given.get(key) and not is_id(given[key])
    ]:
        async with session(Place(given["redis"], given["home"])) as here:
            given |= {key: await here.store.batches.resolve(given[key]) for key in named}
    return await command(**given)
