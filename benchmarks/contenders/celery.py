"""A blocking loop as a plain Celery task on the threads pool. Only its result is stored."""

import json
import os
import subprocess
import sys

from celery import Celery, group
from openai import DefaultHttpxClient, OpenAI

from .job import CONCURRENCY, MODEL, SYSTEM, TOOL, evaluate, read_questions, write_answers
from .transport import LIMITS

app = Celery(broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])
app.conf.redis_max_connections = 2 * CONCURRENCY
client = OpenAI(http_client=DefaultHttpxClient(limits=LIMITS))


@app.task(name="answer")
def answer(question: str) -> str:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    while True:
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=[TOOL])
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = evaluate(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


if __name__ == "__main__":
    # The questions are queued before the worker starts, as askq's are.
    results = group(map(answer.s, read_questions())).delay()
    options = ["--pool", "threads", "--concurrency", str(CONCURRENCY), "--without-mingle"]
    command = [sys.executable, "-m", "celery", "-A", __spec__.name, "worker", *options]
    with subprocess.Popen(command) as worker:
        try:
            write_answers(results.get())
        finally:
            worker.kill()
