import os
import sys

import pytest

from askq.agent.confined_child import MOST_IDLE_BYTES
from askq.agent.confinement import OverLimit, confined
from askq.core.errors import Problem
from askq.core.words import PAGE, READER, the, worded


def spin() -> int:
    return sum(range(10**15))


def own_pid() -> int:
    return os.getpid()


def take(size: int) -> int:
    return len(bytearray(size))


def refuse() -> None:
    raise Problem(f"{worded(the.model)} or {the.model}", "too_large")


@pytest.fixture(autouse=True)
def _importable(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    monkeypatch.setattr("askq.agent.confinement._idle", idle := [])
    yield
    for child in idle:
        with child:
            child.destroy()


@pytest.mark.skipif(sys.platform != "linux", reason="macOS limits no memory")
def test_a_call_over_a_limit_costs_only_its_child():
    with pytest.raises(OverLimit):
        confined(0.05, spin)
    with pytest.raises(OverLimit):
        confined(60, take, 3 * 2**30)
    assert confined(60, take, 5) == 5


def test_a_child_serves_the_next_call_however_large_its_parent_is():
    ballast = b"x" * MOST_IDLE_BYTES
    assert confined(60, own_pid) == confined(60, own_pid)
    del ballast


def test_a_problem_comes_back_with_its_code_and_is_worded_for_the_reader():
    token = READER.set(PAGE)
    with pytest.raises(Problem) as raised:
        confined(60, refuse)
    READER.reset(token)
    assert (raised.value.code, str(raised.value)) == ("too_large", "“Model” or --model")
