"""A cheap model's answer: how it is asked for, how sure the model is, and what is compared."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import from_json, to_json

from ..core.answer_type import AnswerType, Choices
from ..core.cascade import check_settings, check_type
from ..core.errors import Refusal
from ..core.words import the
from .final_answer import FINAL_ANSWER, final_answer_tool
from .models.prices import Price
from .plan import Plan
from .steps import Reply, Step, ToolResult

UNSURE = -1e18
"""The confidence of an answer that has none."""

_STATED = {
    "type": "integer",
    "description": "From 0 to 100: the chance in percent that all your other fields are right.",
}


class _WithConfidence(AnswerType):
    """The model may give one field more. It is not checked, and is no part of the answer."""

    def __init__(self, own: AnswerType, *, is_asked: bool) -> None:
        self._own, self._name, self._is_asked = own, _stated_name(own), is_asked
        added = {self._name: _STATED} if is_asked else {}
        self.schema = own.schema | {
            "properties": own.schema["properties"] | added,
            "required": [*own.schema.get("required", ()), *added],
        }

    def checked(self, arguments_json: str) -> str:
        given: dict[str, Any] = from_json(arguments_json, allow_inf_nan=False)
        given.pop(self._name, None)
        return self._own.checked(to_json(given).decode())

    def is_unchecked(self, answer: str) -> bool:
        return self._own.is_unchecked(answer)

    def with_choices(self, choices: Choices) -> AnswerType:
        return _WithConfidence(self._own.with_choices(choices), is_asked=self._is_asked)


def check_for_drafts(own: Plan) -> None:
    """Raises Refusal. The agent may bring a model, a type and tools that no setting shows."""
    check_settings(own.settings)
    if not own.settings.answer_type():  # Such a one was checked with its file's dropdowns.
        check_type(own.answer_type and own.answer_type.schema, own.settings.confidence)
    if acting := [tool.name for tool in own.tools.values() if tool.once]:
        raise Refusal(
            f"With {the.cheap} two models may answer a row, so {acting[0]} could act twice."
            " Leave one of them out."
        )


def for_drafts(plan: Plan) -> Plan:
    """Only the reply shows whether it has logprobs, so a stated confidence is asked for too."""
    if not plan.answer_type:
        return plan
    is_askqs = not plan.settings.confidence
    typed = _WithConfidence(plan.answer_type, is_asked=is_askqs)
    tools = {**plan.tools, FINAL_ANSWER: final_answer_tool(typed)}
    return replace(plan, answer_type=typed, tools=tools, wants_logprobs=is_askqs)


def price_ratio(cheap: Price | None, strong: Price | None) -> float | None:
    """For a call with a short answer. None if a price is not known."""
    if not (cheap and strong):
        return None
    return cheap.of(1000, 100) / full if (full := strong.of(1000, 100)) else 1


def confidence_of(answer: str, steps: Sequence[Step], own: Plan) -> float:
    """Higher is surer. `own` is the plan of the strong model."""
    assert own.answer_type
    if named := own.settings.confidence:
        return _number(from_json(answer).get(named))
    reply, arguments = _answering_call(steps)
    if logprobs := [
        reply.logprobs[name] for name in own.answer_type.fields if name in reply.logprobs
    ]:
        return round(100 * math.exp(sum(logprobs)), 7)
    return _number(from_json(arguments).get(_stated_name(own.answer_type)))


def compared_in(answer: str, confidence: str | None) -> str:
    """A digest. The order of the fields does not count, nor 3.0 for 3, nor null for no value."""
    given: dict[str, Any] = from_json(answer)
    values = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in sorted(given.items())
        if name != confidence and value is not None
    }
    return hashlib.sha256(to_json(values)).hexdigest()[:8]


def _answering_call(steps: Sequence[Step]) -> tuple[Reply, str]:
    """The last turn, and the arguments of the first answer in it that was accepted."""
    accepted: list[int] = []
    for step in reversed(steps):
        if isinstance(step, ToolResult) and step.name == FINAL_ANSWER and not step.failed:
            accepted.append(step.position)
        elif isinstance(step, Reply) and step.purpose == "turn":
            return step, step.calls[min(accepted)].arguments
    raise AssertionError("an answer follows the reply that gave it")


def _stated_name(typed: AnswerType) -> str:
    name = "confidence"
    while name in typed.fields:
        name = f"own_{name}"
    return name


def _number(given: Any) -> float:
    try:
        return number if math.isfinite(number := float(given)) else UNSURE
    except (TypeError, ValueError, OverflowError):
        return UNSURE
