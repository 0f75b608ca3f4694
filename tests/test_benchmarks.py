"""The benchmarks' harness measures the right processes, and believes no wrong answer."""

import pkgutil
import subprocess
import sys
import time
from functools import partial
from importlib import import_module

import pytest

import benchmarks
from benchmarks.meter import Meter
from benchmarks.trial import run_askq, run_contender
from benchmarks.work import Invalid, Work
from tests.model_server import standard_answer, standard_question

WORK = Work(count=4, concurrency=2, latency_s=0.05)
run_floor = partial(run_contender, "floor")


class Misasked(Work):
    def question(self, i):
        return standard_question(99 if i == 2 else i)


@pytest.mark.parametrize(
    ("run", "roles"),
    [(run_askq, {"command", "worker", "redis", "keeper"}), (run_floor, {"command"})],
    ids=["askq", "floor"],
)
def test_every_process_and_call_is_counted(run, roles):
    trial = run(WORK)
    assert set(trial.cpu_ms) == roles
    assert all(trial.peak_mb[role] > 0 for role in roles)
    assert (len(trial.ledger), trial.extra_calls) == (12, 0)


@pytest.mark.parametrize("run", [run_askq, run_floor], ids=["askq", "floor"])
def test_wrong_answer_is_caught(run):
    with pytest.raises(Invalid, match="What is 99"):
        run(Misasked(count=3, latency_s=0))


@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 2, 1, 3]], ids=["missing", "swapped"])
def test_answers_must_be_complete_and_in_order(rows):
    with pytest.raises(Invalid):
        WORK.check([standard_answer(row) for row in rows])


def test_process_that_ends_keeps_its_cpu_time():
    code = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        with Meter(process.pid) as meter:
            alive = time.time()
            process.communicate(b"\n")
            gone = time.time()
    assert meter.cpu_s(alive, gone)["command"] >= 0
    assert meter.cpu_s(1, gone)["command"] > 0.1


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(benchmarks.__path__)])
def test_benchmark_imports_only_what_exists(name):
    assert import_module(f"benchmarks.{name}").__doc__
