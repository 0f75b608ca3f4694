"""A model, a prompt, tools and limits: made once, and used for any number of questions."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from . import critique as critiques
from . import typed
from .gate import OpenGate
from .isolation import loading_tool
from .loop import Run
from .model import Api, Model
from .plan import Plan
from .prices import Price
from .provider import provider_for
from .settings import Settings
from .state import AgentState, Turn
from .threads import run_blocking
from .tools import DEFAULT_TIMEOUT_S, Tool, explain, tool
from .transcript import Transcript

DEFAULT_MODEL = "gpt-5.4-mini"
DEFAULT_PROMPT = (
    "You are a careful assistant. Use the tools when they help, and never guess at arithmetic"
    " or the date. End with a direct answer."
)
CAPPED_OUTPUT_TOKENS = 4096
"""A cap needs an output limit. This one applies if there is a cap and no other limit is set."""

_SETTING_NAMES = {
    "model": "model",
    "system": "system_prompt",
    "api": "api",
    "critique": "critique",
    "max_iterations": "max_iterations",
    "token_budget": "max_tokens_per_run",
    "max_output_tokens": "max_output_tokens",
    "timeout": "timeout_s",
    "tool_timeout": "tool_timeout_s",
    "price": "price",
}


@dataclass(eq=False)
class Agent:
    model: str = DEFAULT_MODEL
    system_prompt: str = DEFAULT_PROMPT
    tools: Sequence[Tool | Callable[..., Any]] = ()
    max_iterations: int = 10
    max_tokens_per_run: int = 50_000
    timeout_s: float = 120.0
    _: KW_ONLY
    name: str = ""
    """What submissions call it. By default, the name of its variable in the --agents file."""
    max_output_tokens: int | None = None
    tool_timeout_s: float = DEFAULT_TIMEOUT_S
    critique: int | None = None
    """Accept an answer only at this score or above. True means 7."""
    schema: str | dict[str, Any] | type[BaseModel] | None = None
    """The answer's type: a pydantic model, a JSON Schema, or "name: type, …"."""
    params: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """Further model parameters, sent as they are."""
    api: Api = "chat"
    price: tuple[float, float] | None = None
    """USD per million input and output tokens, for a model that has no listed price."""
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.tools = self._tools()
        self.plan()  # So that a mistake is raised where the agent is written.

    def run(self, question: str, verbose: bool = False) -> str:
        """The answer or, if the run did not succeed, `[reason]` and what it had found."""
        return str(run_blocking(self.arun(question, verbose)))

    async def arun(
        self, question: str, verbose: bool = False, *, history: Sequence[Turn] = ()
    ) -> AgentState:
        """The whole outcome. `history` holds earlier (question, answer) pairs."""
        if loading_tool.is_set():  # It would be paid for again, and start a child of its own.
            raise RuntimeError('put the code that runs the agent under if __name__ == "__main__"')
        plan = self.plan()
        transcript = Transcript(critique=critiques.self_critique.name in plan.tools)
        gate = OpenGate(transcript.show if verbose else None)
        async with plan.model.provider.connected():
            return await Run(plan, AgentState(plan.system, question, history), gate).finish()

    def settings(self) -> Settings:
        """This agent's own values, under the names that a submission uses."""
        given = {name: getattr(self, attribute) for name, attribute in _SETTING_NAMES.items()}
        for name in ("model", "max_iterations", "token_budget", "timeout", "tool_timeout"):
            if given[name] is None:
                raise ValueError(f"Agent: {_SETTING_NAMES[name]} cannot be None.")
        try:
            return Settings.model_validate(given | {"params": dict(self.params)})
        except ValidationError as error:
            said = re.sub(r"\w+(?=:)", lambda m: _SETTING_NAMES.get(m[0], m[0]), explain(error))
            raise ValueError(f"Agent: {said}") from None

    def with_settings(self, settings: Settings) -> Self:
        changed = copy.copy(self)
        for name, attribute in _SETTING_NAMES.items():
            if (value := getattr(settings, name)) is not None:
                setattr(changed, attribute, value)
        changed.params = {**self.params, **(settings.params or {})}
        changed.schema = settings.answer_schema or settings.fields or self.schema
        if settings.max_cost is not None:
            changed.max_output_tokens = changed.max_output_tokens or CAPPED_OUTPUT_TOKENS
        if settings.tools is not None:
            own = {each.name: each for each in self._tools()}
            if unknown := [name for name in settings.tools if name not in own]:
                raise ValueError(f"The agent has no tool {unknown[0]!r}. It has: {', '.join(own)}.")
            changed.tools = [own[name] for name in dict.fromkeys(settings.tools)]
        return changed

    def plan(self) -> Plan:
        """Everything that the loop needs, checked and worked out once."""
        threshold = self.settings().critique
        answer_type = None if self.schema is None else typed.AnswerType(self.schema)
        tools, prompts = self._tools(), [self.system_prompt]
        prompts += dict.fromkeys(each.instructions for each in tools)
        if threshold:
            prompts.append(critiques.instructions(threshold))
            tools += [] if critiques.self_critique in tools else [critiques.self_critique]
        if answer_type:
            prompts.append(typed.INSTRUCTIONS)
            tools.append(answer_type.tool)
        names = [each.name for each in tools]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two tools are named {twice[0]!r}. Rename one.")
        price = Price.flat(*self.price) if self.price else None
        return Plan(
            model=Model(provider_for(self.base_url, self.api_key), self.api, price),
            model_name=self.model,
            params=self.params,
            system="\n\n".join(filter(None, prompts)),
            tools=dict(zip(names, tools, strict=True)),
            answer_type=answer_type,
            threshold=threshold,
            max_iterations=self.max_iterations,
            token_budget=self.max_tokens_per_run,
            max_output_tokens=self.max_output_tokens,
            timeout_s=self.timeout_s,
            tool_timeout_s=self.tool_timeout_s,
        )

    def _tools(self) -> list[Tool]:
        return [each if isinstance(each, Tool) else tool(each) for each in self.tools]
