"""The commands and their options. Each imports its work only when it runs, so --help is quick."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from ...core.file_options import FileOptions
from .. import commands
from ..flags import argument, flag
from ..options import (
    Asking,
    Beside,
    Json,
    KeepDays,
    Limits,
    Listening,
    LogJson,
    Notify,
    Out,
    OwnModel,
    Place,
    Scorer,
    Scoring,
    Serving,
    Watching,
    Work,
)

COMMANDS: list[Callable[..., Any]] = []
"""Each returns the coroutine that does its work, whose result is the exit code."""
command = COMMANDS.append

File = Annotated[
    str, argument("CSV, xlsx, JSON, Parquet or text; - is stdin; or a folder.", "FILE")
]
Id = Annotated[str, argument("The id or name of a batch, or a run's id.", "ID")]
ScoredColumn = Annotated[
    str | None, flag("Which of a job's columns, unless only one is scored.", "NAME", "--column")
]
BatchId = Annotated[str, argument("The id or name of a batch.", "BATCH")]
RunId = Annotated[str, argument("The id of a run.", "RUN")]
Fresh = Annotated[bool, flag("Use no earlier answers.", None, "--fresh")]
Yes = Annotated[bool, flag("Start without asking, however dear the batch.", None, "--yes")]
Call = Annotated[str, flag("Which call, once the run has asked about more than one.", "ID")]


@command
def run(
    file: File,
    options: FileOptions,
    beside: Beside,
    asking: Asking,
    limits: Limits,
    work: Work,
    notify: Notify,
    place: Place,
    out: Out = None,
    sample: Annotated[
        int | None, flag("Answer only N rows, and project the cost of all.", "N", min=1, max=5000)
    ] = None,
    fresh: Fresh = False,
    scorer: Scorer = None,
    keep_days: KeepDays = None,
    yes: Yes = False,
) -> Any:
    """Answer a file of questions. The same command again resumes."""
    from ..option_values import job_and_work

    more = {"sample": sample, "fresh": fresh, "scorer": scorer, "keep_days": keep_days}
    job, work = job_and_work(work, options, beside, asking, limits, **more)
    return commands.run.run(file, out, job, work, notify, place, yes)


@command
def ask(
    question: Annotated[str, argument("The question.", "QUESTION")],
    asking: Asking,
    limits: Limits,
    work: Work,
    place: Place,
    keep_days: KeepDays = None,
) -> Any:
    """Answer one question, and show its steps as they happen."""
    from ..option_values import job

    return commands.ask.converse(question, job(asking, limits, keep_days=keep_days), work, place)


@command
def chat(
    asking: Asking, limits: Limits, work: Work, place: Place, keep_days: KeepDays = None
) -> Any:
    """Have a conversation. Each question is sent with the last 20 turns."""
    from ..option_values import job

    return commands.ask.converse(None, job(asking, limits, keep_days=keep_days), work, place)


@command
def submit(
    file: File,
    options: FileOptions,
    beside: Beside,
    asking: Asking,
    limits: Limits,
    place: Place,
    keep_days: KeepDays = None,
    fresh: Fresh = False,
    metadata: Annotated[
        str | None, flag("Your own data, for its records and events.", "JSON")
    ] = None,
    yes: Yes = False,
) -> Any:
    """Queue a file for the workers, and print the batch's id."""
    from ..option_values import job

    more = {"keep_days": keep_days, "metadata": metadata, "fresh": fresh}
    return commands.submit.submit_file(
        file, job(options, beside, asking, limits, **more), place, yes
    )


@command
def status(
    place: Place,
    id: Annotated[str | None, argument("A batch or a run. Default: the latest.", "[ID]")] = None,
    json: Json = False,
) -> Any:
    """Show how batches, or one batch or run, are doing."""
    return commands.status.status(id, json, place)


@command
def logs(
    run: RunId,
    place: Place,
    follow: Annotated[bool, flag("Go on until the run ends.", None, "--follow", "-f")] = False,
    json: Json = False,
) -> Any:
    """Show every step of a run."""
    return commands.status.logs(run, follow, json, place)


