"""`askq up`, and the real Flower that it starts."""

import signal
from contextlib import suppress

import httpx2
import psutil

from askq.api import Client
from tests.api.serving import printed
from tests.model_server import error
from tests.stack import is_gone, until


def start_up(askq):
    up = askq.start("up", "--port", 0, "--flower-port", 0)
    url, token = printed(up, r"askq: +(\S+)").split("/#token=")
    assert url.startswith("http://127.0.0.1:")
    address = printed(up, r"Flower: (\S+)")
    flower = httpx2.Client(base_url=address, auth=("askq", token), timeout=60, trust_env=False)
    return up, Client(url, token), flower


def test_flower_shows_each_attempt_and_terminating_one_cancels_its_run(askq, model):
    def tasks():
        found = flower.get("/api/tasks").json()
        return {id: (task["state"], task["args"]) for id, task in found.items()}

    def workers():
        return flower.get("/workers?json=1").json()["data"]

    _, client, flower = start_up(askq)
    with client, flower:
        assert flower.get("/api/tasks", auth=None).status_code == 401
        assert flower.get("/api/tasks", auth=("askq", client.add_key("a").token)).status_code == 401
        until(workers)
        model.script("long", error(400, "maximum context length"))
        good, bad = (client.wait(client.submit(question)) for question in ("fine", "long"))
        client.wait(client.retry(bad))
        model.configure(hold=True)
        held = client.submit("held")
        states = [
            (good, 1, "SUCCESS"),
            (bad, 1, "FAILURE"),
            (bad, 2, "FAILURE"),
            (held, 1, "STARTED"),
        ]
        until(lambda: tasks() == {f"{r.id}-{n}": (s, f"('{r.id}',)") for r, n, s in states})
        until(lambda: [worker["active"] for worker in workers()] == [1])
        assert "context_overflow" in flower.get(f"/api/task/info/{bad.id}-1").json()["exception"]

        assert flower.post(f"/api/task/revoke/{held.id}-1?terminate=true").is_success
        assert client.wait(held).status == "cancelled"
        until(lambda: tasks()[f"{held.id}-1"][0] == "REVOKED")
        model.configure(hold=False)
        until(lambda: client.get_run(held.id).cost_usd)  # The call in flight has landed.
        until(lambda: [worker["active"] for worker in workers()] == [0])


def test_whatever_dies_is_started_again_and_ctrl_c_stops_all(askq):
    up, client, flower = start_up(askq)
    with client, flower:
        first = client.wait(client.submit("one"))
        victims = [p for p in up.descendants() if "redis_keeper" not in " ".join(p.cmdline())]
        assert len(victims) == 4
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        until(lambda: all(map(is_gone, victims)))
        assert client.wait(client.submit("two")).answer == "Answer to: two"
        assert client.get_run(first.id) == first
        assert flower.get("/api/tasks").is_success
    processes = up.descendants()
    up.signal(signal.SIGINT)
    assert up.wait() == 0
    until(lambda: all(map(is_gone, processes)))
    assert (askq.folder / ".askq/token").stat().st_mode & 0o077 == 0
