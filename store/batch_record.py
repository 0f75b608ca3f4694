"""What a person is shown of a batch, made from its hash."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import get_args

from pydantic_core import from_json

from ..agent.models.prices import as_a_key_is_told
from ..core import document_sets
from ..core.caller import calling_key
from ..core.reasons import WAITS
from ..core.words import count, the
from . import marks
from .accounts import spend_by_model
from .cascade import in_words
from .connection.link import pairs
from .details import documents_in, own_model
from .money import Budget, usd
from .records import Batch, Cascade, RunStatus

STALL_MS = 5000
_ADVICE_TO_PRICE = re.compile(rf" [^.]*{the.price}\.")
"""A key cannot follow it."""


class _Fields(dict[str, bytes]):
    def text(self, name: str) -> str:
        return self.get(name, b"").decode()

    def number(self, name: str) -> int:
        return int(self.get(name, 0))

    def moment(self, name: str) -> datetime:
        return datetime.fromtimestamp(self.number(name) / 1000, UTC)

    def under(self, prefix: str) -> dict[str, str]:
        """In order, by the rest of their names."""
        names = sorted(name for name in self if name.startswith(prefix))
        return {name.removeprefix(prefix): self.text(name) for name in names}


def batch_record(
    id: str,
    flat: list[bytes],
    lately_ended: int,
    lately_ms: int,
    quiet_ms: int,
    steady: list[int],
    waves: list[bytes],
) -> Batch:
    """Takes what `read.batch` gives."""
    fields = _Fields(pairs(flat))
    text, number, moment = fields.text, fields.number, fields.moment
    budget, settings = Budget.of(fields), from_json(fields["settings"])
    counts, reasons, parked, held = _tally(fields)
    running = text("state") == "running"
    is_held_up = running and bool(text("message"))
    # It has stalled if, at its rate until then, ten runs would have ended in the silence.
    has_stalled = quiet_ms > STALL_MS and quiet_ms * lately_ended > 10 * (lately_ms - quiet_ms)
    is_waiting = is_held_up or (running and lately_ended > 0 and has_stalled)
    has_rate = running and lately_ended and not is_waiting
    rate = 1000 * lately_ended / max(lately_ms, 1) if has_rate else None
    steady_rate = 1000 * steady[0] / max(steady[1], 1) if rate and steady else None
    left = counts["queued"] - held + counts["running"]
    until = moment("waiting_until") if is_held_up and number("waiting_until") else None
    cascades = _cascades(fields)
    is_whole = not (reasons or counts["queued"] or counts["running"] or counts["cancelled"])
    # An earlier askq kept no clock.
    took_ms = int(fields.get("worked_ms", number("ended_at") - number("created_at")))
    return Batch.model_validate(
        {
            "id": id,
            "name": text("name"),
            "key": text("key") or None,
            "shared": fields.under("shared:"),
            "agent": text("agent"),
            "settings": settings,
            "status": text("state"),
            "reason": text("reason") or None,
            "message": _message(fields, parked),
            "waiting_until": until,
            "is_waiting": is_waiting,
            "sample": number("sample"),
            "held": held,
            "columns": from_json(text("column_names") or "[]"),
            "skipped": number(marks.SKIPPED),
            "file_notes": from_json(text("file_notes") or "[]"),
            "total": number("total"),
            "counts": counts,
            "reasons": reasons,
            "parked": parked,
            "duplicates": number("duplicates"),
            "saved_by_tier_usd": usd(number("saved_tier")),
            "saved_by_cache_usd": usd(number("saved_cache")),
            "waves": sorted(map(from_json, waves), key=lambda wave: wave["number"]),
            "deadline_at": float(fields.get("deadline_at", 0)) or None,
            "saved_by_dedupe_usd": usd(number("saved")),
            "runs_with_tool_errors": number("tool_errors"),
            "needs_review": number("needs_review"),
            "metadata": from_json(text("metadata") or "{}"),
            "documents": (documents := documents_in(fields)),
            "documents_used": document_sets.in_words(documents),
            "notes": _notes(fields, cascades, is_whole=is_whole),
            "cascades": cascades,
            "answered_by": {model: n for model, n in fields.under("by:").items() if int(n)},
            "correct": number(marks.CORRECT),
            "graded": number(marks.CORRECT) + number(marks.INCORRECT),
            "tokens": number("tokens"),
            "cost_usd": budget.spent_usd,
            "lost_usd": budget.lost_usd,
            "spend_by_model": spend_by_model(fields, own_model(settings, fields)),
            "removed_usd": usd(max(number("removed_cost") - number("removed_lost"), 0)),
            "max_cost": settings.get("max_cost"),
            "runs_per_s": steady_rate or rate,
            "seconds_left": steady_rate and left / steady_rate,
            "created_at": moment("created_at"),
            "ended_at": moment("ended_at") if "ended_at" in fields else None,
            "seconds": took_ms / 1000 if "ended_at" in fields else None,
        }
    )


def _tally(fields: _Fields) -> tuple[dict[RunStatus, int], dict[str, int], dict[str, int], int]:
    """Its runs by status, by why they ended badly and by what they wait for, and the held ones."""
    number = fields.number
    counts: dict[RunStatus, int] = dict.fromkeys(get_args(RunStatus), 0)
    reasons: dict[str, int] = {}
    parked: dict[str, int] = {}
    for mark, (status, reason) in marks.MARKS.items():
        counts[status] += number(mark)
        if reason and number(mark) and mark != marks.SKIPPED:
            (parked if status == "queued" else reasons)[reason] = number(mark)
    held_inputs = min(number("held_inputs"), number(marks.INPUTS)) if number(marks.HELD) else 0
    if awaiting_inputs := parked.pop("inputs", 0) - held_inputs:
        parked["inputs"] = awaiting_inputs
    return counts, reasons, parked, number(marks.HELD) + held_inputs


def _message(fields: _Fields, parked: Iterable[str]) -> str | None:
    if message := fields.text("message"):
        return as_a_key_is_told(message) if calling_key() else message
    if fields.text("state") != "running":
        return None
    notices = (
        re.sub(r"{(\w+)}", lambda name: fields.text(name[1]), WAITS[wait].notice) for wait in parked
    )
    return fields.text("no_worker") or next(filter(None, notices), None)


def _cascades(fields: _Fields) -> list[Cascade]:
    cuts = {int(place): cut for place, cut in fields.under("cut:").items()}
    return [
        Cascade.model_validate_json(cuts[place]).with_at_most(fields.number(f"by_others:{place}"))
        for place in sorted(cuts)
    ]


def _notes(fields: _Fields, cascades: Iterable[Cascade], *, is_whole: bool) -> list[str]:
    notes = [*dict.fromkeys(fields.under("note:").values())]
    if fields.text("state") != "running" and not fields.number(marks.CUT):
        notes += (in_words(each, is_whole=is_whole) for each in cascades)
    if calling_key():
        notes = [_ADVICE_TO_PRICE.sub("", note) for note in notes]
    is_free = fields.number("tokens") and not fields.number("cost")
    if (lost := fields.number("uncosted")) and not is_free:
        calls = count(lost, "call")
        notes.append(f"The cost leaves out {calls} with no usable reply, which may be billed.")
    return notes
