"""The least that the work can cost: bare aiohttp, with nothing checked and nothing stored."""

import json
import os
from functools import partial

import aiohttp
import uvloop

from .job import MODEL, SYSTEM, TOOL, answer_all, evaluate

URL = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"


async def answer(session: aiohttp.ClientSession, question: str) -> str:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    while True:
        body = {"model": MODEL, "messages": messages, "tools": [TOOL]}
        async with session.post(URL, json=body) as response:
            message = (await response.json())["choices"][0]["message"]
        if "tool_calls" not in message:
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            result = evaluate(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


async def main() -> None:
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(headers=headers, connector=connector) as session:
        await answer_all(partial(answer, session))


if __name__ == "__main__":
    uvloop.run(main())
