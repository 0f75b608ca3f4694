"""What must hold in Redis whatever has happened. The keys are listed in store/__init__.py."""

import json
from collections import Counter, defaultdict

from askq.core.reasons import WAITS
from askq.store.marks import MARKS
from askq.store.packing import unpack


def check_store(client, *, at_rest=False):
    """`at_rest`: no worker holds anything. Nothing may write meanwhile."""
    held = {
        run.decode(): key.decode().split(":")[2]
        for key in client.scan_iter("askq:worker:*:held", count=10_000)
        for run in client.zrange(key, 0, -1)
    }
    assert not (at_rest and held), f"leases are left: {held}"
    batches = [key.decode() for key in client.zrange("askq:batches", 0, -1)]
    holders = {}
    for batch in batches:
        holders |= _check_batch(client, batch)
    assert holders == held
    _check_keys(client, batches, held)
    check_contents(client)

    stems = {batch.removeprefix("askq:batch_") for batch in batches}
    stems |= {k.decode().removeprefix("askq:batch_") for k in client.zrange("askq:expiry", 0, -1)}
    for pattern in ("askq:batch_*", "askq:run_*"):
        for key in client.scan_iter(pattern, count=10_000):
            assert key.decode().split(":")[1].split("_")[1] in stems, f"{key} has leaked"
    for name in client.scan_iter("askq:name:*", count=10_000):
        assert client.get(name).decode() in batches, f"{name} has leaked"


def check_contents(client):
    """Each is kept for exactly those that have it, and counts once for each of their keys."""
    holders, stored, shares = defaultdict(list), Counter(), Counter()
    for label, each in client.hgetall("askq:documents").items():
        holders[client.hget(each, "snapshot")].append(label.partition(b"/")[0])
    for pinned in client.scan_iter("askq:batch_*:snapshots", count=10_000):
        for id in client.smembers(pinned):
            holders[id].append(client.hget(pinned.removesuffix(b":snapshots"), "key"))
    charged = {}
    for key in client.scan_iter("askq:snapshot:*", count=10_000, _type="hash"):
        names = holders.pop(key.split(b":")[2])
        assert int(client.hget(key, "holders")) == len(names)
        if (owner := (client.hget(key, "owner") or b"").removeprefix(b"askq:key:")) in names:
            charged[key] = owner
            stored[owner] += client.hstrlen(key, "files")
    assert not holders
    for key in client.scan_iter("askq:batch_*", count=10_000, _type="hash"):
        if key.count(b":") == 1:
            stored[client.hget(key, "key")] += int(client.hget(key, "uploaded") or 0)
    for key in client.scan_iter("askq:*:attachments", count=10_000):
        holder = key.removesuffix(b":attachments")
        owner = charged.get(holder) or client.hget(holder, "key")
        shares.update((digest, owner) for digest in client.smembers(key))
    for digest, owner in shares:
        stored[owner] += client.hstrlen(b"askq:attachment:" + digest, "content")
    counts = Counter(digest for digest, _ in shares.elements())
    for key in client.scan_iter("askq:attachment:*", count=10_000):
        count = counts.pop(key.split(b":")[2], 0)
        assert (int(client.hget(key, "batches") or 0), client.ttl(key) < 0) == (count, count > 0)
    assert not counts
    for name in client.hvals("askq:keys"):
        assert int(client.hget(b"askq:key:" + name, "stored") or 0) == stored[name]


def _check_keys(client, batches, held):
    for name in map(bytes.decode, client.hvals("askq:keys")):
        key, stored = f"askq:key:{name}", {each: _fields(client.hgetall(each)) for each in batches}
        own = {each: batch for each, batch in stored.items() if batch["key"] == name}
        shared = {each for each, batch in stored.items() if batch[f"shared:{name}"]}
        assert {*map(bytes.decode, client.zrange(f"{key}:batches", 0, -1))} == {*own, *shared}
        reserved = sum(batch["reserved"] - batch["removed_reserved"] for batch in own.values())
        assert int(client.hget(key, "reserved") or 0) == reserved
        slots = Counter(w for run, w in held.items() if f"askq:batch_{run.split('_')[1]}" in own)
        for worker in map(bytes.decode, client.zrange("askq:workers", 0, -1)):
            assert int(client.hget(f"askq:worker:{worker}:shares", key) or 0) == slots[worker]


