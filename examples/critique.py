"""An agent whose answer is accepted only once a reviewer scores it 7 of 10 or more.

Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own, and then:

    python examples/critique.py [MODEL]
"""

import sys

from askq.agent import Agent

QUESTION = (
    "What are the trade-offs between microservices and a monolith for a five-person startup,"
    " and which should it choose?"
)

architect = Agent(
    model=sys.argv[1] if len(sys.argv) > 1 else "gpt-5.4-mini",
    system_prompt="You are a software architect. Be concrete, and end with a recommendation.",
    critique=7,
)

if __name__ == "__main__":
    answer = architect.run(QUESTION, verbose=True)
    print(f"\n{answer}")
