"""A tool that is down never becomes an answer, and one that dislikes some rows holds up none."""

import re

from tests.model_server import call
from tests.stack import until

TOOLS = '''
from pathlib import Path

def order(id: str) -> str:
    """Look up an order."""
    if Path("down").exists():
        raise ConnectionError("the database does not answer")
    if id in Path("missing").read_text().split():
        raise RuntimeError("no such order")
    return f"{id} has shipped"
'''


def orders(askq, count, missing=""):
    askq.write("missing", missing)
    file = askq.questions([f'Call order {{"id": "A{i}"}}' for i in range(count)])
    return "run", file, "--tools", askq.write("tools.py", TOOLS)


def shipped(count):
    return [f"A{i} has shipped" for i in range(count)]


def test_an_outage_is_waited_out_and_one_that_lasts_pauses_the_batch(askq, model):
    askq.write("down", "")
    askq.timing(untried_tool_s=1)
    command = askq.start(*orders(askq, 30))
    assert command.wait() == 3
    assert "paused (tool_failing)" in command.output
    assert "order raised ConnectionError: the database does not answer" in command.output
    assert {(row["status"], row["answer"]) for row in askq.rows()} == {("queued", "")}

    askq.timing()
    command = askq.start(*re.search(r"askq (resume \S+)", command.output)[1].split())
    until(lambda: "Waiting for a tool" in command.output)
    (askq.folder / "down").unlink()
    assert command.wait() == 0
    assert [row["answer"] for row in askq.rows()] == shipped(30)
    assert "tool_errors" not in askq.rows()[0]
    assert model.stats().calls == 60


def test_errors_of_single_rows_reach_the_model_and_are_counted_and_can_be_retried(askq, model):
    missing = [f"A{i}" for i in range(12)]
    done = askq(*orders(askq, 20, " ".join(missing)), "--concurrency", 4)
    assert [row["tool_errors"] for row in askq.rows()] == ["1"] * 12 + ["0"] * 8
    assert "no such order" in askq.rows()[0]["answer"]
    assert "12 runs" in done.stdout

    askq.write("missing", "")
    askq(*re.search(r"askq (retry \S+ --reason tool_errors)", done.stdout)[1].split())
    assert [(row["answer"], row["tool_errors"]) for row in askq.rows()] == [
        (answer, "0") for answer in shipped(20)
    ]
    assert [call.turn for call in model.ledger()[40:]] == [1] * 12
    assert "no such order" not in str(model.requests()[40:])


def test_an_outage_is_waited_out_for_one_row_that_is_added_later(askq, model):
    askq(*orders(askq, 4))
    askq.write("down", "")
    command = askq.start(*orders(askq, 5))
    until(lambda: "Waiting for a tool" in command.output or command.process.poll() is not None)
    (askq.folder / "down").unlink()
    assert command.wait() == 0
    assert [row["answer"] for row in askq.rows()] == shipped(5)


REFUND = """
from askq.agent import tool

@tool(once=True)
def refund(id: str, amount: int) -> str:
    with open("refunds", "a") as log:
        log.write(f"{id} ")
    return "Refunded."
"""


def test_a_retry_of_tool_errors_repeats_no_call_of_a_once_tool(askq, model):
    askq.write("missing", "A1")
    same = call("refund", {"id": "A1", "amount": 5}), call("refund", {"amount": 5, "id": "A1"})
    other = call("refund", {"id": "A2", "amount": 5})
    model.script("Q", call("order", {"id": "A1"}), same[0], "Done.", same[1], other, "Both.")
    done = askq("run", askq.questions(["Q"]), "--tools", askq.write("tools.py", TOOLS + REFUND))
    askq.write("missing", "")
    askq(*re.search(r"askq (retry \S+ --reason tool_errors)", done.stdout)[1].split())
    assert (askq.rows()[0]["answer"], (askq.folder / "refunds").read_text()) == ("Both.", "A1 A2 ")