def _check_batch(client, key):
    batch, marks = _fields(client.hgetall(key)), client.get(f"{key}:marks").decode()
    assert len(marks) == batch["total"] == client.hlen(f"{key}:rows")
    assert Counter(marks) == Counter({mark: batch[mark] for mark in MARKS if batch[mark]})
    assert batch["passed_over"] or "q" not in marks[: batch["cursor"] - 1], "behind the cursor"
    for mark in (wait.mark for wait in WAITS.values() if wait.is_listed):
        parked = sorted(map(int, client.zrange(f"{key}:parked:{mark}", 0, -1)))
        assert parked == [row for row, each in enumerate(marks, 1) if each == mark]
    assert "u" not in marks or (batch["state"] == "running" and batch["dearest"])
    assert batch["web_bytes"] == sum(map(len, client.hvals(f"{key}:web")))
    assert "v" not in marks or client.zscore("askq:site_turns", key) is not None
    assert batch["tool_errors"] == client.scard(f"{key}:tool_errors")
    assert batch["needs_review"] == client.scard(f"{key}:needs_review")
    is_open = any(MARKS[mark][0] in ("queued", "running") for mark in {*marks})
    assert is_open == (batch["state"] in ("running", "paused"))
    assert is_open == (client.zscore("askq:open", key) is not None)
    served = f"owner:{batch['owner']}" if batch["owner"] else f"agent:{batch['agent']}"
    holder = f"askq:key:{batch['key']}" if batch["key"] else "askq"
    is_ready = client.zscore(f"{holder}:ready:{served}", key) is not None
    assert not (is_ready and batch["key"]) or client.sismember(f"askq:ready_keys:{served}", holder)
    is_crowded = batch["is_crowded"] and "v" in marks
    assert is_ready == (batch["state"] == "running" and "q" in marks and not is_crowded)

    ids = [f"run_{key.removeprefix('askq:batch_')}_{row + 1}" for row in range(len(marks))]
    pipeline = client.pipeline(transaction=False)
    for id in ids:
        pipeline.hgetall(f"askq:{id}").lrange(f"askq:{id}:log", 0, -1)
    found, sums, holders = iter(pipeline.execute()), Counter(), {}
    for id, mark in zip(ids, marks, strict=True):
        run, steps = _fields(next(found)), _steps(next(found))
        _check_run(id, mark, run, steps)
        sums.update({name: run[name] for name in ("tokens", "cost", "lost")})
        sums["reserved"] += sum(v for name, v in run.items() if name.startswith("ticket"))
        sums.update({name: run[name] for name in ("saved_tier", "saved_cache")})
        sums["reserved"] += run["wave_reserve"]
        sums.update({name: run[name] for name in run if name.startswith(("cost@", "lost@"))})
        sums.update([f"by:{run['by']}"] * bool(run["by"]))
        holders |= {id: run["worker"]} if run["worker"] else {}
    sums.update({name: batch[f"removed_{name}"] for name in ("cost", "lost", "reserved")})
    sums.update({name: 0 for name in batch if name.startswith("by:")})
    shares = [name for name in batch if name.startswith(("cost@", "lost@"))]
    sums.update({name: batch[f"removed_{name}"] for name in shares})
    assert sums == Counter({name: batch[name] for name in sums})
    assert 2 * batch["cost@"] == sum(batch[name] for name in shares if name.startswith("cost@"))
    assert batch["cost@"] <= batch["cost"]
    return holders


def _check_run(id, mark, run, steps):
    replies = [step for step in steps if step["kind"] == "reply"]
    tokens = sum(r.get("input_tokens", 0) + r.get("output_tokens", 0) for r in replies)
    cost = sum(round(r.get("cost_usd", 0) * 1e9) for r in replies)
    if run["pruned"]:
        assert steps[0].get("status") == "succeeded", id
        assert len(steps) == 1 or steps[1]["kind"] in ("reopened", "interruption"), id
    else:
        assert (run["tokens"], run["cost"] - run["lost"] - run["unlogged"]) == (tokens, cost), id
    assert run["bundled"] in (0, len(steps) - 1), id
    kinds = [step["kind"] for step in steps if step["kind"] in ("end", "reopened")]
    assert "end end" not in " ".join(kinds), f"{id} has ended twice"
    status, reason = MARKS[mark]
    if status in ("succeeded", "stopped", "failed") and mark not in "kN":
        assert (steps[-1].get("status"), steps[-1].get("reason")) == (status, reason), id
        assert not run["worker"], id
    assert run["worker"] or mark != "r", f"{id} is running nowhere"
    if not run["worker"]:
        assert not [name for name in run if name.startswith("ticket")], id
        assert not run["token"], id


def _steps(log):
    return [json.loads(line) for entry in log for line in unpack(entry).split(b"\n")]


def _fields(stored):
    """Numbers as numbers, and 0 for what is missing."""
    texts = {name.decode(): value.decode(errors="replace") for name, value in stored.items()}
    return Counter({k: int(v) if v.lstrip("-").isdecimal() else v for k, v in texts.items()})
