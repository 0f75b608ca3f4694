"""The fleet's figures for Prometheus. They are kept in Redis, so every service gives the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram
from prometheus_client.registry import Collector

from ..store.fleet import Totals
from ..store.records import Worker


def exposition(totals: Totals, workers: Sequence[Worker]) -> bytes:
    return generate_latest(_Figures(totals, workers))


@dataclass
class _Figures(Collector):
    totals: Totals
    workers: Sequence[Worker]

    def collect(self) -> Iterator[Metric]:
        totals, workers = self.totals, self.workers
        yield Gauge("askq_backlog_runs", "Queued runs of running batches.", totals.backlog)
        yield Gauge(
            "askq_backlog_age_seconds",
            "The age of the oldest running batch with queued runs.",
            totals.backlog_age_s,
        )
        yield Gauge("askq_workers", "Living worker processes.", len(workers))
        yield Gauge("askq_slots", "Runs that they can hold.", sum(w.concurrency for w in workers))
        yield Gauge("askq_running_runs", "Runs that they hold.", sum(w.running for w in workers))

        runs = Counter("askq_runs", "Runs that have ended.", labels=["status", "reason"])
        for (status, reason), count in totals.runs.items():
            runs.add_metric([status, reason or ""], count)
        yield runs

        bounds = (str(float(s)).replace("inf", "+Inf") for s in totals.calls_by_latency)
        buckets = [*zip(bounds, accumulate(totals.calls_by_latency.values()), strict=True)]
        yield Histogram(
            "askq_model_call_seconds", "How long replies took.", buckets, totals.call_seconds
        )
        yield Counter("askq_tokens", "Tokens in and out.", totals.tokens)
        yield Counter("askq_cost_usd", "The cost of calls with a known price.", totals.cost_usd)
        yield Counter("askq_throttled_calls", "Calls that were answered 429.", totals.throttled)
        yield Counter("askq_lease_recoveries", "Runs taken from lost workers.", totals.recoveries)
