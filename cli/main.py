"""The commands and their options. Each imports its work only when it runs, so --help is quick."""

import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from dotenv import load_dotenv

from ..actions.file_options import FileOptions
from .flags import argument, flag, with_groups
from .options import (
    Beside,
    Json,
    KeepDays,
    Limits,
    LogJson,
    Notify,
    Out,
    OwnModel,
    Place,
    Recipe,
    Scorer,
    Scoring,
    Work,
)
from .service_options import FlowerPort, Listening, Serving

app = typer.Typer(
    help="A file of questions in, a file of answers out.",
    epilog="Every option is also a variable, in the environment or .env: --max-cost is"
    " ASKQ_MAX_COST. The provider is set by OPENAI_API_KEY and OPENAI_BASE_URL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

File = Annotated[
    str, argument("CSV, xlsx, JSON, Parquet or text; - is stdin; or a folder.", "FILE")
]
Id = Annotated[str, argument("The id or name of a batch, or a run's id.", "ID")]
BatchId = Annotated[str, argument("The id or name of a batch.", "BATCH")]
RunId = Annotated[str, argument("The id of a run.", "RUN")]
Call = Annotated[str, flag("Which call, once the run has asked about more than one.", "ID")]


def command(define: Callable[..., Any]) -> None:
    """`define` returns the coroutine that does the work, whose result is the exit code."""
    gather = with_groups(define)

    def invoke(**given: Any) -> None:
        from .execution import execute, with_ids

        raise typer.Exit(execute(with_ids(gather, given)))

    vars(invoke).update(vars(gather))
    invoke.__annotations__ = gather.__annotations__
    app.command(define.__name__, help=define.__doc__)(invoke)


@command
def run(
    file: File,
    options: FileOptions,
    beside: Beside,
    recipe: Recipe,
    limits: Limits,
    work: Work,
    notify: Notify,
    place: Place,
    out: Out = None,
    sample: Annotated[
        int | None, flag("Answer only N rows, and project the cost of all.", "N", min=1, max=5000)
    ] = None,
    fresh: Annotated[bool, flag("Use no earlier answers.", None, "--fresh")] = False,
    scorer: Scorer = None,
    keep_days: KeepDays = None,
) -> Any:
    """Answer a file of questions. The same command again resumes."""
    from .commands.run import run

    return run(
        file,
        out,
        options,
        beside,
        recipe,
        limits,
        work,
        notify,
        place,
        keep_days,
        sample,
        fresh,
        scorer,
    )


@command
def ask(
    question: Annotated[str, argument("The question.", "QUESTION")],
    recipe: Recipe,
    limits: Limits,
    work: Work,
    place: Place,
    keep_days: KeepDays = None,
) -> Any:
    """Answer one question, and show its steps as they happen."""
    from .commands.ask import converse

    return converse(question, recipe, limits, work, place, keep_days)


@command
def chat(
    recipe: Recipe, limits: Limits, work: Work, place: Place, keep_days: KeepDays = None
) -> Any:
    """Have a conversation. Each question is sent with the last 20 turns."""
    from .commands.ask import converse

    return converse(None, recipe, limits, work, place, keep_days)


@command
def submit(
    file: File,
    options: FileOptions,
    beside: Beside,
    recipe: Recipe,
    limits: Limits,
    place: Place,
    keep_days: KeepDays = None,
    metadata: Annotated[str, flag("Your own data, for its records and events.", "JSON")] = "{}",
) -> Any:
    """Queue a file for the workers, and print the batch's id."""
    from .commands.submit import submit

    return submit(file, options, beside, recipe, limits, place, keep_days, metadata)


@command
def status(
    place: Place,
    id: Annotated[str | None, argument("A batch or a run. Default: the latest.", "[ID]")] = None,
    json: Json = False,
) -> Any:
    """Show how batches, or one batch or run, are doing."""
    from .commands.status import status

    return status(id, json, place)


@command
def logs(
    run: RunId,
    place: Place,
    follow: Annotated[bool, flag("Go on until the run ends.", None, "--follow", "-f")] = False,
    json: Json = False,
) -> Any:
    """Show every step of a run."""
    from .commands.status import logs

    return logs(run, follow, json, place)


@command
def results(batch: BatchId, place: Place, out: Out = None, json: Json = False) -> Any:
    """Write a batch's rows and answers, as they stand, to OUT or standard output."""
    from .commands.status import results

    return results(batch, out, json, place)


@command
def score(
    batch: BatchId, scoring: Scoring, place: Place, scorer: Scorer = None, json: Json = False
) -> Any:
    """Score a batch's answers again, and ask no question again."""
    from .commands.scores import score

    return score(batch, scoring, scorer, json, place)


@command
def compare(
    batch: Annotated[str, argument("The id or name of a batch.", "A")],
    other: Annotated[str, argument("That of another.", "B")],
    place: Place,
    json: Json = False,
) -> Any:
    """Show two batches side by side, and the rows in which they differ."""
    from .commands.scores import compare

    return compare(batch, other, json, place)


@command
def pause(batch: BatchId, place: Place) -> Any:
    """Start no more calls. Those in flight land, and are kept."""
    from .commands.steering import pause

    return pause(batch, place)


@command
def resume(batch: BatchId, limits: Limits, work: Work, notify: Notify, place: Place) -> Any:
    """Go on with a paused batch, with new limits if given."""
    from .commands.steering import go_on

    return go_on(batch, None, limits, work, notify, place)


@command
def retry(
    id: Id,
    limits: Limits,
    work: Work,
    notify: Notify,
    place: Place,
    reason: Annotated[list[str] | None, flag("Only runs with this reason.", "REASON")] = None,
) -> Any:
    """Continue runs that did not succeed from their last step, with new limits if given."""
    from .commands.steering import go_on

    return go_on(id, reason or [], limits, work, notify, place)


@command
def edit(
    run: Annotated[str, argument("The id of a run.", "RUN")],
    text: Annotated[str, argument("The answer. For typed fields, a JSON object.", "TEXT")],
    place: Place,
) -> Any:
    """Put your own answer in the place of the model's."""
    from .commands.review import edit

    return edit(run, text, place)


@command
def redo(
    id: Id,
    limits: Limits,
    work: Work,
    notify: Notify,
    place: Place,
    rows: Annotated[str | None, flag("A batch's rows, as in 3,7-9.", "RANGES")] = None,
    sheet: Annotated[list[str] | None, flag("The sheet that has those rows.", "NAME")] = None,
    note: Annotated[str, flag("What to tell the model about its last answer.", "TEXT")] = "",
) -> Any:
    """Ask rows again from the start, and drop your edits of them."""
    from .commands.review import redo

    return redo(id, rows, sheet or [], note, limits, work, notify, place)


@command
def approvals(
    place: Place,
    batch: Annotated[str | None, argument("Only this batch's.", "[BATCH]")] = None,
    json: Json = False,
) -> Any:
    """List the tool calls that wait for a person's decision."""
    from .commands.approvals import list_waiting

    return list_waiting(batch, json, place)


@command
def approve(run: RunId, notify: Notify, place: Place, call: Call = "") -> Any:
    """Let a run make the call that it waits with."""
    from .commands.approvals import decide

    return decide(run, "approved", call, "", notify, place)


@command
def deny(
    run: RunId,
    notify: Notify,
    place: Place,
    call: Call = "",
    note: Annotated[str, flag("What the model is told.", "TEXT")] = "",
) -> Any:
    """Refuse a run the call that it waits with. The run goes on without it."""
    from .commands.approvals import decide

    return decide(run, "denied", call, note, notify, place)


@command
def cancel(id: Id, place: Place) -> Any:
    """End a run, or a batch's unfinished runs. Calls in flight land, and are kept."""
    from .commands.steering import cancel

    return cancel(id, place)


@command
def prune(batch: BatchId, place: Place) -> Any:
    """Drop the logs of a batch's succeeded runs. Their answers are kept."""
    from .commands.steering import prune

    return prune(batch, place)


@command
def delete(id: Id, place: Place) -> Any:
    """Delete a batch, with its answers and logs."""
    from .commands.steering import delete

    return delete(id, place)


@command
def worker(
    work: Work,
    notify: Notify,
    place: Place,
    model: OwnModel = None,
    keep_days: KeepDays = None,
    log_json: LogJson = False,
) -> Any:
    """Answer queued questions until stopped."""
    from .commands.worker import worker

    return worker(work, notify, place, model, keep_days, log_json)


@command
def serve(
    serving: Serving,
    listening: Listening,
    place: Place,
    keep_days: KeepDays = None,
    log_json: LogJson = False,
) -> Any:
    """Serve the HTTP API and its page. Workers are started apart."""
    from .commands.serve import serve

    return serve(listening, serving, place, keep_days, log_json)


@command
def flower(
    listening: Listening, place: Place, flower_port: FlowerPort = 5555, log_json: LogJson = False
) -> Any:
    """Serve Flower, Celery's view of the workers, behind the token."""
    from .commands.serve import flower

    return flower(listening, flower_port, place, log_json)


@command
def up(
    serving: Serving,
    listening: Listening,
    work: Work,
    notify: Notify,
    place: Place,
    flower_port: FlowerPort = 5555,
    model: OwnModel = None,
    keep_days: KeepDays = None,
    log_json: LogJson = False,
) -> Any:
    """Run Redis, a worker, the service and Flower together, until Ctrl-C."""
    from .commands.serve import up

    return up(listening, serving, flower_port, work, notify, place, model, keep_days, log_json)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"askq {version('askq')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, flag("Show the version.", None, "--version", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig")
    except (OSError, ValueError):
        typer.echo("askq: .env cannot be read. Save it as UTF-8 text.", err=True)
        raise SystemExit(2) from None
    for name in [name for name, value in os.environ.items() if name[:5] == "ASKQ_" and not value]:
        del os.environ[name]  # A template's `ASKQ_RPM=` means that it is not set.
    # Collecting among the imports, on the way in and out, would take a fifth of a short command.
    gc.set_threshold(200_000)
    try:
        app(prog_name="askq")
    finally:
        gc.freeze()
