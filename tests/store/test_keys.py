"""A key's budget over all its batches, its share of the slots, and what revoking it does."""

import asyncio
from collections import Counter
from contextlib import contextmanager

import pytest
from starlette.requests import Request as HttpRequest

from askq.agent.models.prices import price_in, unpriced_under_a_cap
from askq.api.access import Access
from askq.core.caller import CALLER
from askq.core.document_sets import SetFile
from askq.core.settings import Settings
from askq.core.words import worded
from askq.jobs import review, steer
from askq.store.errors import Conflict
from askq.store.ids import batch_key, locate
from askq.store.inheriting import Source
from askq.store.keys import digest_of
from tests.store.calls import GATE
from tests.store.test_scripts_for_web import Request, leaves, once


@contextmanager
def acting_as(name):
    before = CALLER.set(name)
    yield
    CALLER.reset(before)


@pytest.fixture
async def keys(bench):
    await bench.store.keys.add("ann", 10)
    await bench.store.keys.add("bob", 10)
    return bench.store.keys


async def start(calls, name="ann", rows=1, **settings):
    """A new batch's runs, each on a worker."""
    with acting_as(name):
        return await calls.start(rows, slots=100, **settings)


async def paid(calls, lease, usd, **more):
    assert await calls.admit(lease, usd) == "go"
    await calls.reply(lease, usd, **more)


async def state(bench, lease):
    batch = await bench.batches.get(lease.batch_id)
    return batch.status, batch.reason


async def test_budget_holds_over_batches_that_each_keep_to_their_own_cap(bench, calls, keys):
    [a], [b], [others] = [await start(calls, name, max_cost=9) for name in ("ann", "ann", "bob")]
    await paid(calls, a, 1)
    assert [await calls.admit(each, 6) for each in (a, b, others)] == ["go", "wait", "go"]
    await calls.reply(a, 6)
    assert await calls.admit(b, 6) == "paused"
    assert await state(bench, b) == ("paused", "key_budget")
    await keys.set_budget("ann", 13)
    assert await calls.admit(b, 6, version=1) == "go"


async def test_call_that_cannot_fit_does_not_wait_for_the_keys_other_batches(bench, calls, keys):
    [a], [b] = await start(calls), await start(calls)
    await paid(calls, a, 5)
    assert [await calls.admit(a, 1), await calls.admit(b, 6)] == ["go", "paused"]


async def test_batch_with_only_dear_rows_left_names_the_budget_that_is_short(bench, calls, keys):
    a, b = await start(calls, rows=2, max_cost=100)
    assert await calls.admit(a, 11) == "too_dear"
    a.leave("too_dear")
    await a.release()
    await bench.end(b)
    assert await state(bench, a) == ("paused", "key_budget")


async def test_budget_of_0_allows_nothing_and_none_allows_all(bench, calls, keys):
    assert (await keys.set_budget("ann", 0)).budget_usd == 0
    [a] = await start(calls)
    assert await calls.admit(a, 0.0001) == "paused"
    await keys.set_budget("ann", None)
    assert await calls.admit(a, 1000, version=1) == "go"


async def test_batch_that_a_person_has_paused_since_stays_paused(bench, calls, keys):
    [a] = await start(calls)
    await calls.admit(a, 11)
    await bench.batches.pause(a.batch_id, insist=True)
    await keys.set_budget("ann", 20)
    assert await state(bench, a) == ("paused", "user")


async def test_first_calls_of_many_batches_do_not_all_go_on_a_guess(calls, keys):
    a, b, c = [(await start(calls, warm=False))[0] for _ in range(3)]
    assert [await calls.admit(each, 1) for each in (a, b)] == ["go", "wait"]
    await calls.reply(a, 4)
    assert [await calls.admit(each, 1) for each in (b, c)] == ["go", "wait"]
    assert (await keys.get("ann")).reserved_usd == 4


async def test_bill_that_was_seen_long_ago_is_not_taken_on_trust(calls, keys):
    a, b, c, d, e = [(await start(calls, warm=False))[0] for _ in range(5)]
    await paid(calls, a, 1)
    calls.after(60_000)
    assert [await calls.admit(each, 1) for each in (b, c)] == ["go", "go"]
    calls.after(600_000)
    assert [await calls.admit(each, 1) for each in (d, e)] == ["go", "wait"]


async def test_deleting_gives_nothing_back_and_calls_under_way_count_in_full(bench, calls, keys):
    a, b = await start(calls, rows=2)
    await paid(calls, a, 1)
    await calls.admit(b, 3)
    await bench.batches.delete(a.batch_id)
    key = await keys.get("ann")
    assert (key.spent_usd, key.reserved_usd, key.batches) == (4, 0, 0)


async def test_expiry_gives_nothing_back(bench, calls, keys):
    [a] = await start(calls)
    await paid(calls, a, 1)
    await bench.end(a)
    bench.redis.zadd("askq:expiry", {batch_key(a.batch_id): 0})
    await calls.worker.sweep()
    key = await keys.get("ann")
    assert (key.spent_usd, key.batches) == (1, 0)


