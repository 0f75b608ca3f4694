"""The real parts that tests run on: a Redis, and askq's own commands as processes."""

import csv
import json
import os
import re
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil
from redis import Redis, RedisError

from askq.local.embedded_redis import find_server
from tests.model_server import standard_question
from tests.warm import SPARE, Forked, can_fork

ASKQ = os.environ.get("ASKQ_UNDER_TEST") or str(Path(sys.executable).with_name("askq"))
os.environ["PATH"] = f"{Path(__file__).parent / 'local' / 'bin'}{os.pathsep}{os.environ['PATH']}"
_find_server = cache(find_server)


def until(condition, timeout_s=40):
    """The condition's first true value. In a long wait it is asked less often."""
    began = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - began
        assert waited_s < timeout_s, f"not true after {timeout_s} s: {condition}"
        time.sleep(min(max(waited_s / 20, 0.02), 0.1))
    return value


def all_worded(output):
    """No message may leave askq in the form that core/words.py has yet to word."""
    assert not re.search(r"([\ufdd0\ufdd2]|\\ufdd[02])[a-z0-9]", output), output
    return output


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = Redis(port=self.port, host="127.0.0.1", decode_responses=False, retry=None)
        settings = {"bind": "127.0.0.1", "appendonly": "yes", "save": "", **settings}
        settings |= {"port": self.port, "dir": folder}
        words = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
        self._command = [_find_server(), *words]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(self._answers)

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def kill_with_all_written(self):
        """With `everysec`, Redis answers writes that it holds back until a slow fsync ends."""
        self.client.config_set("appendfsync", "always")
        self.kill()

    def _answers(self):
        assert self.process.poll() is None, "redis-server has exited"
        with suppress(RedisError):
            return self.client.ping()


def name_in_fleet(process):
    """None if it is no worker. A fork's environment cannot be read, so it bears that name."""
    with suppress(psutil.Error, KeyError):
        if process.name().startswith("askq-"):
            return f"{process.name()}@{socket.gethostname()}"
        if process.cmdline()[-2:] == ["askq.local.children", "worker"]:
            return json.loads(process.environ()["ASKQ_CHILD_ORDERS"])["name"]
    return None


def _is_askqs(process):
    with suppress(psutil.NoSuchProcess):
        return process.name() != SPARE


class Command:
    """An askq command in the background. Its two streams go to one file."""

    def __init__(self, words, folder, env, log, *, warm=False, **options):
        self._log = log
        options.setdefault("stdin", subprocess.DEVNULL)
        with log.open("wb") as file:
            if warm:
                self.process = Forked(words, folder, env, [os.devnull, log, log])
            else:
                self.process = subprocess.Popen(
                    words, cwd=folder, env=env, stdout=file, stderr=file, **options
                )

    @property
    def output(self):
        return all_worded(self._log.read_text())

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return [*filter(_is_askqs, psutil.Process(self.process.pid).children(recursive=True))]
        return []

    def workers(self):
        """The processes that hold runs."""
        return [*filter(name_in_fleet, self.descendants())]

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout_s=60):
        return self.process.wait(timeout_s)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Terminal:
    """An askq command at a terminal. Use with `with`."""

    def __init__(self, askq, *words):
        self._window, self._tty = os.openpty()
        self._shown, words, env = b"", [ASKQ, *map(str, words)], askq.env | {"TERM": "xterm"}
        if askq.warm and can_fork(env):
            self._process = Forked(words, askq.folder, env, [os.ttyname(self._tty)] * 3)
        else:
            streams = dict.fromkeys(["stdin", "stdout", "stderr"], self._tty)
            self._process = subprocess.Popen(words, cwd=askq.folder, env=env, **streams)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._window)
        os.close(self._tty)

    @property
    def shown(self):
        while select.select([self._window], [], [], 0)[0]:
            self._shown += os.read(self._window, 65536)
        return self._shown.decode(errors="replace")

    def type(self, text):
        os.write(self._window, text.encode())

    def wait(self, unless_shown="\0"):
        """Its exit code, or None if it shows that text first."""
        until(lambda: unless_shown in self.shown or self._process.poll() is not None)
        return self._process.poll()


class Askq:
    """Runs askq as a user would, in a folder of their own."""

    def __init__(self, folder, *, warm=False, **env):
        self.folder = folder
        self.warm = warm and "ASKQ_UNDER_TEST" not in os.environ
        """Whether commands may be forked with their imports done: see warm.py."""
        left_out = ("ASKQ_", "OPENAI_", "AZURE_OPENAI_", "PYTHONDONTWRITEBYTECODE")
        left_out += ("SEARXNG_", "TAVILY_", "SERPER_")
        left_out += ("ANTHROPIC_", "GEMINI_", "GOOGLE_", "GROQ_", "OPENROUTER_", "OLLAMA_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(left_out)} | env
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self.started:
            command.kill()

    def __call__(self, *words, code=0, input="", timeout_s=120):
        done = self._run([ASKQ, *map(str, words)], input, timeout_s)
        assert done.returncode == code, done.output
        assert code != 2 or "Traceback" not in done.output, done.output
        return done

    def python(self, program):
        """A user's own program."""
        with NamedTemporaryFile("w", suffix=".py") as file:
            print(program, file=file, flush=True)
            return self._run([sys.executable, "-P", file.name], "", 120)

    def _run(self, words, input, timeout_s):
        if self.warm and not input and can_fork(self.env):
            done = self._forked(words, timeout_s)
        else:
            options = {"cwd": self.folder, "env": self.env, "input": input, "timeout": timeout_s}
            done = subprocess.run(words, capture_output=True, text=True, **options)
        done.output = all_worded(done.stdout + done.stderr)
        return done

    def _forked(self, words, timeout_s):
        with NamedTemporaryFile("r") as out, NamedTemporaryFile("r") as err:
            process = Forked(words, self.folder, self.env, [os.devnull, out.name, err.name])
            try:
                code = process.wait(timeout_s)
            finally:
                process.kill()
            return subprocess.CompletedProcess(words, code, out.read(), err.read())

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def start(self, *words, **options):
        log = self.folder / f"command-{len(self.started)}.log"
        warm = self.warm and not options and can_fork(self.env)
        command = Command(
            [ASKQ, *map(str, words)], self.folder, self.env, log, warm=warm, **options
        )
        self.started.append(command)
        return command

    def timing(self, **intervals):
        """For the commands that start from now on. Shorten only what may pass early with no harm.

        On a busy machine it will: so a short lease suits a worker that is to die, and no other.
        """
        self.env["ASKQ_TIMING"] = json.dumps(intervals)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def questions(self, questions, name="q.csv"):
        """A file of these questions, or of so many standard ones."""
        if isinstance(questions, int):
            questions = map(standard_question, range(questions))
        with (self.folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([["id", "question"], *enumerate(questions)])
        return name

    def rows(self, name="q.answers.csv"):
        with (self.folder / name).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))
