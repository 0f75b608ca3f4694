"""The keywords of `run`: those of `askq run`, and Python's own objects where it names a file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...agent import Agent, calculate, get_current_date
from ...agent.tools.signatures import definition_of
from ...agent.tools.tool import explain
from ...core.errors import Refusal
from ...core.job import KEYWORDS, Job
from ...core.job_file import OF_THE_WORKER, JobFile
from ...core.keywords import checked
from ...core.words import the
from ...jobs.scores.scorer import scorer_from
from ...workers.config import WorkerConfig
from ...workers.webhooks.webhook import Webhook

_OF_THE_PLACE = ("home", "redis", "webhook", "webhook_secret", "processes")
_KEYWORDS = {*KEYWORDS, *OF_THE_WORKER, *_OF_THE_PLACE}


class Options:
    """A keyword that is left out is taken from its ASKQ_ variable, as the command's option is."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        if unknown := keywords.keys() - _KEYWORDS:
            raise TypeError(f"run() has no keyword {min(unknown)!r}.")
        if keywords.get("processes", 1) != 1:
            raise Refusal(
                f"run() has one worker, in this process. Raise {the.concurrency} instead."
            )
        variables = {name: os.environ.get(f"ASKQ_{name.upper()}") or None for name in _KEYWORDS}
        given: dict[str, Any] = {
            n: v for n, v in {**variables, **keywords}.items() if v is not None
        }
        written = JobFile.of(given.pop("job", None), given.pop("ask", None))
        given = written.worker | {"agent": written.options.get("agent", "default")} | given
        self.home, self.redis = Path(given.get("home", ".askq")).absolute(), given.get("redis")
        self.agents: dict[str, Agent] = {}
        """Those that are objects of this process."""
        try:
            url = given.get("webhook")
            self.hook = Webhook(url, given.get("webhook_secret")) if url else None
            self.worker, agent = _worker(given), self._agent(given)
        except ValidationError as error:
            raise Refusal(explain(error)) from None
        schema = None if isinstance(given.get("schema"), type) else given.get("schema")
        self.job = Job.of(given | {"agent": agent, "schema": schema, "job": written})
        if self.job.columns and any(each.schema for each in self.agents.values()):
            raise Refusal(
                "With columns, the schema cannot be a pydantic model or an Agent's."
                " Give a column its own, as schema: Model.model_json_schema()."
            )
        self.scorer = scorer_from(self.job.scorer) if self.job.scorer else None

    def _agent(self, given: dict[str, Any]) -> str:
        agent, schema = given.get("agent", "default"), given.get("schema")
        tools: list[Callable[..., Any]] = (
            [] if is_path(given.get("tools")) else [*given.get("tools", ())]
        )
        if isinstance(agent, str) and not (tools or isinstance(schema, type)):
            return agent
        if isinstance(agent, str) and (agent != "default" or "agents" in given):
            raise Refusal("An agent of a file has its own tools and schema. Give an Agent object.")
        base = Agent(tools=[calculate, get_current_date]) if isinstance(agent, str) else agent
        names = {getattr(each, "name", None) or definition_of(each).__name__ for each in tools}
        kept = [each for each in base.tools if getattr(each, "name", "") not in names]
        typed = schema if isinstance(schema, type) else base.schema
        self.agents["default"] = replace(base, tools=[*kept, *tools], schema=typed)
        return "default"


def _worker(given: Mapping[str, Any]) -> dict[str, Any]:
    names = [*OF_THE_WORKER, *["tools"] * is_path(given.get("tools"))]
    named = {name: given[name] for name in names if name in given}
    if isinstance(named.get("approve"), str):
        named["approve"] = named["approve"].split() or [""]
    if isinstance(named.get("web_allow"), str):
        named["web_allow"] = named["web_allow"].split()
    config = checked(WorkerConfig, named)
    if config.concurrency < 1:
        raise Refusal(f"{the.concurrency} must be 1 or more.")
    return {name: getattr(config, name) for name in named}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
