"""A small tool-calling agent. It knows nothing of Redis or Celery; start reading at loop.py."""

from .agent import Agent
from .builtin import calculate, get_current_date
from .context import Context
from .conversation import ConversationalAgent
from .critique import self_critique
from .documents import document_tools
from .mcp_tools import mcp_tools
from .state import AgentState
from .tools import Tool, ToolError, tool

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
