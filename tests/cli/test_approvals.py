"""Approval from the command line, through real workers."""

import json
import re

from askq.cli.summary import call_text
from askq.store.records import Approval
from tests.agent.mcp.test_mcp import STDIO, config
from tests.model_server import call, say
from tests.stack import Terminal, until

TOOLS = '''
def refund(order: str) -> str:
    """Give the money back."""
    with open("refunded.txt", "a") as file:
        print(order, file=file)
    return f"Refunded {order}."
'''


def test_the_rest_goes_on_and_the_last_decision_finishes_the_file(askq):
    refunds = [f'Call refund {{"order": "{order}"}}' for order in "AB"]
    file, tools = askq.questions([*refunds, "Hi"]), askq.write("tools.py", TOOLS)
    paused = askq("run", file, "--tools", tools, "--approve", "refund", code=3)
    assert "paused (approval): 2 queued, 1 succeeded" in paused.stdout
    first, second = map(json.loads, askq("approvals", "--json").stdout.splitlines())
    assert (first["tool"], first["arguments"]) == ("refund", {"order": "A"})
    for again in (
        ["run", file, "--tools", tools],
        ["resume", first["batch_id"], "--approve", "calculate"],
    ):
        assert "each call of refund waited" in askq(*again, code=2).stderr
    assert not (askq.folder / "refunded.txt").exists()

    askq(*re.search(r"askq (approve .*)", paused.stdout)[1].split(), code=3)
    assert "already approved" in askq("deny", first["run_id"], code=2).stderr
    askq("deny", second["run_id"], "--note", "Too old.")
    answers = [row["answer"] for row in askq.rows()]
    assert answers[0::2] == ["Refunded A.", "Answer to: Hi"]
    assert answers[1].endswith("Their note: Too old.")
    assert (askq.folder / "refunded.txt").read_text() == "A\n"


def test_a_name_that_is_no_tools_is_refused_before_anything_is_spent(askq, model):
    servers = config(askq.folder, s=STDIO)
    said = askq("run", askq.questions(1), "--mcp", servers, "--approve", "s_nope", code=2).stderr
    assert re.search(r"'s_nope', but there is no such tool. The tools are: .* s_\w+", said)
    assert not model.ledger()


def test_ask_prompts_in_a_terminal_and_takes_no_yes_that_was_typed_ahead(askq, model):
    model.script("Q", *(call("refund", {"order": order}) for order in "AB"), say("Done."))
    options = ("--tools", askq.write("tools.py", TOOLS), "--approve", "refund")
    with Terminal(askq, "ask", "Q", *options) as terminal:
        terminal.type("y\n")
        until(lambda: terminal.shown.count("[y/n]") == 1)
        terminal.type("n\nNot that one.\n")
        until(lambda: terminal.shown.count("[y/n]") == 2)
        terminal.type("y\n")
        assert terminal.wait() == 0
        assert terminal.shown.count("Their note: Not that one.") == 1
    assert (askq.folder / "refunded.txt").read_text() == "B\n"


def test_arguments_can_neither_steer_the_terminal_nor_hide():
    arguments = {"to": "Zoë\x1b[2K\r\u202e\u200b\U000e0041\x9b" + "x" * 5000}
    approval = Approval(run_id="", batch_id="", call="", tool="t", arguments=arguments, question="")
    text = call_text(approval)
    assert text.isprintable()
    assert text.startswith('t({"to": "Zoë\\u001b')
    assert json.loads(text[2:-1]) == arguments
