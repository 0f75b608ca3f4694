"""The OpenAI Agents SDK, with no session."""

import uvloop
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from .job import MODEL, SYSTEM, answer_all, calculate
from .transport import http_client


async def main() -> None:
    set_tracing_disabled(True)
    async with AsyncOpenAI(http_client=http_client()) as client:
        model = OpenAIChatCompletionsModel(MODEL, client)
        agent = Agent(
            "Assistant", instructions=SYSTEM, model=model, tools=[function_tool(calculate)]
        )

        async def answer(question: str) -> str:
            return (await Runner.run(agent, question)).final_output

        await answer_all(answer)


if __name__ == "__main__":
    uvloop.run(main())
