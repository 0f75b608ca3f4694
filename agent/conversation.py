"""An agent that remembers what was said."""

from dataclasses import dataclass, field

from .agent import Agent
from .state import MAX_TURNS, Turn
from .tools.threads import run_blocking


@dataclass(eq=False)
class ConversationalAgent(Agent):
    history: list[Turn] = field(default_factory=list[Turn], init=False, repr=False)
    """The last 20 questions and their answers, which go with every new one."""

    def chat(self, message: str, verbose: bool = False) -> str:
        state = run_blocking(self.arun(message, verbose, history=self.history))
        if state.answer:
            self.history = [*self.history, (message, state.answer)][-MAX_TURNS:]
        return str(state)
