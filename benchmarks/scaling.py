"""What a question costs Redis, and whether the throughput of several workers adds up."""

import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from .report import chosen, in_turn, print_machine, print_table, ratios, repeated, spread
from .trial import Trial, new_redis, run_askq
from .work import Work

WAVES = 5
"""How many questions each of a fleet's slots answers."""


def commands(scale: float, rounds: int) -> None:
    work = Work().scaled(scale)
    found = repeated(rounds, work, partial(_monitored, work))
    print(f"Redis commands: {work}.\n")
    rows = []
    for origin in ("clients", "scripts"):
        counts = [each[origin] for each in found]
        commonest = sum(counts, Counter()).most_common(5)
        rows.append(
            {
                "from": origin,
                "per question": spread((each.total() / work.count for each in counts), ".1f"),
                "commonest": ", ".join(f"{c} {n / rounds / work.count:.1f}" for c, n in commonest),
            }
        )
    print_table(rows)


def _monitored(work: Work) -> dict[str, Counter[str]]:
    """Only MONITOR tells a script's commands from a client's. It slows Redis: no timing here."""
    with ThreadPoolExecutor() as threads, new_redis() as redis:
        with socket.create_connection(("127.0.0.1", redis.port)) as connection:
            connection.sendall(b"MONITOR\r\n")
            counting = threads.submit(_count, connection.makefile("rb"))
        run_askq(work, redis)
        redis.client.echo("end")
        return counting.result()


def _count(monitor: BinaryIO) -> dict[str, Counter[str]]:
    counts = {"clients": Counter[str](), "scripts": Counter[str]()}
    with monitor:
        monitor.readline()
        for line in monitor:  # +1700000000.000000 [0 lua] "HGET" "askq:fleet" "epoch"
            _, _, origin, quoted, *_ = line.split(maxsplit=4)
            if (name := quoted.decode().strip('"').upper()) == "ECHO":
                break
            counts["scripts" if origin == b"lua]" else "clients"][name] += 1
    return counts


def cpu(scale: float, rounds: int) -> None:
    work = Work().scaled(scale)
    measures = {f: partial(_on_new_redis, work, appendfsync=f) for f in ("everysec", "always")}
    found = in_turn(rounds, measures)
    print(f"Redis's CPU: {work}.\n")
    print_table(
        [
            {
                "appendfsync": policy,
                "Redis, CPU ms per question": spread(t.cpu_ms["redis"] for t in trials),
                "worker, CPU ms per question": spread(t.cpu_ms["worker"] for t in trials),
                "wall s": spread((t.wall_s for t in trials), ".1f"),
            }
            for policy, trials in found.items()
        ]
    )


def fleet(scale: float, rounds: int) -> None:
    each = Work(concurrency=100, latency_s=2).scaled(scale)
    works = {n: replace(each, count=WAVES * n * each.concurrency) for n in (1, 2, 4)}
    found = in_turn(rounds, {f"fleet of {n}": partial(_on_new_redis, works[n], n) for n in works})
    found = dict(zip(works, found.values(), strict=True))
    rates = {n: [_steady_calls_per_s(t) / each.calls_each for t in found[n]] for n in works}
    ideal = each.concurrency / each.latency_s / each.calls_each
    print(f"Workers of {each.concurrency} runs at once, with calls of {each.latency_s:g} s.\n")
    print_table(
        [
            {
                "workers": n,
                "questions a second": spread(rates[n], ".1f"),
                "against one worker": ratios(rates[n], rates[1]),
                "of what the model allows": spread((r / n / ideal for r in rates[n]), ".1%"),
                "Redis, CPU ms per question": spread(t.cpu_ms["redis"] for t in found[n]),
            }
            for n in works
        ]
    )


def _steady_calls_per_s(trial: Trial) -> float:
    """In the middle third. Calls come in waves, so one counts by the share of it that is inside."""
    length = trial.wall_s / 3
    start = trial.ledger[0].started + length
    shares = (
        max(min(call.ended, start + length) - max(call.started, start), 0)
        / (call.ended - call.started)
        for call in trial.ledger
    )
    return sum(shares) / length


def _on_new_redis(work: Work, workers: int = 1, **settings: str) -> Trial:
    with new_redis(**settings) as redis:
        return run_askq(work, redis, workers)


PARTS = {part.__name__: part for part in (commands, cpu, fleet)}

if __name__ == "__main__":
    names, scale, rounds = chosen(__doc__, PARTS)
    print_machine(rounds)
    for name in names:
        PARTS[name](scale, rounds)
