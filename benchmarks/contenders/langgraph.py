"""LangGraph's standard agent graph, which LangChain builds, with no checkpointer."""

import uvloop
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langsmith import tracing_context

from .job import MODEL, SYSTEM, answer_all, calculate
from .transport import http_client


async def main() -> None:
    async with http_client() as http:
        model = ChatOpenAI(model=MODEL, use_responses_api=False, http_async_client=http)
        agent = create_agent(model, tools=[calculate], system_prompt=SYSTEM)

        async def answer(question: str) -> str:
            state = await agent.ainvoke({"messages": [{"role": "user", "content": question}]})
            return state["messages"][-1].content

        with tracing_context(enabled=False):
            await answer_all(answer)


if __name__ == "__main__":
    uvloop.run(main())
