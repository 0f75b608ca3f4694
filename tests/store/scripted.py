"""For tests of the scripts: an empty store, and workers that do only what the test tells them."""

from contextlib import asynccontextmanager

from askq.agent.steps import End, Note
from askq.store import marks
from askq.store.gate.arguments import Ending
from askq.store.membership import Membership
from askq.store.questions import Question
from askq.store.records import AgentInfo, Worker
from askq.store.submitting import Submission

A_STEP = Note(cause="empty_reply", content="Go on.")


class Bench:
    def __init__(self, store, redis):
        self.store, self.redis = store, redis
        self.batches, self.runs, self.script = store.batches, store.runs, store.link.script

    async def submit(self, questions, **submission):
        """These questions, or so many. Returns the batch's id."""
        texts = map(str, range(questions)) if isinstance(questions, int) else questions
        return (await self.store.submit(map(Question, texts), Submission(**submission))).id

    async def worker(self, name="a", slots=10, **more):
        agents = [AgentInfo(name="default", model="model", tools=[])]
        about = Worker(name=name, agents=agents, concurrency=slots, provider="", **more)
        worker = Membership(about, self.store.link, self.store.link)
        await worker.beat()
        return worker

    async def feed(self, worker, depth=1000, passed_over=()):
        """The runs that are sent to the worker."""
        count = await worker.feed("<run>", depth, passed_over)
        sent = [id.decode() for id in self.redis.rpop(worker.queue, 1000) or []]
        assert len(sent) == count
        return sent

    async def start(self, worker):
        """A lease on each run that the worker has room for."""
        leases = [worker.hold(id) for id in await self.feed(worker)]
        for lease in leases:
            assert await lease.claim(worker.worker.name)
        return leases

    async def append(self, lease, index, text, mark=""):
        """At any place, as no lease would."""
        more = {
            "iterations": 0,
            "seconds": 0,
            "ending": Ending(mark) if mark else None,
            "reply": None,
        }
        return (await lease.script("append", index=index, step=text, **more)).decode()

    async def end(self, lease, reason=None):
        step = End(status="failed" if reason else "succeeded", reason=reason, answer=lease.run_id)
        await lease.append(step, marks.ending(reason, None))

    async def finished(self, questions, **submission):
        batch = await self.submit(questions, **submission)
        for lease in await self.start(await self.worker()):
            await self.end(lease)
        return batch

    async def status(self, batch):
        return (await self.batches.get(batch)).status

    def marks(self, batch):
        return self.redis.get(f"askq:{batch}:marks").decode()

    async def interruptions(self, run):
        return [s.cause for s in (await self.runs.steps(run)).items if s.kind == "interruption"]

    def lapse(self, worker):
        """As if it had been silent for longer than its lease, in a fleet that was not."""
        self.redis.zadd("askq:workers", {worker.worker.name: 0})
        self.redis.hset("askq:fleet", mapping={"sweep_from": 0, "beat_at": self.now_ms() + 60_000})

    def now_ms(self):
        seconds, microseconds = self.redis.time()
        return seconds * 1000 + microseconds // 1000

    @asynccontextmanager
    async def half_deleted(self, batch):
        """Meanwhile it is as after the first step of a deletion, and nothing may change."""
        state = self.redis.hget(key := f"askq:{batch}", "state")
        self.redis.hset(key, "state", "deleting")
        before = self.contents()
        yield
        assert self.contents() == before
        self.redis.hset(key, "state", state)

    def contents(self):
        return {key: self.redis.dump(key) for key in self.redis.keys()}  # noqa: SIM118
