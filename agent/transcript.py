"""A run's steps as lines for a terminal."""

import json
import re
from collections.abc import Sequence

from .steps import (
    CUT,
    Citation,
    Critique,
    Decision,
    End,
    Files,
    Interruption,
    Limit,
    Note,
    Reopened,
    Reply,
    Search,
    Step,
    ToolResult,
    ToolStarted,
)
from .tools.critique import self_critique

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


def printable(text: str) -> str:
    """Users' and models' text may hold escape sequences, which a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def _legible(arguments: str) -> str:
    """Some models write £ as an escape. Parsing the whole would show 1.10 as 1.1."""
    return _STRING.sub(lambda m: json.dumps(json.loads(m[0]), ensure_ascii=False), arguments)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return f"${usd:,.2f}" if usd >= 1 or not usd else f"${usd:.{4 if usd >= 0.001 else 6}f}"


def whole_spend(known_usd: float | None, lost_usd: float) -> str:
    """What is only a worst case is kept apart from what is known."""
    lost = f", and up to {dollars(lost_usd)} on lost calls" if lost_usd else ""
    return dollars(known_usd) + lost


def evidence(citations: Sequence[Citation], needs_review: Sequence[str]) -> list[str]:
    doubts = [f"Needs review: {', '.join(needs_review)}"] if needs_review else []
    return [*(f"Cites {each}" for each in citations), *doubts]


class Transcript:
    def __init__(self, *, critique: bool = False, width: int | None = 300) -> None:
        self._critique, self._width = critique, width
        self._unscored = False

    def show(self, step: Step) -> None:
        for line in self.lines(step):
            print(line, flush=True)

    def lines(self, step: Step) -> list[str]:
        lines: list[str] = []
        starts_iteration = isinstance(step, Reply) and step.purpose == "turn"
        if self._unscored and (starts_iteration or isinstance(step, Limit | End)):
            lines.append("  critique: not called")
        if starts_iteration or isinstance(step, Limit | End | Critique):
            self._unscored = self._critique and starts_iteration
        elif isinstance(step, ToolResult) and step.name == self_critique.name:
            self._unscored = False  # A draft that was scored before gets no second Critique.
        return [printable(line) for line in (*lines, *self._describe(step))]

    def _describe(self, step: Step) -> list[str]:
        match step:
            case Reply():
                tokens = f"{'about ' * step.estimated}{step.tokens:,} tokens"
                used = f"({step.model}, {tokens}, {dollars(step.cost_usd)}, {step.seconds:.1f} s)"
                if step.key == CUT:
                    return [f"  reply cut off at askq's own output limit, and asked again {used}"]
                if step.purpose != "turn":
                    return [f"  {step.purpose} model call {used}"]
                said = [f"  says: {self._clip(step.content)}"] if step.content.strip() else []
                calls = [
                    f"  calls {c.name}({self._clip(_legible(c.arguments))})" for c in step.calls
                ]
                return [f"Iteration {step.iteration} {used}", *said, *calls]
            case ToolStarted():
                return [f"  {step.name} started"]
            case ToolResult():
                return [f"  {step.name} -> {self._clip(step.content)}"]
            case Files(form="text"):
                return ["The files are sent as their text"]
            case Files():
                return ["The files are too long to send whole"]
            case Search():
                return [f"Searched for the question -> {self._clip(step.result.content)}"]
            case Critique():
                return [
                    f"  critique: called, score {step.score}/10. {self._clip(step.suggestions)}"
                ]
            case Note():
                return [f"  askq: {self._clip(step.content)}"]
            case Limit():
                return [f"Limit reached: {step.reason}"]
            case Interruption(cause="approval"):
                return ["  waits for approval"]
            case Decision(verdict="void"):
                return ["  the job was copied, so an approval is asked for again"]
            case Decision():
                verdict = f"{step.verdict} by {step.by}" if step.by else step.verdict
                return [f"  call {step.call} {verdict}. {self._clip(step.note)}".rstrip()]
            case Interruption():
                return [f"Left {step.worker}: {step.cause.replace('_', ' ')}"]
            case Reopened(role=str()):
                return [f"Starts on {step.model or 'its own model'}"]
            case Reopened(afresh=True):
                return [f"Asked again. {self._clip(step.note)}".strip()]
            case End(edited=True):
                return ["Ended by a person's answer"]
            case Reopened(for_edit=True):
                return []
            case Reopened():
                return ["Retried" + ", from before the first tool error" * step.before_tool_errors]
            case End():
                why = f" ({step.reason}). {step.error}" if step.reason else ""
                if step.same_as:
                    how = f", as {step.same_as} did"
                else:
                    how = f" after {step.elapsed_s:.1f} s"
                ending = f"{step.status.capitalize()}{how}{why}"
                return [ending, *evidence(step.citations, step.needs_review)]

    def _clip(self, text: str) -> str:
        text = text.strip()
        if self._width and len(text) > self._width:
            text = text[: self._width] + "…"
        return text.replace("\n", "\n    ")
