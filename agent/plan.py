"""An agent, ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .model import Model
from .request import Entry, Request
from .tools import Tool
from .typed import AnswerType


@dataclass
class Plan:
    model: Model
    model_name: str
    params: Mapping[str, Any]
    system: str
    tools: Mapping[str, Tool]
    answer_type: AnswerType | None
    threshold: int | None
    max_iterations: int
    token_budget: int
    max_output_tokens: int | None
    timeout_s: float
    tool_timeout_s: float

    def request(self, entries: Sequence[Entry]) -> Request:
        return Request(self.model_name, entries, self._schemas, self.max_output_tokens, self.params)

    def request_without_tools(self, entries: Sequence[Entry], limit: int | None = None) -> Request:
        # OpenAI refuses these two parameters when there are no tools.
        unusable = ("tool_choice", "parallel_tool_calls")
        params = {name: value for name, value in self.params.items() if name not in unusable}
        limit = min(filter(None, (limit, self.max_output_tokens)), default=None)
        return Request(self.model_name, entries, (), limit, params)

    @cached_property
    def _schemas(self) -> list[dict[str, Any]]:
        return [tool.to_openai_schema()["function"] for tool in self.tools.values()]
