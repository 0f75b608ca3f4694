"""The commands that talk to a fleet, and `ask` and `chat`."""

import json
import signal
import sys
from pathlib import Path

from tests.model_server import standard_answer, standard_question
from tests.stack import until

ROOT = Path(__file__).parents[2]
AGENTS = """
from askq.agent import Agent

poet = Agent(system_prompt="Rhyme.", params={"temperature": 1})
"""


def test_a_batch_from_submission_to_deletion(crew, model):
    askq = crew.askq
    submitted = askq("submit", askq.questions(3))
    assert "No worker serves the agent 'default'" in submitted.stderr
    batch = submitted.stdout.strip()
    run = crew.runs(batch)[2].id
    following = askq.start("logs", run, "--follow")
    until(lambda: "Question:" in following.output)
    assert "paused (user)" in askq("pause", batch).stdout
    worker = crew.worker("--log-json")
    assert model.stats().calls == 0
    askq("resume", batch)
    crew.check_answered(batch)

    assert following.wait() == 0
    assert "calculate -> 57\nIteration 3" in following.output
    assert askq.json("status", run)["answer"] == standard_answer(2)
    assert "3/3" in askq("status").stdout
    steps = [json.loads(line) for line in askq("logs", run, "--json").stdout.splitlines()]
    assert [step["kind"] for step in steps] == ["reply", "tool", "reply", "tool", "reply", "end"]
    assert [row["answer"] for row in askq.json("results", batch)][1] == standard_answer(1)
    logged = [json.loads(line) for line in worker.output.splitlines()]
    assert {"run": run, "batch": batch}.items() <= max(
        logged, key=lambda x: x.get("run", "")
    ).items()

    askq("delete", batch)
    assert "There is no run or batch" in askq("status", run, code=2).stderr


def test_run_and_ask_use_the_fleets_agents(crew, model):
    askq = crew.askq
    crew.worker("--agents", askq.write("agent.py", AGENTS), "--processes", 2)
    until(lambda: len(crew.do(crew.store.fleet.workers())) == 2)
    askq("run", askq.questions(4), "--api", "responses")
    assert askq.rows()[3]["answer"] == standard_answer(3)
    asked = askq("ask", "Why?\x1b[2J", "--agent", "poet", "--param", "top_p=0.5")
    assert asked.stdout == "Answer to: Why?\\x1b[2J\n"
    request = model.requests()[-1]
    assert request["messages"][0]["content"] == "Rhyme."
    assert (request["temperature"], request["top_p"]) == (1, 0.5)


def test_a_workers_documents_and_mcp_servers_serve_submitted_batches(crew, model):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/agent/mcp/server.py"), "stdio"]}
    mcp = crew.askq.write("mcp.json", json.dumps({"mcpServers": {"s": server}}))
    crew.worker("--mcp", mcp, "--docs", ROOT / "examples/questionnaire/policies")
    batch = crew.submit(
        ['Call s_add {"a": 2, "b": 3}', 'Call search_documents {"query": "backups"}']
    )
    crew.wait(batch)
    added, found = crew.askq.json("results", batch)
    assert (added["answer"], added["sources"]) == ("5", "")
    assert found["sources"].startswith("data.md")


def test_a_worker_that_starts_before_its_redis_waits_for_it(crew, redis):
    redis.kill()
    worker = crew.askq.start("worker")
    until(lambda: "Redis is away" in worker.output)
    redis.start()
    crew.check_answered(crew.submit(2))
    worker.signal(signal.SIGTERM)
    assert worker.wait() == 0


def test_ask_shows_its_steps_and_critique_apart_from_the_answer(askq):
    done = askq("ask", standard_question(1), "--critique")
    assert done.stdout == f"{standard_answer(1)}\n"
    assert "calculate -> 18\n  critique: not called\nIteration 2" in done.stderr
    assert "critique: called, score 8/10" in done.stderr


def test_chat_sends_the_earlier_turns(askq, model):
    assert askq("chat", input="one\n\ntwo\n").stdout == "Answer to: one\nAnswer to: two\n"
    said = [message["content"] for message in model.requests()[-1]["messages"][1:]]
    assert said == ["one", "Answer to: one", "two"]
