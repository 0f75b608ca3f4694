"""What a person sees before paying: --dry-run, --sample, and a question if a batch is dear."""

import os
import sys
import termios
from collections.abc import Sequence
from contextlib import suppress
from textwrap import indent

from ..agent.plan import Plan
from ..agent.tools.threads import in_thread
from ..agent.transcript import dollars
from ..core.document_sets import in_words
from ..core.errors import Refusal
from ..core.words import count
from ..jobs.column_totals import forecast_for
from ..jobs.forecast import Forecast
from ..jobs.preview import Preview, Shown
from ..jobs.prompt_cost import prompt_cost
from ..jobs.space import MemoryForecast
from ..jobs.starting import draw_sample
from ..sheets import Found
from ..store.gauges import size
from ..store.records import Batch, Run
from ..store.store import Store
from .terminal import clip, duration, read_line, table, tell

_BOTTLENECKS = {
    "concurrency": "--concurrency ({:,} at once)",
    "rpm": "{:,} requests a minute",
    "tpm": "{:,} tokens a minute",
    "site": "the pace of one web site",
}
ASK_OVER_USD = 20


def dry_run_text(preview: Preview) -> str:
    lines = [line for found in preview.found for line in _found(found, preview.name)]
    if preview.fields:
        lines.append(f"The answer's fields: {', '.join(preview.fields)}")
    if preview.documents_used not in ("", in_words([])):
        lines.append(preview.documents_used)
    lines += [*preview.notes, "", *map(_question, preview.questions), ""]
    lines += (f"Warning: {warning}\n" for warning in preview.warnings)
    asked = f"{count(preview.count, 'question')} would be asked"
    if any(shown.column for shown in preview.questions):
        asked = f"At most {count(preview.left, 'cell')} would be asked"
    elif preview.left < preview.count:
        asked = f"{count(preview.left, 'question')} would be asked"
    if preview.kept:
        asked = f"{count(preview.kept, 'answer')} would be kept, and {preview.left:,} asked for"
    return "\n".join([*lines, *preview.reuse, f"{asked}. None was."])


def _found(found: Found, name: str) -> list[str]:
    def column(letter: str) -> str:
        return f'{letter} "{clip(title, 40)}"' if (title := found.columns[letter]) else letter

    facts = {
        "header": f"row {found.header}" if found.header else "",
        "columns": ", ".join(map(column, found.columns)),
        "asks": ", ".join(map(column, found.asked)),
        "fills": ", ".join(f"{column(at)} with {what}" for what, at in found.targets.items()),
    }
    where = f'{name}, sheet "{found.sheet}"' if found.sheet else name
    lines = [f"  {label:8} {fact}" for label, fact in facts.items() if fact]
    return [f"{where}: {count(found.count, 'question')}", *lines]


def _question(shown: Shown) -> str:
    row = f"{shown.sheet}, row {shown.row}" if shown.sheet else f"Row {shown.row}"
    said = filter(None, (row, shown.column, shown.when and f"when {shown.when}"))
    lines = [f"{', '.join(said)}:", indent(shown.question, "  ")]
    for name, choices in shown.targets.items():
        lines += [f"  ({name}: {clip(' | '.join(choices), 200)})"] if choices else []
    lines += (f"  ({name}: {clip(words, 200)})" for name, words in shown.takes.items())
    return "\n".join(lines)


def sample_table(runs: Sequence[Run], batch: Batch) -> str:
    width = len(batch.columns) or 1
    rows = [
        [
            str((run.row - 1) // width + 1),
            *filter(None, [run.column]),
            clip(run.question, 40),
            clip(run.answer or "", 60),
            run.reason or run.status,
        ]
        for run in runs
    ]
    return table(
        [["row", *["column"] * bool(batch.columns), "question", "answer", "status"], *rows]
    )


def projection(forecast: Forecast, batch: Batch, sampled: int) -> str:
    lines = [f"Projected for all {count(forecast.rows, 'row')}, from these {sampled:,}:"]
    lines += (f"  {forecast_for(column)}" for column in forecast.columns)
    if cost := forecast.cost_usd:
        lines.append(f"  cost  {_between(*map(dollars, cost))}")
        if (left := forecast.left_usd) and (batch.columns or batch.asked > sampled):
            lines[-1] += f", of which {_between(*map(dollars, left))} is still to pay"
        if batch.max_cost is not None and cost.high > batch.max_cost:
            lines[-1] += f". The cap of {dollars(batch.max_cost)} may pause it before the end"
        lines += [
            f"        {_between(*map(dollars, at)) if at else 'no listed price'} with --tier {tier}"
            for tier, at in forecast.tier_costs_usd.items()
        ]
    else:
        low, high = forecast.tokens
        lines.append(f"  cost  unknown (give --price): {low:,.0f} to {high:,.0f} tokens")
    limit = _BOTTLENECKS[forecast.bottleneck].format(
        getattr(forecast.capacity, forecast.bottleneck, None)
    )
    lines.append(
        f"  time  {_between(*map(duration, forecast.seconds))}. The limit that binds is {limit}"
    )
    if batch.settings.get("tier") == "batch":
        lines[-1] += ". That is by ordinary calls, like the sample: waves take longer"
    return "\n".join(lines)


def memory_line(forecast: MemoryForecast) -> str:
    line = f"  memory  about {size(forecast.needed_bytes)} more in Redis"
    if not (gauge := forecast.lacking):
        return line
    return (
        f"{line}. That will not fit: {gauge.resource} runs low after"
        f" {size(max(gauge.spare_bytes, 0))}, and the batch would pause."
        f" {gauge.remedy}, or give --keep-logs failed"
    )


def _between(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def is_attended() -> bool:
    """A command in the background would be stopped by reading."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return True


async def ask_first(
    store: Store, batch: Batch, plans: Sequence[Plan] = (), sample: int | None = None
) -> None:
    """Raises Refusal unless the batch may start."""
    if batch.max_cost is not None or batch.counts["running"] or not is_attended():
        return
    sampled = await draw_sample(store, batch, sample) if sample else ()
    cost = await prompt_cost(store, batch, plans, sampled)
    if not cost or cost.usd <= ASK_OVER_USD:
        return
    runs = count(cost.rows, "cell" if batch.columns else "question")
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the sum was shown.
    tell(
        f"The prompts of {runs} alone will cost about ${cost.usd:,.0f},"
        " before any reply or tool call, and there is no cap."
    )
    said = await in_thread(lambda: read_line("Go on? [y/N] "))
    if said.strip().lower() not in ("y", "yes"):
        await store.batches.pause(batch.id)
        raise Refusal(
            "Nothing was asked. Give a cap with --max-cost USD, see the whole cost first with"
            " `askq run --sample 20`, or go on with --yes."
        )
