"""A call's cost is what the provider will bill, and never more than was reserved for it."""

from datetime import UTC, datetime, time, timedelta
from types import SimpleNamespace

import pytest
from genai_prices import Usage, calc_price

from askq.agent import Agent
from askq.agent.models import prices
from askq.agent.models.failures import Failure
from askq.agent.models.request import Said
from tests.agent.support import completion, send
from tests.model_server import raw, say

SOL = "gpt-5.6-sol"
OPENAI = "https://api.openai.com/v1"


def listed(reply, context=None, **tokens):
    usage = Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens, **tokens)
    bill = calc_price(usage, reply.model, provider_id="openai", price_context=context)
    return float(bill.total_price)


def read(name, base_url, body=None, tier=None, **options):
    """A reply and its worst cost, with no call. Each byte is a token, as in the worst case."""
    plan = Agent(name, base_url=base_url, max_output_tokens=100, **options).plan()
    request = plan.request([Said("user", "?" * 5000)])
    payload, size = plan.model.encode(request), 6000
    usage = {"prompt_tokens": size, "completion_tokens": 100}
    usage["prompt_tokens_details"] = {"cache_write_tokens": size}
    worst = plan.model.worst_cost_usd(request, size, tier)
    reply = plan.model.read(payload, completion({"content": "2"}, usage=usage, **body or {}), tier)
    assert reply.cost_usd <= worst < reply.cost_usd * 2.1
    return reply


async def test_cache_writes_are_priced(model, api):
    model.configure(cache_writes=True)
    reply, _ = await send(Agent(SOL, api=api).plan())
    written = listed(reply, cache_write_tokens=reply.input_tokens)
    assert reply.cost_usd == pytest.approx(written)
    assert written > listed(reply)


@pytest.mark.parametrize(
    ("asked", "served", "factor"),
    [("priority", None, 2), ("fast", None, 2), ("flex", None, 0.5), ("priority", "default", 1)],
)
async def test_tier_that_served_the_call_is_billed(model, api, asked, served, factor):
    model.configure(tier=served)
    reply, _ = await send(Agent(api=api, params={"service_tier": asked}).plan())
    assert reply.cost_usd == pytest.approx(listed(reply) * factor)


@pytest.mark.parametrize(
    ("base_url", "options", "factor"),
    [
        ("https://eu.api.openai.com/v1", {}, 1.1),
        (OPENAI, {"params": {"service_tier": "priority"}}, 2),
        (OPENAI, {"params": {"service_tier": "flex"}}, 1),
        (OPENAI, {"tier": "batch", "body": {"service_tier": "default"}}, 0.5),
        ("https://x.openai.azure.com/openai/v1", {"body": {"service_tier": "flex"}}, 0.5),
    ],
)
def test_worst_case_covers_the_bill(base_url, options, factor):
    expected = read(SOL, OPENAI).cost_usd * factor
    assert read(SOL, base_url, **options).cost_usd == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "tier", "factor"), [(SOL, "priority", 2), ("mine", "fast", 2.5), (SOL, "flex", 1)]
)
def test_own_price_is_the_standard_tiers(name, tier, factor):
    plain = read(name, OPENAI, price=(5, 30))
    dearer = read(name, OPENAI, price=(5, 30), params={"service_tier": tier})
    assert dearer.cost_usd == pytest.approx(plain.cost_usd * factor)


def test_rates_that_the_list_lacks():
    long = read(SOL, OPENAI, params={"prompt_cache_options": {"ttl": "12h"}})
    assert long.cost_usd == pytest.approx(listed(long) + long.input_tokens * 5 / 1e6)
    older = read("gpt-4o", "https://eu.api.openai.com/v1")
    assert older.cost_usd == pytest.approx(listed(older))
    unlisted = read("gpt-4", OPENAI, params={"service_tier": "priority"})
    assert unlisted.cost_usd == pytest.approx(listed(unlisted) * 2.5)