async def test_lost_call_counts_against_the_key(bench, calls, keys):
    [a] = await start(calls)
    await calls.admit(a, 3)
    await bench.store.fleet.evict(calls.worker.worker.name)
    assert (await keys.get("ann")).spent_usd == 3


async def test_search_fees_of_all_its_batches_count(bench, calls, keys):
    [a], [b] = await start(calls), await start(calls)
    await once(a, Request(b"found"), fee_usd=6)
    assert await leaves(b, Request(b"dear"), site="another", fee_usd=6) == "paused"
    assert await state(bench, b) == ("paused", "key_budget")


async def test_kept_answer_is_charged_once_and_its_price_corrected_once(bench, calls, keys):
    [a] = await start(calls)
    await paid(calls, a, 2, tokens=3)
    await bench.end(a)
    with acting_as("ann"):
        later = await bench.submit(1, paused=True)
        await bench.store.inheriting.inherit(later, Source(a.batch_id, only_lends=True))
    assert ((await bench.batches.get(later)).cost_usd, (await keys.get("ann")).spent_usd) == (2, 2)
    for batch in (a.batch_id, later):
        await bench.batches.configure(batch, Settings(price=(1e6, 0)))
        assert (await bench.batches.get(batch)).cost_usd == 3
    assert (await keys.get("ann")).spent_usd == 3


@pytest.mark.parametrize("order", [1, -1])
async def test_late_price_of_rows_that_were_removed_counts_once(bench, calls, keys, order):
    for lease in await start(calls, rows=3):
        await calls.admit(lease)
        await calls.reply(lease, None, tokens=1)
        await bench.end(lease)
    batches = [calls.batch]
    with acting_as("ann"):
        for rows in (2, 1):
            batches.append(await bench.submit(rows, paused=True))
            await bench.store.inheriting.inherit(batches[-1], Source(batches[-2]))
    for batch in batches[::order]:
        await bench.batches.configure(batch, Settings(price=(1e6, 0)))
        assert (await bench.batches.get(batch)).cost_usd == 3
    assert (await keys.get("ann")).spent_usd == 3


async def test_set_takes_its_owners_room_only_while_she_has_it(bench, keys):
    async def fill(text):
        file = SetFile(name="a.md", digest=digest_of(text), text_bytes=len(text))
        found, contents = await sets.to_fill("policies"), {file.digest: text.encode}
        await sets.change(found, lambda _: {file.name: file}, contents)
        return (await keys.get("ann")).stored_bytes

    sets = bench.store.documents
    with acting_as("ann"):
        alone = await fill("a" * 1000)
        used = [(await sets.find("policies")).used]
        own = await bench.submit(1, documents=used)
    with acting_as("bob"):
        await bench.submit(1, documents=used)
    with acting_as("ann"):
        assert await fill("b" * 1000) == 2 * alone
        await bench.batches.delete(own)
        assert (await keys.get("ann")).stored_bytes == alone
        assert await fill("a" * 1000) == alone
        await sets.delete("policies")
    assert (await keys.get("ann")).stored_bytes == 0
    assert await sets.files_in(used[0].snapshot)


async def test_revoked_keys_batches_start_nothing_until_it_is_renewed(bench, calls, keys):
    [a], [others] = await start(calls), await start(calls, "bob")
    await keys.share(others.batch_id, "ann", "steer")
    with acting_as("ann"):
        ended = await bench.submit(1)
    await bench.batches.cancel(ended)
    await keys.revoke("ann")
    with pytest.raises(Conflict, match="has been revoked"):
        await steer.resume(bench.store, a.batch_id, Settings())
    await bench.batches.retry(ended)
    assert (await bench.batches.get(ended)).reason == "key_revoked"
    assert [await calls.admit(each, 1) for each in (a, others)] == ["paused", "go"]
    await keys.renew("ann")
    assert await state(bench, a) == ("paused", "user")
    await bench.batches.resume(a.batch_id)
    assert await state(bench, a) == ("running", None)


async def test_providers_words_stay_with_the_batch_that_met_them(bench, calls, keys):
    """They may quote a question."""
    [a], [b] = await start(calls), await start(calls, "bob")
    await calls.fails(a, "wait", wait_ms=60_000)
    bench.redis.hset(GATE, mapping={"held_at": calls.now, "held_until": calls.now + 60_000})
    for each in (a, b):
        await calls.admit(each)
    assert [(await bench.batches.get(each.batch_id)).message for each in (a, b)] == [
        "Waiting for the provider. Said so.",
        "Waiting for the provider. It has turned away calls of another batch.",
    ]


