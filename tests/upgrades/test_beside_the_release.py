"""During an upgrade, the release's programs run beside today's."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.api.serving import serve
from tests.model_server import standard_answer
from tests.stack import Askq, until


@contextmanager
def stopped(command):
    processes = command.descendants()
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def test_the_released_client_works_with_today_s_service(released, fleet):
    fleet.start("worker")
    with serve(fleet) as service:
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("released_client.py")],
            cwd=fleet.folder,
            env=fleet.env | released | {"ASKQ_URL": service.url, "ASKQ_TOKEN": service.token},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr


def test_a_released_worker_and_today_s_finish_one_batch_together(released, crew, model, tmp_path):
    """Each goes on with a run that the other has begun."""

    def holders():
        return [run.worker for run in crew.runs(id)[:2]]

    def hold(turn):
        model.configure(hold=True, hold_from_turn=turn)

    def are_held(turn, count):
        return sum(entry.turn == turn for entry in model.ledger()) == count

    (tmp_path / "old").mkdir()
    with Askq(tmp_path / "old", **crew.askq.env | released) as old:
        hold(1)
        workers = [old.start("worker", "--concurrency", 1)]
        until(lambda: crew.redis.client.zcard("askq:workers"))  # As in an upgrade, it was first.
        workers.append(crew.askq.start("worker", "--concurrency", 1))
        limits = ("--price", "1,100", "--max-output-tokens", 20, "--max-cost", 1)
        id = old("submit", old.questions(10), *limits).stdout.strip()
        until(lambda: are_held(1, 2))
        assert any("askq.cli.children" in each.cmdline() for each in workers[0].descendants())
        first_holders = holders()

        crew.do(crew.store.batches.pause(id))
        model.configure(hold=False)
        crew.wait(id)
        hold(2)
        # Runs are fed in order, so the first goes to the second's worker while its own is still.
        with stopped(next(each for each in workers if first_holders[0] in each.output)):
            crew.do(crew.store.batches.resume(id))
            until(lambda: are_held(2, 1))
        until(lambda: are_held(2, 2))
        assert holders() == first_holders[::-1]

        model.configure(hold=False)
        crew.check_answered(id)
        assert model.stats().calls == 30
        old("results", id, "-o", "out.csv")
        assert [row["answer"] for row in old.rows("out.csv")] == [*map(standard_answer, range(10))]
