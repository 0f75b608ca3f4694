"""A small tool-calling agent. It knows nothing of Redis or Celery; start reading at loop.py."""

from .agent import Agent
from .builtin import calculate, get_current_date
from .context import Context
from .conversation import ConversationalAgent
from .critique import self_critique
from .state import AgentState
from .tools import Tool, tool

__all__ = [
    "Agent",
    "AgentState",
    "Context",
    "ConversationalAgent",
    "Tool",
    "calculate",
    "get_current_date",
    "self_critique",
    "tool",
]
