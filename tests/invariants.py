"""What must hold in Redis whatever has happened. The keys are listed in store/__init__.py."""

import fnmatch
import json
from collections import Counter, defaultdict

from askq.core.reasons import WAITS
from askq.store.marks import MARKS
from askq.store.packing import unpack

_ALL_AT_ONCE = """#!lua flags=no-writes
local readers = {
  string = {'GET'}, list = {'LRANGE', 0, -1}, hash = {'HGETALL'},
  set = {'SMEMBERS'}, zset = {'ZRANGE', 0, -1},
}
local values, expiring = {}, {}
for _, key in ipairs(redis.call('KEYS', 'askq:*')) do
  local kind = redis.call('TYPE', key).ok
  local value = redis.call(readers[kind][1], key, unpack(readers[kind], 2))
  values[key] = kind == 'hash' and {} or value
  for i = 1, kind == 'hash' and #value or 0, 2 do
    values[key][value[i]] = value[i + 1]
  end
  expiring[key] = redis.call('TTL', key) >= 0 or nil
end
return cjson.encode({values, expiring})
"""


class Stored(dict):
    """Every key at one moment, with a character for each byte. One that is missing is empty."""

    def __init__(self, client):
        values, self.expiring = json.loads(client.eval(_ALL_AT_ONCE, 0).decode("latin-1"))
        super().__init__(values)

    def __missing__(self, _key):
        return {}

    def like(self, pattern):
        return fnmatch.filter(self, pattern)

    def hashes(self, pattern):
        return {key: self[key] for key in self.like(pattern) if isinstance(self[key], dict)}


def check_store(client, *, at_rest=False):
    """`at_rest`: no worker holds anything."""
    stored = Stored(client)
    held = {r: key.split(":")[2] for key in stored.like("askq:worker:*:held") for r in stored[key]}
    assert not (at_rest and held), f"leases are left: {held}"
    batches = {key: _fields(stored[key]) for key in stored["askq:batches"]}
    holders = {}
    for key, batch in batches.items():
        holders |= _check_batch(stored, key, batch)
    assert holders == held
    _check_keys(stored, batches, held)
    _check_contents(stored)

    stems = {key.removeprefix("askq:batch_") for key in (*batches, *stored["askq:expiry"])}
    for key in stored.like("askq:batch_*") + stored.like("askq:run_*"):
        assert key.split(":")[1].split("_")[1] in stems, f"{key} has leaked"
    for name in stored.like("askq:name:*"):
        assert stored[name] in batches, f"{name} has leaked"


def check_contents(client):
    _check_contents(Stored(client))


def _check_contents(stored):
    """Each is kept for exactly those that have it, and counts once for each of their keys."""
    holders, sizes, shares = defaultdict(list), Counter(), Counter()
    for label, each in stored["askq:documents"].items():
        holders[stored[each]["snapshot"]].append(label.partition("/")[0])
    for pinned in stored.like("askq:batch_*:snapshots"):
        for id in stored[pinned]:
            holders[id].append(stored[pinned.removesuffix(":snapshots")].get("key"))
    charged = {}
    for key, snapshot in stored.hashes("askq:snapshot:*").items():
        names = holders.pop(key.split(":")[2])
        assert int(snapshot["holders"]) == len(names)
        if (owner := snapshot.get("owner", "").removeprefix("askq:key:")) in names:
            charged[key] = owner
            sizes[owner] += len(snapshot.get("files", ""))
    assert not holders
    for key, batch in stored.hashes("askq:batch_*").items():
        if key.count(":") == 1:
            sizes[batch.get("key")] += int(batch.get("uploaded") or 0)
    for key in stored.like("askq:*:attachments"):
        holder = key.removesuffix(":attachments")
        owner = charged.get(holder) or stored[holder].get("key")
        shares.update((digest, owner) for digest in stored[key])
    for digest, owner in shares:
        sizes[owner] += len(stored[f"askq:attachment:{digest}"].get("content", ""))
    counts = Counter(digest for digest, _ in shares.elements())
    for key in stored.like("askq:attachment:*"):
        count = counts.pop(key.split(":")[2], 0)
        assert (int(stored[key].get("batches", 0)), key in stored.expiring) == (count, not count)
    assert not counts
    for name in stored["askq:keys"].values():
        assert int(stored[f"askq:key:{name}"].get("stored", 0)) == sizes[name]


def _check_keys(stored, batches, held):
    for name in stored["askq:keys"].values():
        key = f"askq:key:{name}"
        own = {each: batch for each, batch in batches.items() if batch["key"] == name}
        shared = {each for each, batch in batches.items() if batch[f"shared:{name}"]}
        assert {*stored[f"{key}:batches"]} == {*own, *shared}
        reserved = sum(batch["reserved"] - batch["removed_reserved"] for batch in own.values())
        assert int(stored[key].get("reserved", 0)) == reserved
        slots = Counter(w for run, w in held.items() if f"askq:batch_{run.split('_')[1]}" in own)
        for worker in stored["askq:workers"]:
            assert int(stored[f"askq:worker:{worker}:shares"].get(key, 0)) == slots[worker]


def _check_batch(stored, key, batch):
    marks = stored[f"{key}:marks"]
    assert len(marks) == batch["total"] == len(stored[f"{key}:rows"])
    assert Counter(marks) == Counter({mark: batch[mark] for mark in MARKS if batch[mark]})
    assert batch["passed_over"] or "q" not in marks[: batch["cursor"] - 1], "behind the cursor"
    for mark in (wait.mark for wait in WAITS.values() if wait.is_listed):
        parked = sorted(map(int, stored[f"{key}:parked:{mark}"]))
        assert parked == [row for row, each in enumerate(marks, 1) if each == mark]
    assert "u" not in marks or (batch["state"] == "running" and batch["dearest"])
    assert batch["web_bytes"] == sum(map(len, stored[f"{key}:web"].values()))
    assert "v" not in marks or key in stored["askq:site_turns"]
    assert batch["tool_errors"] == len(stored[f"{key}:tool_errors"])
    assert batch["needs_review"] == len(stored[f"{key}:needs_review"])
    is_open = any(MARKS[mark][0] in ("queued", "running") for mark in {*marks})
    assert is_open == (batch["state"] in ("running", "paused"))
    assert is_open == (key in stored["askq:open"])
    served = f"owner:{batch['owner']}" if batch["owner"] else f"agent:{batch['agent']}"
    holder = f"askq:key:{batch['key']}" if batch["key"] else "askq"
    is_ready = key in stored[f"{holder}:ready:{served}"]
    assert not (is_ready and batch["key"]) or holder in stored[f"askq:ready_keys:{served}"]
    is_crowded = batch["is_crowded"] and "v" in marks
    assert is_ready == (batch["state"] == "running" and "q" in marks and not is_crowded)

    sums, holders = Counter(), {}
    for row, mark in enumerate(marks, 1):
        id = f"run_{key.removeprefix('askq:batch_')}_{row}"
        run, steps = _fields(stored[f"askq:{id}"]), _steps(stored[f"askq:{id}:log"])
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
    entries = (unpack(entry.encode("latin-1")) for entry in log)
    return [json.loads(line) for entry in entries for line in entry.split(b"\n")]


def _fields(texts):
    """Numbers as numbers, and 0 for what is missing."""
    return Counter({k: int(v) if v.lstrip("-").isdecimal() else v for k, v in texts.items()})
