"""A real `askq serve`, and requests to it."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass

import httpx2

from tests.stack import Command, all_worded, until

TOKEN = "test-token-0123456789abcdef"
PLAIN = {"trust_env": False, "verify": False}
"""For a client of http://127.0.0.1, which would otherwise spend 80 ms on loading certificates."""


@dataclass
class Service:
    url: str
    token: str
    command: Command

    def __enter__(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=60, **PLAIN)
        self._keys = ExitStack()
        return self

    def __exit__(self, *_):
        self._keys.close()
        self.http.close()

    @property
    def link(self):
        return f"{self.url}/#token={self.token}"

    def call(self, method, path, status, **options):
        """The reply's JSON. An error must be a problem document."""
        reply = self.http.request(method, path, **options)
        assert reply.status_code == status, reply.text
        all_worded(reply.text)
        if status >= 400:
            assert reply.headers["content-type"] == "application/problem+json"
            assert reply.json()["status"] == status
        return reply.json() if reply.content else None

    def get(self, path, status=200, /, **params):
        return self.call("GET", path, status, params=params)

    def post(self, path, status=200, /, **body):
        return self.call("POST", path, status, json=body or None)

    def key(self, name, budget_usd=None):
        """The service as a new key sees it. Its name gets a number, since no key is deleted."""
        name = f"{name}{len(self.get('/api/keys')['items'])}"
        token = self.post("/api/keys", 201, name=name, budget_usd=budget_usd)["token"]
        colleague = self._keys.enter_context(Service(self.url, token, self.command))
        colleague.name = name
        return colleague

    def ask(self, question, **settings):
        return self.post("/api/runs", 202, question=question, **settings)

    def submit(self, questions, **settings):
        return self.post("/api/batches", 202, questions=questions, **settings)

    def wait(self, record):
        """The run once it has ended, or the batch once it is not running."""
        kind = "runs" if "row" in record else "batches"
        found = self.get(f"/api/{kind}/{record['id']}", wait=50)
        assert found["status"] not in ("queued", "running"), found
        return found


def events_in(text):
    """Each server-sent event as (name, id, data)."""
    found = re.findall(r"^(?:id: (\d+)\n)?event: (\w+)\ndata: (.*)\n\n", text, re.MULTILINE)
    return [(name, id, json.loads(data)) for id, name, data in found]


def printed(command, pattern):
    """The first group of the pattern, once the command has printed it."""

    def search():
        assert command.process.poll() is None, command.output
        return re.search(pattern, command.output)

    return until(search)[1]


def serve(askq, *options):
    """Use with `with`. The port is open at once, and the first request waits for the server."""
    command = askq.start("serve", "--port", 0, "--token", TOKEN, *options)
    return Service(printed(command, r"askq: +(http://\S+)/#"), TOKEN, command)