@command
def results(batch: BatchId, place: Place, out: Out = None, json: Json = False) -> Any:
    """Write a batch's rows and answers, as they stand, to OUT or standard output."""
    return commands.status.results(batch, out, json, place)


@command
def score(
    batch: BatchId,
    scoring: Scoring,
    place: Place,
    of_column: ScoredColumn = None,
    scorer: Scorer = None,
    json: Json = False,
) -> Any:
    """Score a batch's answers again, and ask no question again."""
    return commands.scores.score(batch, of_column, scoring, scorer, json, place)


@command
def compare(
    batch: Annotated[str, argument("The id or name of a batch.", "A")],
    other: Annotated[str, argument("That of another.", "B")],
    place: Place,
    of_column: ScoredColumn = None,
    json: Json = False,
) -> Any:
    """Show two batches side by side, and the rows in which they differ."""
    return commands.scores.compare(batch, other, of_column, json, place)


@command
def audit(
    batch: BatchId,
    place: Place,
    size: Annotated[
        int | None, flag("How many answers to draw. Default: 100", "N", min=1, max=5000)
    ] = None,
    # By these names, the variables that are meant for `askq run` do not count here.
    job_column: Annotated[
        str | None, flag("One of a job's columns. Default: each", "NAME", "--column")
    ] = None,
    sample_file: Annotated[
        Path | None, flag("Write the sample, to mark it in a spreadsheet.", "FILE", "--out", "-o")
    ] = None,
    read: Annotated[Path | None, flag("Take the marks in such a file.", "FILE")] = None,
    read_encoding: Annotated[
        str | None, flag("Of that file, such as cp1252. Default: UTF-8", "NAME", "--encoding")
    ] = None,
    json: Json = False,
) -> Any:
    """Mark a random sample of the answers, and learn how right the whole batch is."""
    return commands.audit.audit(
        batch, size, job_column, sample_file, read, read_encoding, json, place
    )


@command
def pause(batch: BatchId, place: Place) -> Any:
    """Start no more calls. Those in flight land, and are kept."""
    return commands.steering.pause(batch, place)


@command
def resume(batch: BatchId, limits: Limits, work: Work, notify: Notify, place: Place) -> Any:
    """Go on with a paused batch, with new limits if given."""
    return commands.steering.go_on(batch, None, limits, work, notify, place)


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
    return commands.steering.go_on(id, reason or [], limits, work, notify, place)


@command
def edit(
    run: RunId,
    text: Annotated[str, argument("The answer. For typed fields, a JSON object.", "TEXT")],
    place: Place,
) -> Any:
    """Put your own answer in the place of the model's."""
    return commands.steering.edit(run, text, place)


@command
def redo(
    id: Id,
    limits: Limits,
    work: Work,
    notify: Notify,
    place: Place,
    rows: Annotated[str | None, flag("A batch's rows, as in 3,7-9.", "RANGES")] = None,
    sheet: Annotated[list[str] | None, flag("The sheet that has those rows.", "NAME")] = None,
    # By this name, the ASKQ_COLUMN that is meant for `askq run` does not count here.
    job_column: Annotated[
        str | None, flag("A job's column: in --rows, or else in all.", "NAME", "--column")
    ] = None,
    answered_by: Annotated[
        str | None, flag("Only this model's answers: a name, or fallback.", "MODEL")
    ] = None,
    note: Annotated[str, flag("What to tell the model about its last answer.", "TEXT")] = "",
) -> Any:
    """Ask rows or a column again from the start, and drop your edits of them."""
    return commands.steering.redo(
        id, rows, sheet or [], job_column, answered_by, note, limits, work, notify, place
    )


@command
def approvals(
    place: Place,
    batch: Annotated[str | None, argument("Only this batch's.", "[BATCH]")] = None,
    json: Json = False,
) -> Any:
    """List the tool calls that wait for a person's decision."""
    return commands.steering.list_waiting(batch, json, place)