async def test_share_follows_once_to_the_batch_that_replaces_it(bench, keys):
    async def after(earlier, **how):
        id = await bench.submit(1, paused=True)
        await bench.store.inheriting.inherit(id, Source(earlier, **how))
        return await bench.batches.get(id)

    with acting_as("ann"):
        first = await bench.submit(1, paused=True)
        await keys.share(first, "bob", "steer")
        borrower, heir = await after(first, only_lends=True), await after(first)
        assert (borrower.shared, heir.shared) == ({}, {"bob": "steer"})
        assert (await keys.get("bob")).batches == 2
        # The owner may have stopped sharing the heir, and an old batch must not undo that.
        assert (await after(first)).shared == {}


async def test_two_who_send_one_idempotency_key_each_have_a_run_asked_again(bench, calls, keys):
    [a] = await start(calls)
    await bench.end(a)
    for name in ("ann", "bob"):
        with acting_as(name):
            await review.redo(bench.store, [a.run_id], key="1")
        [lease] = await bench.start(calls.worker)
        await bench.end(lease)


async def test_wait_on_a_batchs_name_is_not_taken_for_one_that_was_unshared(bench, keys):
    """Under load, the watch begins before the route has put the id in the name's place."""
    token = (await keys.renew("ann")).token
    scope = {"type": "http", "method": "GET", "path": "/api/batches/weekly"}
    scope["path_params"] = {"id": "weekly"}
    scope["headers"] = [(b"authorization", f"Bearer {token}".encode())]
    with acting_as("ann"):
        await bench.batches.label(await bench.submit(1), "weekly")
        watch = asyncio.create_task(Access("x", bench.store).until_refused(HttpRequest(scope)))
    while not (watch.done() or bench.redis.pubsub_channels("askq:key:ann")):
        await asyncio.sleep(0.001)
    await keys.revoke("ann")
    assert (await watch).code == "unauthorized"


async def test_key_is_not_told_to_give_a_price(bench, keys):
    with acting_as("ann"):
        id = await bench.submit(1)
        await bench.batches.note(id, "price", price_in("", "gpt-5.4-mini").source)
        [own] = (await bench.batches.get(id)).notes
    [operators] = (await bench.batches.get(id)).notes
    assert worded(operators).replace(" If this server charges otherwise, give --price.", "") == (
        worded(own)
    )
    assert "--price" in worded(operators)


async def test_corrected_costs_name_their_new_price_and_not_as_the_keys_own(bench, calls, keys):
    [a] = await start(calls, model="m")
    await paid(calls, a, 1, tokens=1)
    for topic in ("price", "price batch"):
        await bench.batches.note(a.batch_id, topic, price_in("", "gpt-5.4-mini").source)
    await bench.batches.configure(a.batch_id, Settings(price=(1, 2)))
    assert (await calls.shown()).notes == [
        "Costs are at the price that was set for m: $1 in and $2 out, per million tokens."
    ]


async def test_pause_tells_a_key_to_ask_for_a_price(bench, keys):
    with acting_as("ann"):
        id = await bench.submit(1)
        said = {"reason": "bad_request", "message": unpriced_under_a_cap("odd"), "insist": False}
        await bench.store.link.script("steer.pause", batch=f"askq:{id}", **said)
        own = worded((await bench.batches.get(id)).message)
    assert "Ask the operator" in own
    assert "--price" not in own
    assert "--price" in worded((await bench.batches.get(id)).message)


async def queue(bench, **batches):
    """So many batches for each, of 60 rows in all. Returns whose each batch is."""
    owners = {}
    for name, count in batches.items():
        with acting_as(name):
            owners |= {await bench.submit(60 // count): name for _ in range(count)}
    return owners


async def test_slots_are_shared_evenly_however_many_batches_each_has(bench, keys):
    owners = await queue(bench, ann=60, bob=1, operator=12)
    worker = await bench.worker(slots=12)
    leases = await bench.start(worker)
    assert Counter(owners[each.batch_id] for each in leases) == {"ann": 4, "bob": 4, "operator": 4}
    for name in ("bob", "operator"):
        for lease in (each for each in leases if owners[each.batch_id] == name):
            await bench.end(lease)
        assert [owners[locate(run)[0]] for run in await bench.feed(worker)] == [name] * 4


async def test_keys_take_turns_at_a_lone_slot(bench, keys):
    owners = await queue(bench, ann=20, bob=1, operator=1)
    worker, served = await bench.worker(slots=1), Counter()
    for _ in range(9):
        [lease] = await bench.start(worker)
        served[owners[lease.batch_id]] += 1
        await bench.end(lease)
    assert served == {"ann": 3, "bob": 3, "operator": 3}


async def test_slots_that_one_leaves_unused_go_to_the_others(bench, keys):
    with acting_as("bob"):
        await bench.submit(1)
    owners = await queue(bench, ann=1)
    sent = await bench.feed(await bench.worker(slots=10))
    assert Counter(owners.get(locate(run)[0]) for run in sent) == {"ann": 9, None: 1}
    await bench.batches.delete(*owners)
