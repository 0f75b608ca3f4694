"""A fleet on a virtual clock: the real scripts, gate and loop, against a provider made of numbers.

An hour of it takes seconds, and a seed fixes every figure. Only Celery and HTTP are left out.
"""

import asyncio
import random
import selectors
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

from redis import Connection

from askq.agent import Agent
from askq.agent.models.failures import Failure
from askq.agent.models.prices import Overcharge
from askq.agent.steps import Reply, ToolCall
from askq.core.settings import Settings
from askq.core.timing import TIMING
from askq.store.batches import Batches
from askq.store.connection.link import pack
from askq.store.connection.scripts import invocation, scripts
from askq.store.fleet import Fleet as Members
from askq.store.membership import Membership
from askq.store.questions import Question
from askq.store.records import AgentInfo, Worker
from askq.store.submitting import Submission, submit
from askq.workers.attempts import Attempts
from askq.workers.batch_plans import BatchPlans
from askq.workers.feeding import feed_once
from tests.model_server.limits import Limits

EPOCH_S = 1_800_000_000
NETWORK_S = 0.01
TURNS = 3
PRICE = (0.75, 4.5)


class VirtualTime(asyncio.SelectorEventLoop):
    """Jumps to the next timer instead of waiting for it."""

    def __init__(self):
        self._now, selector = 0.0, selectors.DefaultSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        assert timeout is not None, "nothing is left to wait for"
        self._now += timeout
        return []

    def time(self):
        return self._now


def now():
    return asyncio.get_running_loop().time()


class VirtualLink:
    """Gives each script the virtual time, as two last arguments, in the place of Redis's."""

    def __init__(self, client):
        self._waiting = []
        clock = "{table.remove(ARGV), table.remove(ARGV)}"
        self._digests = {
            name: client.script_load(source.replace("call('TIME')", clock))
            for name, (_, source) in scripts().items()
        }
        self._connection = Connection(
            "127.0.0.1", client.get_connection_kwargs()["port"], protocol=2
        )

    def close(self):
        self._connection.disconnect()

    def call(self, *command):
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_later(0.001, self._send_all)
        self._waiting.append((command, reply := loop.create_future()))
        return reply

    def _send_all(self):
        waiting, self._waiting, time = self._waiting, [], self._time()
        commands = [(*each, *time[::-1]) if each[0] == "EVALSHA" else each for each, _ in waiting]
        self._connection.send_packed_command([b"".join(map(pack, commands))], check_health=False)
        for command, reply in waiting:
            found = self._connection.read_response()
            if not reply.cancelled():
                reply.set_result(time if command == ("TIME",) else found)

    def script(self, name, /, **arguments):
        _, _, *rest = invocation(name, arguments)
        return self.call("EVALSHA", self._digests[name.partition(".")[0]], *rest)

    def _time(self):
        return divmod(round((EPOCH_S + now()) * 1e6), 10**6)


class Call(NamedTuple):
    question: str
    turn: int
    started: float
    limit: int | None
    charged: int


@dataclass
class Provider:
    """Stands where the model client does. Every question takes three calls."""

    latency_s: float | Callable[[random.Random], float] = 0.5
    output_tokens: int | Callable[[random.Random, int], int] = 10
    """Or a function of the generator and the turn."""
    slots: int | None = None
    rpm: int | None = None
    tpm: int | None = None
    limit_headers: bool = True
    bucket_rpm: int | None = None
    """A limit that refills steadily, with ten seconds' worth to begin with, and is never stated."""
    refuse_rate: float = 0
    silent: tuple[float, float] = (0, 0)
    """Between these times it answers nothing. Calls wait."""
    fail: Callable[[str], Failure | None] = lambda _question: None
    seed: int = 0

    calls: list[Call] = field(default_factory=list)
    spans: list[tuple[float, float]] = field(default_factory=list)
    """When it worked on each call."""
    failed: Counter = field(default_factory=Counter)
    """By question."""
    bill_usd = busy_s = 0.0
    in_flight = 0

    def __post_init__(self):
        self._random, self._limits = random.Random(self.seed), Limits()
        self._slots = asyncio.Semaphore(self.slots) if self.slots else nullcontext()
        self._bucket_at = -10.0
        self.provider = SimpleNamespace(name="sim")
        self.name, self.wire_name, self.gate = "m", "m", "sim:m"
        self.notes = {}

    def price(self):
        return True

    def encode(self, request):
        """As many bytes as the prompt has, which is all that the gate looks at."""
        return Payload(request)

    def room_for(self, _request):
        return nullcontext()

    def expected_tokens(self, request, size):
        return max(round(size / 4), request.max_output_tokens or 0)

    def counted_tokens(self, request, reply, _stated):
        return max(reply.tokens, request.max_output_tokens or 0)

    def worst_cost_usd(self, request, size):
        return request.max_output_tokens and _cost(size, request.max_output_tokens)

    def overcharge(self, _request, _reply):
        return Overcharge()

    async def send(self, payload):
        request, started = payload.request, now()
        question, turn = request.entries[1].content, len(request.entries) - 2
        wanted = _draw(self.output_tokens, self._random, turn)
        prompt, output = len(payload) // 4, min(wanted, request.max_output_tokens or wanted)
        charged = max(prompt + output, request.max_output_tokens or 0)
        await asyncio.sleep(NETWORK_S)
        if failure := self.fail(question) or self._refusal(charged):
            self.failed[question] += 1
            await asyncio.sleep(NETWORK_S)
            raise replace(failure)
        self.calls.append(Call(question, turn, now(), request.max_output_tokens, charged))
        self.bill_usd += _cost(prompt, output)
        await self._work()
        more = [ToolCall(id="a", name="tool", arguments=f'{{"turn": {turn}}}')]
        reply = Reply(
            content="Done.",
            calls=more if turn < TURNS - 1 and question != "Say OK." else [],
            finish="length" if output < wanted else "stop",
            input_tokens=prompt,
            output_tokens=output,
            cost_usd=_cost(prompt, output),
            seconds=now() - started,
        )
        stated = self.limit_headers
        return reply, SimpleNamespace(rpm=stated * (self.rpm or 0), tpm=stated * (self.tpm or 0))

    async def _work(self):
        self.in_flight += 1
        try:
            async with self._slots:
                await asyncio.sleep(seconds := _draw(self.latency_s, self._random))
                self.busy_s += seconds
                self.spans.append((now() - seconds, now()))
            if self.silent[0] <= now() < self.silent[1]:
                await asyncio.sleep(self.silent[1] - now())
        finally:
            self.in_flight -= 1

    def _refusal(self, tokens):
        refusal, headers = self._limits.charge(self, tokens, now())
        if self.bucket_rpm:
            empty_at = max(self._bucket_at, now() - 10) + 60 / self.bucket_rpm
            refusal, self._bucket_at = (
                (True, self._bucket_at) if empty_at > now() else (0, empty_at)
            )
        if refusal or self._random.random() < self.refuse_rate:
            return too_many(float(headers.get("retry-after", 0)))
        return None