@pytest.mark.parametrize(
    ("stated", "usd"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.25}}, 0.25),
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 2}}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, 2.25),
        *(({"cost": nonsense}, 5) for nonsense in (-1, "free", True, [])),
    ],
)
async def test_providers_own_figure_is_believed(model, stated, usd):
    usage = {"prompt_tokens": 5, "completion_tokens": 5, **stated}
    model.script("Q", raw(completion({"content": "2"}, usage=usage)))
    plan = Agent(price=(0, 1e6)).plan()
    assert (await send(plan))[0].cost_usd == usd
    assert ("that was set" if usd == 5 else "provider stated") in plan.model.notes["price"]


@pytest.mark.parametrize(
    "name",
    [
        *("deepseek-r1", "mistral-small", "gpt-oss-20b", "qwen3-claude-opus-4"),
        *("claude-opus-4-distill", "me/claude-3-haiku-2", "claude-3-haiku-3", "me/gpt-4o"),
    ],
)
def test_own_server_has_no_clouds_price(name):
    assert Agent(name).plan().model.price() is None


@pytest.mark.parametrize(
    "name",
    [
        *("gpt-4o-2024-08-06", "openai/gpt-5.6", "claude-sonnet-4-5", "gemini-2.5-flash", "o3"),
        *("anthropic/claude-sonnet-4.5", "claude-3-haiku-20240307", "models/gemini-2.0-flash-001"),
    ],
)
async def test_proxy_has_the_makers_price_and_the_summary_says_so(name):
    plan = Agent(name).plan()
    assert (await send(plan))[0].cost_usd > 0
    assert "as genai-prices lists it" in plan.model.notes["price"]


@pytest.mark.parametrize(("days", "is_told"), [(40, False), (220, True)])
def test_old_prices_says_its_age(monkeypatch, days, is_told):
    then = datetime.combine(prices._listed_on(), time(), UTC) + timedelta(days)
    monkeypatch.setattr(prices, "datetime", SimpleNamespace(now=lambda _zone: then))
    monkeypatch.setattr(prices, "time", SimpleNamespace(time=then.timestamp))
    assert ("list is 7 months old" in prices.price_in("openai", SOL).source) == is_told


async def test_own_server_that_answers_to_a_clouds_name_has_no_price(answer, model):
    assert (await answer(say("Two.", model="qwen3-8b.gguf"))).cost_usd is None
    model.configure(ollama=True)
    assert (await answer("Two.")).cost_usd is None


@pytest.mark.parametrize(
    ("body", "billed", "cost"),
    [
        ({"error": {"code": 502}, "usage": {"cost": 0.5}}, True, 0.5),
        ({"error": {"code": 502}, "usage": {"input_tokens": 5, "output_tokens": 5}}, True, 15e-6),
        (completion({"content": "Half"}, "error"), True, 15e-6),
        (completion({"content": "Half"}, usage=None, error={"code": 502}), True, None),
        ({"error": {"code": 429}, "usage": {"cost": 0}}, False, None),
    ],
)
async def test_call_that_went_wrong_costs_what_its_reply_says(model, body, billed, cost):
    model.script("Q", raw(body))
    with pytest.raises(Failure) as raised:
        await send(Agent(price=(1, 2)).plan())
    assert (raised.value.billed, raised.value.cost_usd) == (billed, pytest.approx(cost))


@pytest.mark.parametrize(
    "sent",
    [
        raw(completion({"content": "word" * 1000}, usage={"prompt_tokens": 5})),
        raw(completion({"content": "2"}, usage={"prompt_tokens": 0, "completion_tokens": 1000})),
        raw({"error": {"code": "tool_use_failed", "failed_generation": "word" * 1000}}, 400),
    ],
)
async def test_output_is_counted_whole_where_usage_is_partly_missing(model, sent):
    model.script("Q", sent)
    reply, _ = await send(Agent().plan())
    assert (reply.output_tokens, reply.estimated) == (1000, True)
