"""A machine or a Redis that askq cannot use gets one line, with the cause and the way out."""

import os
import subprocess
import sys

import pytest

from askq.core.errors import Refusal
from askq.local import embedded_redis
from askq.store.errors import StoreError
from askq.store.store import Store
from tests.stack import ASKQ, RedisServer, free_port

AS_ON_WINDOWS = """
import asyncio, sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "uvloop"]))
from askq.api import Client
Client("http://localhost", "token").close()
sys.platform = "win32"
from askq.cli.main import main
"""


def one_line(words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def test_windows_has_the_client_and_is_sent_to_wsl_for_the_commands():
    assert "WSL" in one_line([sys.executable, "-P", "-c", AS_ON_WINDOWS])


def test_read_only_home(askq):
    (askq.folder / ".askq").mkdir(mode=0o500)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    said = one_line([*as_a_user, ASKQ, "run", askq.questions(1)], cwd=askq.folder, env=askq.env)
    assert ".askq, and cannot write there (Permission denied)" in said
    assert "--home" in said


def test_redis_that_is_too_old_or_built_for_another_system(tmp_path, monkeypatch):
    (old := tmp_path / "old").write_text("#!/bin/sh\necho Redis server v=6.2.1\n")
    (foreign := tmp_path / "foreign").write_bytes(b"\x7fELF")
    for path in (old, foreign):
        path.chmod(0o700)
    monkeypatch.setattr(embedded_redis, "_servers", lambda: [old, foreign])
    (tmp_path / "brew").touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match=r"--redis, or install one: brew install redis$"):
        embedded_redis.find_server()


@pytest.mark.parametrize("rules", [("resetkeys", "~askq:*"), ("-brpop",)])
def test_worker_stops_if_redis_forbids_what_celery_needs(fleet, redis, rules):
    redis.client.execute_command("ACL", "SETUSER", "default", *rules)
    said = fleet("worker", code=2, timeout_s=40).stderr
    assert "This Redis forbids what askq needs" in said


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("cluster-enabled yes\ncluster-port {port}", "is a cluster"),
        ("user default on nopass ~* &* +@all -@scripting", r"forbids .*script\|load"),
        ("user default on nopass ~* &* +@all -time -llen", "forbids LLEN, TIME,"),
        ("user default on nopass ~* resetchannels +@all", "forbids .*PUBLISH"),
        ("user default on nopass ~other:* &* +@all", "forbids"),
        ('rename-command EVALSHA ""', "forbids .*EVALSHA"),
        ('rename-command SETRANGE ""', "forbids SETRANGE,"),
    ],
)
async def test_redis_that_cannot_serve_is_refused_on_connecting(tmp_path, setting, said):
    (tmp_path / "more.conf").write_text(setting.format(port=free_port()))
    with RedisServer(tmp_path, include=tmp_path / "more.conf") as redis:
        async with Store(redis.url) as store:
            with pytest.raises(StoreError, match=said) as refusal:
                await store.link.call("PING")
    assert "\n" not in str(refusal.value)
