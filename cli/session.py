"""What every command does around its work: it reaches the store, and ends with an exit code."""

import asyncio
import os
import shlex
import sys
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from ..agent.tools.lifeline import forgiving
from ..core.errors import Busy, NotWritten, Problem, Refusal
from ..local.awake_loop import AwakeLoop
from ..local.session import Session, open_session
from ..store.ids import is_id
from .options import Place
from .terminal import Exit, tell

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


@asynccontextmanager
async def session(
    place: Place, *, starts_work: bool = False, is_daemon: bool = False
) -> AsyncGenerator[Session]:
    async with open_session(
        place.redis, place.home, tell, starts_work=starts_work, is_daemon=is_daemon
    ) as here:
        try:
            yield here
        except Busy as error:
            watch = command(here, f"status {error.batch_id}")
            raise Refusal(f"{error} Stop it first, or watch it: {watch}") from None
        except NotWritten as error:
            rescue = command(here, f"results {error.batch_id} -o FILE")
            raise Refusal(f"{error}\nThe answers are safe: {rescue}") from None


def command(here: Session, words: str) -> str:
    """What to type, for the same store."""
    if here.is_fleet and "ASKQ_REDIS" not in os.environ:
        words += f" --redis {'URL' if '@' in here.url else shlex.quote(here.url)}"
    elif here.home != Place().home and "ASKQ_HOME" not in os.environ:
        words += f" --home {shlex.quote(str(here.home))}"
    return f"askq {words}"
