"""The options that commands share. A group's docstring is its heading in --help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from .flags import flag


@dataclass
class Place:
    """Store"""

    redis: Annotated[
        str | None, flag("A fleet's Redis. Without it, askq runs one of its own.", "URL")
    ] = None
    home: Annotated[Path, flag("Where askq keeps its own data. Default: .askq", "FOLDER")] = Path(
        ".askq"
    )


@dataclass
class Columns:
    """Input"""

    column: Annotated[str | None, flag("The column that holds the questions.", "NAME")] = None
    template: Annotated[str | None, flag('Make each question: "… {column} …".', "TEXT")] = None
    expected: Annotated[str | None, flag("Score the answers against this column.", "NAME")] = None


@dataclass
class Recipe:
    """Agent"""

    agent: Annotated[str, flag("Which of the worker's agents. Default: default", "NAME")] = (
        "default"
    )
    model: Annotated[
        str | None, flag("Default: gpt-5.4-mini. Or local, or local:FILE.gguf.", "NAME")
    ] = None
    system: Annotated[str | None, flag("The system prompt.", "TEXT")] = None
    critique: Annotated[
        bool, flag("Accept an answer only if a second call scores it well.", None, "--critique")
    ] = False
    critique_threshold: Annotated[
        int | None, flag("The score needed, of 10. Default: 7", "N", min=1, max=10)
    ] = None
    schema: Annotated[Path | None, flag("A JSON Schema for typed answers.", "FILE")] = None
    fields: Annotated[
        str | None, flag('Typed answers, in short: "kind: bug|other, urgent: bool".', "TEXT")
    ] = None


@dataclass
class Limits:
    """Limits and model settings"""

    max_cost: Annotated[float | None, flag("A hard cap on the batch's spend.", "USD")] = None
    price: Annotated[
        str | None, flag("USD per million input and output tokens, if not listed.", "IN,OUT")
    ] = None
    max_iterations: Annotated[int | None, flag("For each run. Default: 10", "N")] = None
    token_budget: Annotated[int | None, flag("For each run. Default: 50000", "N")] = None
    max_output_tokens: Annotated[
        int | None, flag("For each call. Default: none, or 4096 with a cap", "N")
    ] = None
    timeout: Annotated[float | None, flag("A run's working time. Default: 120", "S")] = None
    tool_timeout: Annotated[float | None, flag("For each tool call. Default: 60", "S")] = None
    api: Annotated[str | None, flag("The wire format. Default: chat", "chat|responses")] = None
    param: Annotated[
        list[str] | None, flag("Any other model parameter, as temperature=0.", "NAME=VALUE")
    ] = None


@dataclass
class Work:
    """Worker"""

    concurrency: Annotated[
        int | None, flag("Runs at once in each process. Default: 200", "N", min=1, max=100_000)
    ] = None
    processes: Annotated[int | None, flag("To use more cores. Default: 1", "N", min=1, max=256)] = (
        None
    )
    agents: Annotated[Path | None, flag("A Python file of Agent objects.", "FILE")] = None
    tools: Annotated[Path | None, flag("A Python file of typed functions.", "FILE")] = None
    docs: Annotated[Path | None, flag("Documents to search and cite.", "FOLDER")] = None
    mcp: Annotated[Path | None, flag("MCP servers, as mcpServers JSON.", "FILE")] = None
    rpm: Annotated[int | None, flag("Requests a minute, for the whole fleet.", "N", min=1)] = None
    tpm: Annotated[int | None, flag("Tokens a minute, for the whole fleet.", "N", min=1)] = None
    grace: Annotated[
        float | None, flag("How long calls get to land when it is stopped.", "S", min=0, max=86_400)
    ] = None


KeepDays = Annotated[
    float | None,
    flag("Delete a batch this long after it ends. Default: never", "DAYS", min=1e-9, max=36_500),
]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]
LogJson = Annotated[bool, flag("Log a JSON object a line.", None, "--log-json")]
Out = Annotated[
    Path | None, flag("A .csv, .tsv, .xlsx, .json or .jsonl file.", "OUT", "--out", "-o")
]
OwnModel = Annotated[
    str | None, flag("The model of the agent `default`. local serves the demo model.", "NAME")
]
