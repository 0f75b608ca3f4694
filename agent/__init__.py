"""A small tool-calling agent. It knows nothing of Redis or Celery; start reading at loop.py."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agent import Agent, ConversationalAgent
    from .documents.tools import document_tools
    from .state import AgentState
    from .tools.builtin import calculate, get_current_date
    from .tools.context import Context
    from .tools.critique import self_critique
    from .tools.mcp.tools import mcp_tools
    from .tools.tool import Tool, ToolError, tool

_MODULES = {
    "agent": ["Agent", "ConversationalAgent"],
    "documents.tools": ["document_tools"],
    "tools.mcp.tools": ["mcp_tools"],
    "state": ["AgentState"],
    "tools.builtin": ["calculate", "get_current_date"],
    "tools.context": ["Context"],
    "tools.critique": ["self_critique"],
    "tools.tool": ["Tool", "ToolError", "tool"],
}

__all__ = [
    "Agent",
    "AgentState",
    "Context",
    "ConversationalAgent",
    "Tool",
    "ToolError",
    "calculate",
    "document_tools",
    "get_current_date",
    "mcp_tools",
    "self_critique",
    "tool",
]


def __getattr__(name: str) -> object:
    """Short commands read this package's settings and steps, and must not wait for the rest."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
