"""The gate against providers of many kinds, on a virtual clock. Each round has another seed."""

from collections import Counter
from collections.abc import Iterator

from tests.store.simulation import TURNS, Provider, now, simulate

from .report import Row, report, spread
from .trial import new_redis


def _rounds(rounds: int, questions: int, provider: dict, until_s: float = 86_400, **settings):
    """For each seed: the provider, the batch, and the seconds that two workers of 100 took."""

    async def scenario(fleet):
        server = Provider(**provider, seed=seed)
        for _ in range(2):
            fleet.start(server, 100)
        return server, await fleet.wait(await fleet.submit(questions, **settings), until_s), now()

    with new_redis(appendonly="no") as redis:
        found = []
        for seed in range(rounds):
            found.append(simulate(redis.client, scenario, seed))
        return found


def _speeds(found, plain) -> str:
    return spread((b[2] / a[2] for a, b in zip(found, plain, strict=True)), ".0%")


def _harm(found) -> str:
    lost = sum(batch.total - batch.counts["succeeded"] for _, batch, _ in found)
    asked = [Counter((c.question, c.turn) for c in server.calls) for server, *_ in found]
    again = sum(n - 1 for each in asked for (q, _), n in each.items() if q != "Say OK.")
    return f"{lost} runs lost, {again} calls repeated"


def noise(scale: float, rounds: int) -> Iterator[Row]:
    for size, latency_s in [(300, 0.5), (round(2000 * scale), 0.5), (round(1000 * scale), 5)]:
        plain = _rounds(rounds, size, {"latency_s": latency_s})
        for share in (0.1, 0.25):
            found = _rounds(rounds, size, {"latency_s": latency_s, "refuse_rate": share})
            name = f"{share:.0%} refused, {size} questions, {latency_s} s a call: speed"
            yield Row(name, _speeds(found, plain), "at least 80%" * (share == 0.1))


def queue(scale: float, rounds: int) -> Iterator[Row]:
    for slots, name, latency_s, settings in [
        (4, "1 s", 1, {}),
        (4, "0.2 s, --timeout 5", 0.2, {"timeout": 5}),
        (4, "1 to 9 s", lambda random: random.uniform(1, 9), {}),
        (1, "10 s", 10, {}),
        (1, "25 s", 25, {}),
        (32, "5 s", 5, {}),
    ]:
        found = _rounds(
            rounds, round(300 * scale), {"slots": slots, "latency_s": latency_s}, **settings
        )
        busy = spread((server.busy_s / slots / s for server, _, s in found), ".0%")
        yield Row(f"{slots} at a time, {name}", f"{busy} busy, {_harm(found)}", "90%, 0, 0")


def unlimited(scale: float, rounds: int) -> Iterator[Row]:
    """Beside the same fleet with the window taken out, which a server's queue would need."""
    for name, latency_s in {
        "0.3 s": 0.3,
        "20 s": 20,
        "0.3 to 20 s": lambda random: random.uniform(0.3, 20),
        "0.3 s, or one in five 20 s": lambda random: 20 if random.random() < 0.2 else 0.3,
        "0.3 s, and from the third second 20 s": lambda _: 20 if now() > 3 else 0.3,
    }.items():
        found = _rounds(rounds, round(1000 * scale), {"latency_s": latency_s})
        yield Row(f"{name}: slots in use", spread((_in_use(s, 200) for s, *_ in found), ".0%"))


def _in_use(server: Provider, slots: int) -> float:
    """From the 200th call to the start of the last question, by Little's law."""
    first, last = server.calls[slots], [c for c in server.calls if c.turn == 0][-1]
    busy_s = sum(
        min(end, last.started) - max(start, first.started)
        for start, end in server.spans
        if end > first.started and start < last.started
    )
    return busy_s / (last.started - first.started) / slots


def limits(scale: float, rounds: int) -> Iterator[Row]:
    for name, provider, seconds in [
        ("6,000 rpm, stated", {"rpm": 6000}, 40),
        ("6,000 rpm, 429s alone", {"rpm": 6000, "limit_headers": False}, 40),
        (
            "6,000 rpm, 429s alone, 10% noise",
            {"rpm": 6000, "limit_headers": False, "refuse_rate": 0.1},
            40,
        ),
        ("1,500,000 tpm, 429s alone", {"tpm": 1_500_000, "limit_headers": False}, 40),
        ("600 rpm, 429s alone", {"rpm": 600, "limit_headers": False}, 120),
        ("3,000 rpm in a bucket", {"bucket_rpm": 3000}, 60),
        ("20 rpm in a bucket", {"bucket_rpm": 20}, 600),
        (
            "2,400 rpm, 429s alone, 0.05 s a call",
            {"rpm": 2400, "limit_headers": False, "latency_s": 0.05},
            15,
        ),
    ]:
        seconds *= scale
        limit = provider.get("rpm") or provider.get("tpm") or provider["bucket_rpm"]
        allowed = limit / 60 * (seconds + 10 * ("bucket_rpm" in provider))
        found = _rounds(rounds, 5000, provider, seconds)
        taken = (sum(c.charged if s.tpm else 1 for c in s.calls) for s, *_ in found)
        used = spread((each / allowed for each in taken), ".0%")
        refused = spread(
            (s.failed.total() / (s.failed.total() + len(s.calls)) for s, *_ in found), ".1%"
        )
        yield Row(name, f"{used} used, {refused} refused")


def capped(scale: float, rounds: int) -> Iterator[Row]:
    for name, tokens in {
        "replies of 10 tokens": 10,
        "tool calls of 20 to 60, answers of 100 to 500": lambda random, turn: (
            random.randint(20, 60) if turn < TURNS - 1 else random.randint(100, 500)
        ),
        "long-tailed replies around 150": lambda random, _: min(
            round(random.lognormvariate(5, 0.7)), 4000
        ),
    }.items():
        provider, size = {"tpm": 600_000, "output_tokens": tokens}, round(500 * scale)
        plain, found = _rounds(rounds, size, provider), _rounds(rounds, size, provider, max_cost=50)
        yield Row(f"{name}: speed under a cap", f"{_speeds(found, plain)}, {_harm(found)}")


def silence(scale: float, rounds: int) -> Iterator[Row]:
    for latency_s, silent_s, settings in [
        (0.5, 10, {"timeout": 8}),
        (0.5, 7.5, {"timeout": 8}),
        (2, 60, {"timeout": 8}),
        (0.5, 300, {}),
        (0.5, 2000, {}),
    ]:
        provider = {"latency_s": latency_s, "silent": (2.5 * latency_s, 2.5 * latency_s + silent_s)}
        found = _rounds(rounds, round(400 * scale), provider, **settings)
        yield Row(f"silent for {silent_s} s, calls of {latency_s} s, {settings}", _harm(found))


if __name__ == "__main__":
    report(__doc__, [noise, queue, unlimited, limits, capped, silence])
