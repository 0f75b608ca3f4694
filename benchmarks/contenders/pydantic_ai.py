"""PydanticAI, with no durable execution and no instrumentation."""

import uvloop
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from .job import MODEL, SYSTEM, answer_all, calculate
from .transport import http_client


async def main() -> None:
    async with AsyncOpenAI(http_client=http_client()) as client:
        model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client))
        agent = Agent(model, name="assistant", instructions=SYSTEM, tools=[calculate])

        async def answer(question: str) -> str:
            return (await agent.run(question)).output

        await answer_all(answer)


if __name__ == "__main__":
    uvloop.run(main())
