"""Samples the CPU time and resident memory of some processes and all that they start."""

import bisect
import itertools
import re
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import psutil

SAMPLE_S = 0.05
SAMPLES_PER_SEARCH = 5
"""Looking for new descendants reads the whole process table, so it is done less often."""


class Sample(NamedTuple):
    at: float
    cpu_s: dict[int, float]
    """By process id. A process that has ended keeps its last reading."""
    rss: dict[int, int]


class Meter:
    """Samples during a `with` block. Times are on the wall clock, as the model server's are."""

    def __init__(self, *pids: int) -> None:
        self._roots = [psutil.Process(pid) for pid in pids]
        self._processes: dict[int, psutil.Process] = {}
        self._roles: dict[int, str] = {}
        self._samples = [Sample(0, {}, {})]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._search()
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._sample()

    def cpu_s(self, start: float, end: float) -> Counter[str]:
        """User and system time between two moments, by role."""
        before, after = self._cpu_at(start), self._cpu_at(end)
        return self._by_role((pid, after[pid] - before.get(pid, 0)) for pid in after)

    def peak_mb(self, start: float, end: float) -> dict[str, float]:
        """The highest sum of resident memory for each role, and for "all" at one moment."""
        peaks: Counter[str] = Counter()
        for sample in self._samples[self._index_after(start) : self._index_after(end) + 1]:
            peaks |= self._by_role(sample.rss.items()) + Counter(all=sum(sample.rss.values()))
        return {role: size / 1e6 for role, size in peaks.items()}

    def _watch(self) -> None:
        for number in itertools.count(1):
            if self._stopping.wait(SAMPLE_S):
                return
            if number % SAMPLES_PER_SEARCH == 0:
                self._search()
            self._sample()

    def _search(self) -> None:
        for root in self._roots:
            with suppress(psutil.NoSuchProcess):
                self._processes |= {p.pid: p for p in (root, *root.children(recursive=True))}
        for pid, process in self._processes.items():
            with suppress(psutil.NoSuchProcess):
                self._roles[pid] = _role(process.cmdline()) or self._roles.get(pid)

    def _sample(self) -> None:
        sample = Sample(time.time(), dict(self._samples[-1].cpu_s), {})
        for pid, process in list(self._processes.items()):
            try:
                sample.cpu_s[pid] = cpu_time(process)
                sample.rss[pid] = process.memory_info().rss
            except psutil.NoSuchProcess:
                del self._processes[pid]
        self._samples.append(sample)

    def _index_after(self, at: float) -> int:
        return bisect.bisect_left(self._samples, at, key=lambda sample: sample.at)

    def _cpu_at(self, at: float) -> dict[int, float]:
        index = self._index_after(at)
        earlier, later = self._samples[index - 1], self._samples[index]
        share = (at - earlier.at) / (later.at - earlier.at)
        return {
            pid: seconds - (1 - share) * (seconds - earlier.cpu_s.get(pid, 0))
            for pid, seconds in later.cpu_s.items()
        }

    def _by_role(self, figures: Iterable[tuple[int, float]]) -> Counter[str]:
        sums: Counter[str] = Counter()
        for pid, figure in figures:
            sums[self._roles.get(pid) or "command"] += figure
        return sums


def cpu_time(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _role(words: list[str]) -> str | None:
    """None for a process that is ending, and so has no command line."""
    match words:
        case []:
            return None
        case [*_, "askq.local.children", "worker"]:
            return "worker"
        case _ if "redis_keeper" in " ".join(words):
            return "keeper"
        case [program, *_] if re.search(r"(redis|valkey)-(server|aof|rdb)", program):
            return "redis"
        case _:
            return "command"
