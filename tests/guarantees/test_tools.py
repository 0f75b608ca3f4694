"""A tool that misbehaves affects only its own run in the end."""

from pathlib import Path

import pytest

from tests.stack import until

TOOLS = Path(__file__).with_name("unruly_tools.py")


@pytest.mark.parametrize(
    ("tool", "said", "deaths"),
    [
        ("hang", "timed out", 0),
        ("isolated_exit", "exit", 0),
        ("exit_process", "exit", 2),
        ("hold_the_gil", "timed out", 2),
    ],
)
def test_unruly_tool_becomes_an_error_in_its_own_run(crew, model, tool, said, deaths):
    crew.askq.timing(stuck_s=6)  # Just after its lease has lapsed.
    crew.workers(2 if tool == "hold_the_gil" else 1, "--tools", TOOLS)
    model.configure(latency_s=0.2)
    neighbours, unruly = crew.submit(10), crew.submit([f"Call {tool} {{}}"], tool_timeout=2)
    assert crew.wait(unruly).counts["succeeded"] == 1
    (run,) = crew.runs(unruly)
    assert run.answer.startswith("Error:")
    assert said in run.answer
    assert crew.interruptions(unruly) == ["worker_lost"] * deaths
    crew.check_answered(neighbours)


def test_worker_goes_on_while_an_async_tool_blocks(crew):
    crew.worker("--tools", TOOLS)
    blocked, mark = crew.submit(["Call block {}"]), crew.askq.folder / "blocking"
    until(mark.exists)
    crew.wait(others := crew.submit(["Call query {}"] * 4))
    mark.unlink()
    crew.wait(blocked)
    assert [run.answer for run in crew.runs(others) + crew.runs(blocked)] == ["42"] * 4 + ["done"]
    assert crew.interruptions(blocked) == []


def test_once_tool_is_not_run_again_after_a_kill(crew):
    worker, sent = crew.worker("--tools", TOOLS), crew.askq.folder / "sent"
    batch = crew.submit(["Call send_mail {}"])
    until(lambda: sent.exists() and sent.read_text())
    worker.workers()[0].kill()
    crew.wait(batch)
    assert "outcome is unknown" in crew.runs(batch)[0].answer
    assert sent.read_text() == "x"