class Payload:
    def __init__(self, request):
        self.request = request

    def __len__(self):
        return 600 + 200 * len(self.request.entries) + len(self.request.entries[1].content)


def too_many(retry_after_s=None):
    return Failure("wait", "throttled", "The provider answered 429: Too many.", retry_after_s)


def _draw(value, *arguments):
    return value(*arguments) if callable(value) else value


def _cost(input_tokens, output_tokens):
    return round((PRICE[0] * input_tokens + PRICE[1] * output_tokens) / 1e6, 9)


class Simulated(Agent):
    provider = None

    def plan(self, submitted=None):
        return replace(super().plan(submitted), model=self.provider)


class Fleet:
    """Use `simulate`."""

    def __init__(self, link, group):
        self.link, self._group, self._count = link, group, 0
        self.batches, self.workers = Batches(link, None), Members(link).workers

    def start(self, provider, concurrency=200, **limits):
        """A worker."""
        self._count += 1
        agents = [AgentInfo(name="default", model="m", tools=[])]
        name, serves = f"w{self._count}", {"agents": agents, "provider": "sim"}
        about = Worker(name=name, concurrency=concurrency, **serves, **limits)
        agent = Simulated("m", price=PRICE)
        agent.provider = provider
        self._group.create_task(self._work(Membership(about, self.link, self.link), agent))

    async def submit(self, questions, **settings):
        if isinstance(questions, int):
            questions = [f"Question {n}" for n in range(questions)]
        submission = Submission(settings=Settings(**settings))
        return await submit(self.link, map(Question, questions), submission)

    async def wait(self, id, until_s=86_400):
        """The batch, once it is not running or the clock says `until_s`."""
        while await self.link.call("HGET", f"askq:{id}", "state") == b"running" and now() < until_s:
            await asyncio.sleep(min(max(now() / 200, 0.02), until_s - now() + 1e-6))
        return await self.batches.get(id)

    async def _work(self, member, agent):
        plans, woken = BatchPlans(member, {"default": agent}, None), asyncio.Event()
        attempts, beat_at = Attempts(member, plans, woken.set), 0
        async with asyncio.TaskGroup() as runs:
            while True:
                if now() >= beat_at:
                    beat_at = now() + 4 * TIMING.beat_s
                    await member.beat()
                    await member.refused_key.review()
                woken.clear()
                wait_s = await feed_once(member, plans, attempts, "<run>")
                for run in await self.link.call("RPOP", member.queue, 1000) or ():
                    runs.create_task(attempts.attempt(run.decode()))
                # Less often than a worker looks, when nothing happens: that is most of the cost.
                timer = asyncio.get_running_loop().call_later(max(wait_s, now() / 100), woken.set)
                await woken.wait()
                timer.cancel()


def simulate(client, scenario, seed=0):
    """Returns what `await scenario(fleet)` does. Redis is emptied first."""

    async def run():
        try:
            async with asyncio.TaskGroup() as group:
                raise Done(await scenario(Fleet(link, group)))
        except* Done as done:
            result = done.exceptions[0].args[0]
        return result

    random.seed(seed)
    client.flushall()
    link = VirtualLink(client)
    try:
        with asyncio.Runner(loop_factory=VirtualTime) as runner:
            return runner.run(run())
    finally:
        link.close()


class Done(Exception):
    pass