@command
def approve(run: RunId, notify: Notify, place: Place, call: Call = "") -> Any:
    """Let a run make the call that it waits with."""
    return commands.steering.decide(run, "approved", call, "", notify, place)


@command
def deny(
    run: RunId,
    notify: Notify,
    place: Place,
    call: Call = "",
    note: Annotated[str, flag("What the model is told.", "TEXT")] = "",
) -> Any:
    """Refuse a run the call that it waits with. The run goes on without it."""
    return commands.steering.decide(run, "denied", call, note, notify, place)


@command
def cancel(id: Id, place: Place) -> Any:
    """End a run, or a batch's unfinished runs. Calls in flight land, and are kept."""
    return commands.steering.cancel(id, place)


@command
def prune(batch: BatchId, place: Place) -> Any:
    """Drop the logs of a batch's succeeded runs. Their answers are kept."""
    return commands.steering.prune(batch, place)


@command
def delete(id: Id, place: Place) -> Any:
    """Delete a batch, with its answers and logs."""
    return commands.steering.delete(id, place)


@command
def documents(
    action: Annotated[
        str, argument("add, list, show, remove, delete, share or unshare.", "ACTION")
    ],
    place: Place,
    name: Annotated[str | None, argument("The name or id of a set.", "[SET]")] = None,
    items: Annotated[
        list[str] | None,
        argument(
            "Files, folders or a zip to add; files to remove; keys to share with.", "[ITEM]..."
        ),
    ] = None,
    replace: Annotated[
        bool, flag("With add, take out the files that are not given.", None, "--replace")
    ] = False,
    json: Json = False,
) -> Any:
    """Keep named sets of documents in the store, for any batch's --documents."""
    return commands.documents.documents(action, name, items or [], replace, json, place)


@command
def keys(
    action: Annotated[str, argument("add, list, set, revoke, or renew its link.", "ACTION")],
    place: Place,
    name: Annotated[str | None, argument("Whose key it is.", "[NAME]")] = None,
    budget: Annotated[
        str | None, flag("The most that all its batches may spend, or none.", "USD")
    ] = None,
    room: Annotated[
        float | None, flag("For its documents and files. Default: 200", "MB", min=0, max=1e6)
    ] = None,
    page_url: Annotated[
        str | None, flag("The address for its link. Default: where askq last served.", "URL")
    ] = None,
    json: Json = False,
) -> Any:
    """Give colleagues their own sign-in links, batches and budgets."""
    return commands.keys.keys(action, name, budget, room, page_url, json, place)


@command
def share(
    batch: BatchId,
    name: Annotated[str, argument("The name of a key.", "NAME")],
    place: Place,
    may: Annotated[str, flag("Default: review", "review|steer|nothing")] = "review",
) -> Any:
    """Let a colleague's key see a batch."""
    return commands.keys.share(batch, name, may, place)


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
    return commands.serve.worker(work, notify, place, model, keep_days, log_json)


@command
def serve(
    serving: Serving,
    listening: Listening,
    place: Place,
    keep_days: KeepDays = None,
    log_json: LogJson = False,
) -> Any:
    """Serve the HTTP API and its page. Workers are started apart."""
    return commands.serve.serve(listening, serving, place, keep_days, log_json)


@command
def flower(
    listening: Listening, watching: Watching, place: Place, log_json: LogJson = False
) -> Any:
    """Serve Flower, Celery's view of the workers, behind the token."""
    return commands.serve.flower(listening, watching, place, log_json)


@command
def up(
    serving: Serving,
    watching: Watching,
    listening: Listening,
    work: Work,
    notify: Notify,
    place: Place,
    model: OwnModel = None,
    keep_days: KeepDays = None,
    log_json: LogJson = False,
) -> Any:
    """Run Redis, a worker, the service and Flower together, until Ctrl-C."""
    return commands.serve.up(
        listening, serving, watching, work, notify, place, model, keep_days, log_json
    )
