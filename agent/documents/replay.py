"""Whether a run would see the same passages in the documents as they are now."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from ...documents.index import Index
from ...documents.passages import Found
from ..steps import Reply, Search, Step, ToolCall, ToolResult
from ..tools.tool import ToolError
from .results import READ, SEARCH, as_shown, shown_passages
from .tools import READ_PASSAGES, SEARCH_PASSAGES, index_tools


def recorded_calls(steps: Iterable[Step]) -> Iterator[tuple[str, ToolResult]]:
    """The arguments and the result of each tool call in a log, with the search that opens it."""
    calls: list[ToolCall] = []
    for step in steps:
        if isinstance(step, Search):
            yield step.arguments, step.result
        elif isinstance(step, Reply) and step.purpose == "turn":
            calls = step.calls
        elif isinstance(step, ToolResult):
            yield calls[step.position].arguments, step


class Replay:
    """Remembers what it has looked up, so make a new one after the index is updated."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._tools = {tool.name: tool for tool in index_tools(index)}
        self._found_now = lru_cache(maxsize=1000)(self._find)

    def sees_the_same(
        self, arguments_json: str, result: ToolResult, own: Collection[str] = ()
    ) -> bool:
        """For one recorded call. Documents do not bear on a call of any other tool.

        Order and numbers are left out: both shift with text that the run never saw. So are the
        row's `own` files, which are part of its question.
        """
        if result.name not in (SEARCH, READ):
            return True
        now = self._found_now(result.name, arguments_json)
        return _content(now, own) == _content(shown_passages(result), own)

    def _find(self, name: str, arguments_json: str) -> list[Found]:
        try:
            arguments = self._tools[name].arguments(arguments_json)
        except ToolError:
            return []
        if name == SEARCH:
            return self._index.search(arguments["query"], SEARCH_PASSAGES)
        return self._index.read(arguments["file"], arguments["start"], READ_PASSAGES)


def _content(passages: Iterable[Found], own: Collection[str]) -> set[tuple[str, str]]:
    return {(each.source, as_shown(each.text)) for each in passages if each.file not in own}
