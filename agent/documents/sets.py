"""What the setting `documents` does to an agent's tools."""

import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from ...core.document_sets import NONE, OF_THE_OPERATOR
from ...core.errors import Refusal
from ...core.words import mention
from ...documents.index import Index
from ..plan import Plan
from ..tools.tool import Tool
from .tools import index_tools


class _Unopened(Index):
    """Good for making requests. A search of it fails, where an empty index would find nothing."""

    def fingerprint(self) -> str:
        return ""

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        raise RuntimeError("The set of documents has not been opened.")


def tools_with(documents: str | None, tools: Sequence[Tool]) -> list[Tool]:
    """Any choice but `operator` takes the place of the agent's own folder. Raises Refusal."""
    of_the_folder = {tool.name: tool for tool in tools if tool.documents}
    if documents == OF_THE_OPERATOR and not of_the_folder:
        raise Refusal(
            f"{mention('documents', documents)} asks for the worker's folder of documents, and the"
            " agent is offered none."
        )
    if documents in (None, OF_THE_OPERATOR):
        return [*tools]
    others = [tool for tool in tools if not tool.documents]
    if documents == NONE:
        return others
    return [*others, *index_tools(_Unopened(Path()), of_the_folder)]


def opened(plan: Plan, index: Index) -> Plan:
    """For a plan that names a set, with that set's index."""
    tools = {tool.name: tool for tool in index_tools(index, plan.tools)}
    return replace(plan, tools={**plan.tools, **tools})
