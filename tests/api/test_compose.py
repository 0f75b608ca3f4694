"""docker-compose.yml: each service's own command, environment and check, as local processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from askq.api import Client
from tests.model_server import standard_answer, standard_question
from tests.needs import need
from tests.stack import Command, free_port, until

ROOT = Path(__file__).parents[2]
TOKEN = "0123456789abcdef0123"


def config(env_file, folder=ROOT, **shell):
    need(shutil.which("docker-compose"), "docker-compose")
    words = ["docker-compose", "--env-file", env_file, "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **shell}
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture
def rendered(tmp_path, model):
    filled = (ROOT / ".env.example").read_text()
    for name, value in (model.env | {"ASKQ_TOKEN": TOKEN, "REDIS_PASSWORD": "secret"}).items():
        filled = filled.replace(f"{name}=", f"{name}={value}")
    (tmp_path / "filled.env").write_text(re.sub(r"# (?=[A-Z_]+=)", "", filled))
    done = config(tmp_path / "filled.env")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_nothing_starts_without_its_secrets():
    assert "Set it in .env" in config(ROOT / ".env.example").stderr


def test_redis_is_private_and_only_workers_have_the_key(rendered):
    services = json.loads(rendered)["services"]
    ports = {n: [p["host_ip"] for p in s["ports"]] for n, s in services.items() if "ports" in s}
    assert ports == {"api": ["127.0.0.1"], "flower": ["127.0.0.1"]}
    assert [n for n, s in services.items() if "OPENAI_API_KEY" in s["environment"]] == ["worker"]
    worker = services["worker"]
    assert int(worker["stop_grace_period"].removesuffix("s")) > int(worker["command"][-1]) + 3


def test_workers_alone_get_the_rest_of_the_environment(tmp_path):
    in_file = dict.fromkeys(["OTEL_BSP_SCHEDULE_DELAY", "SHOP_KEY", "OPENAI_PROJECT_ID"], "1")
    in_shell = dict.fromkeys(["OPENAI_ORG_ID", "https_proxy", "OTEL_EXPORTER_OTLP_ENDPOINT"], "2")
    lines = in_file | {"ASKQ_TOKEN": TOKEN, "REDIS_PASSWORD": "secret"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in lines.items()))
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    services = json.loads(config(".env", tmp_path, **in_shell).stdout)["services"]
    worker = services.pop("worker")["environment"]
    assert worker.items() >= (in_file | in_shell | {"ASKQ_TOKEN": ""}).items()
    assert not any(each["environment"].keys() & (in_file | in_shell) for each in services.values())


def test_the_image_has_every_extra_that_a_fleet_can_use():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = sorted(project["optional-dependencies"].keys() - {"dev", "docs", "local"})
    assert f"askq[{','.join(extras)}]" in (ROOT / "Dockerfile").read_text()


def test_services_become_healthy_and_answer_a_batch(rendered, tmp_path):
    need(shutil.which("redis-cli"), "redis-server and redis-cli")
    ports = {port: str(free_port()) for port in ("6379", "8000", "5555")}
    local = re.sub(r"\b(6379|8000|5555)\b", lambda match: ports[match[0]], rendered)
    local = local.replace("@redis:", "@127.0.0.1:").replace("0.0.0.0", "127.0.0.1")
    services = json.loads(local)["services"]
    services["redis"]["command"] += ["--bind", "127.0.0.1"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def env(name):
        return {"PATH": path} | {
            k: v for k, v in services[name]["environment"].items() if v is not None
        }

    def is_healthy(name):
        kind, *words = services[name]["healthcheck"]["test"]
        check = {"shell": kind == "CMD-SHELL", "env": env(name), "capture_output": True}
        return subprocess.run(words, cwd=tmp_path, **check).returncode == 0

    with ExitStack() as stack:
        commands = {}
        for name in ("redis", "worker", "api", "flower"):
            assert not is_healthy(name)
            commands[name] = Command(
                services[name]["command"], tmp_path, env(name), tmp_path / name
            )
            stack.callback(commands[name].kill)
            until(lambda name=name: name != "worker" or "Ready for" in commands[name].output)
            until(lambda name=name: is_healthy(name))
        with Client(f"http://127.0.0.1:{ports['8000']}", TOKEN) as client:
            batch = client.wait(client.submit_batch(map(standard_question, range(5))))
            assert [run.answer for run in client.runs(batch)] == [*map(standard_answer, range(5))]
        assert batch.max_cost == 50
        for name in ("flower", "api", "worker"):
            commands[name].signal(signal.SIGTERM)
            assert commands[name].wait() == 0
            assert TOKEN not in commands[name].output
            assert "secret" not in commands[name].output
