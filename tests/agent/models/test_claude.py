"""Anthropic's own API: what is sent, what comes of each ending, and what it costs."""

import asyncio
import json
import sys

import pytest

from askq.agent import Agent, AgentState, calculate
from askq.agent.gate import OpenGate
from askq.agent.loop import Loop
from askq.agent.models import provider
from askq.agent.models.attachments import Filling
from askq.agent.models.failures import Failure
from askq.agent.models.request import Attachment
from askq.core.errors import Refusal
from askq.core.settings import Settings
from askq.workers.batch_plans import plan_for
from tests.agent.support import resume, send, steps_of, through
from tests.model_server import (
    ModelServer,
    call,
    calls,
    raw,
    refusal,
    say,
    standard_answer,
    standard_question,
)

MODEL = "anthropic:claude-haiku-4-5"
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 8000}}
LONG = "Follow the house style. " * 400
SUM = call("calculate", {"expression": "1+1"})


@pytest.fixture(autouse=True)
def _claude(model, monkeypatch):
    for name, value in model.claude_env.items():
        monkeypatch.setenv(name, value)


def claude(**options):
    return Agent(MODEL, **{"tools": [calculate]} | options)


class Recording(OpenGate):
    def __init__(self):
        super().__init__()
        self.receipts = []

    async def record(self, step, receipt=None):
        self.receipts += [(receipt, step)] * bool(receipt)


async def test_a_run_calls_tools_and_is_priced_as_the_ledger_is(model):
    state = await claude().arun(standard_question(4))
    assert state.answer == standard_answer(4)
    assert state.cost_usd == pytest.approx(sum(entry.cost_usd for entry in model.ledger()))
    assert "cache_control" not in json.dumps(model.requests())


async def test_thinking_goes_back_from_the_log_and_stays_out_of_the_answer(model):
    wrong = call("calculate", {"expression": "1/0"})
    model.script(
        "Q", calls(SUM, wrong, text="First:", reasoning="Hm."), say("Two.", reasoning="So.")
    )
    agent = claude(params=THINKING)
    log = through(await agent.arun("Q"), "reply")
    state = await resume(agent, "Q", log, settings=Settings(max_cost=1))
    assert (state.answer, model.stats().refused) == ("Two.", 0)
    _, said, heard = model.requests()[-1]["messages"]
    assert [block["type"] for block in said["content"]] == ["thinking", "text", *["tool_use"] * 2]
    assert [block.get("is_error") for block in heard["content"]] == [None, True]
    assert "Hm." not in json.dumps(state.messages)


async def test_a_run_goes_on_without_thinking_that_a_new_prompt_has_made_void(model):
    model.script("Q", SUM | {"reasoning": "Hm."}, "Two.")
    log = through(await claude().arun("Q"), "reply")
    assert (await resume(claude(system_prompt="Be brief."), "Q", log)).answer == "Two."


async def test_the_summary_at_a_limit_has_no_calls_and_no_thinking(model):
    model.script("Q", SUM | {"reasoning": "Hm."})
    state = await claude(max_iterations=1).arun("Q")
    assert (state.reason, state.answer) == ("max_iterations", "Summary of: Q")
    assert model.stats().refused == 0


@pytest.mark.parametrize("empty", [say(""), say(" \n"), say("", reasoning="Hm.")])
async def test_an_empty_reply_can_be_sent_back(model, empty):
    model.script("Q", empty, "A")
    assert (await claude().arun("Q")).answer == "A"


@pytest.mark.parametrize("name", ["total", "Order total", "größe"])
async def test_a_typed_answer_may_have_fields_that_the_api_would_not_take(model, name):
    schema = {"properties": {name: {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}

    def answer(value):
        given = {name: value} if name == "total" else {"all_arguments": {name: value}}
        return call("final_answer", given)

    model.script("Q", answer("many"), answer(3))
    assert (await claude(schema=schema | {"type": "object"}).arun("Q")).data == {name: 3}
    assert "$defs" in model.requests()[0]["tools"][-1]["input_schema"]


@pytest.mark.parametrize(
    ("finish", "status", "reason"),
    [
        ("end_turn", "succeeded", None),
        ("stop_sequence", "succeeded", None),
        ("max_tokens", "stopped", "truncated"),
        ("model_context_window_exceeded", "stopped", "truncated"),
        ("refusal", "failed", "refused"),
        ("pause_turn", "failed", "provider_error"),
        ("a_new_one", "failed", "provider_error"),
        ("tool_use", "failed", "unparsed_tool_call"),
        ("schema_enforcement_failed", "failed", "unparsed_tool_call"),
        (None, "failed", "provider_error"),
    ],
)
async def test_only_a_whole_reply_is_a_success(model, timing, finish, status, reason):
    timing(backoff_s=0)
    model.script("Q", say("Half of", finish=finish))
    state = await claude().arun("Q")
    assert (state.status, state.reason) == (status, reason)


@pytest.mark.parametrize(
    "finish", ["max_tokens", "stop_sequence", "refusal", "pause_turn", "schema_enforcement_failed"]
)
async def test_a_typed_answer_that_was_cut_is_not_taken_though_it_parses(model, finish):
    model.script("Q", call("final_answer", {"text": "Half of"}, finish=finish))
    assert (await claude(schema="text: str").arun("Q")).status != "succeeded"


async def test_a_refusal_says_why(model):
    model.script("Q", say("First, you", refusal="It could do harm."))
    assert (await claude().arun("Q")).error.endswith("refused (cyber). It could do harm.")


@pytest.mark.parametrize(
    ("reply", "action", "reason"),
    [
        (refusal(529, "Overloaded"), "retry", "overloaded"),
        (refusal(500), "retry", "provider_error"),
        (refusal(429, code="ramp_limit_exceeded"), "wait", "throttled"),
        (refusal(429, code="enforced_spend_limit_reached"), "pause", "quota"),
        (refusal(429, code="contract_spend_limit_reached"), "pause", "quota"),
        (refusal(400, "You have reached your specified API usage limits."), "pause", "quota"),
        (refusal(400, "Your credit balance is too low."), "pause", "quota"),
        (refusal(402), "pause", "quota"),
        (refusal(401), "pause", "auth"),
        (refusal(404, "model: claude-x"), "pause", "bad_request"),
        (refusal(413), "end", "request_too_large"),
        (refusal(400, "prompt is too long: 9 tokens > 8 maximum"), "end", "context_overflow"),
    ],
)
async def test_an_error_is_sorted_and_not_tried_again_by_the_sdk(model, reply, action, reason):
    model.configure(fail=reply)
    with pytest.raises(Failure) as raised:
        await send(claude().plan())
    assert (raised.value.action, raised.value.reason, raised.value.billed) == (
        action,
        reason,
        False,
    )
    assert len(model.ledger()) == 1


async def test_parameters_are_sent_under_its_names(model):
    given = {"stop": "END", "reasoning_effort": "low", "parallel_tool_calls": False}
    given["tool_choice"] = {"type": "function", "function": {"name": "calculate"}}
    await send(claude(params=given | {"metadata": {"user_id": "u"}}).plan())
    assert (
        model.requests()[0].items()
        >= {
            "stop_sequences": ["END"],
            "output_config": {"effort": "low"},
            "tool_choice": {"type": "tool", "name": "calculate", "disable_parallel_tool_use": True},
            "metadata": {"user_id": "u"},
        }.items()
    )


async def test_a_temperature_for_another_model_is_left_out_with_a_note(model):
    await send(plan := claude(params={"temperature": 0}).plan())
    assert "takes no temperature" in plan.new_notes()["params"]


async def test_flex_is_refused_at_once_but_a_fallback_goes_at_the_full_price(model):
    with pytest.raises(Refusal, match="no flex tier"):
        plan_for(claude(), Settings(tier="flex"))
    reply, _ = await send(claude().plan(Settings(tier="flex")))
    assert reply.cost_usd == pytest.approx(model.ledger()[0].cost_usd)


async def test_only_its_own_key_is_sent_and_only_to_its_own_address(model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "openais-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: openais-secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-beta: its-own")
    with ModelServer(keep_requests=True) as other:
        moved = raw("", 307, headers={"Location": f"{other.url}/messages"})
        model.configure(fail=moved)
        with pytest.raises(Failure) as raised:
            await send(claude().plan())
        ((_, there),), ((_, here),) = other.heads(), model.heads()
    assert "redirected" in raised.value.message
    assert (here["x-api-key"], here["anthropic-beta"]) == (model.config.key, "its-own")
    assert not here.keys() & {"authorization", "x-gateway"}
    assert not there.keys() & {"authorization", "x-api-key", "anthropic-beta"}


async def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    provider.known.clear()
    assert "pip install '.[anthropic]'" in (await claude().arun("Q")).error


async def test_the_rate_counts_what_is_written_and_not_the_output_limit(model):
    model.configure(rpm=6000, tpm=10**6, output_tpm=10**5, output_tokens=300)
    await resume(claude(max_output_tokens=60_000), "Q", gate=(gate := Recording()))
    ((receipt, _),) = gate.receipts
    assert (receipt.rpm, receipt.tpm, receipt.tokens) == (6000, 10**6, 3000)
    assert receipt.ticket.bid.tokens < 1000


async def test_the_rate_is_not_held_back_for_what_the_cache_has(model):
    agent, gate = claude(system_prompt=LONG), Recording()
    for question in "ABC":
        await resume(agent, question, gate=gate)
    bids = [receipt.ticket.bid.tokens for receipt, _ in gate.receipts]
    assert bids[2] < 200 < 2000 < bids[1]


async def ask_about(agent, question, *files):
    plan = agent.plan()

    async def read(digest):
        return next(file.size for file in files if file.digest == digest) * b"x"

    plan.model.filling = Filling(read)
    state = AgentState(plan.system, question, attachments=files)
    async with plan.model.provider.connected():
        return await Loop(plan, state, OpenGate()).finish()


def document(name):
    return Attachment(name, f"{name}.txt", "text/plain", 20_000, 20_000)


async def test_images_and_pdfs_go_before_the_question(model):
    files = [
        Attachment("a", "a.png", "image/png", 5, 9),
        Attachment("b", "b", "application/pdf", 7, 9),
    ]
    state = await ask_about(claude(), "Q", *files)
    assert state.answer == "Answer to: Q [image/png, 5 bytes] [application/pdf, 7 bytes]"
    model.configure(fail=refusal(400, "Could not process image", "media_processing_failed"))
    assert (await ask_about(claude(), "Q", *files)).reason == "unreadable_file"


def share_paid(model):
    """Of what the input would have cost with no cache."""
    ledger = model.ledger()
    return sum(e.billed_input for e in ledger) / sum(e.input_tokens for e in ledger)


@pytest.mark.parametrize("options", [{}, {"price": (1, 5)}])
async def test_calls_that_start_together_write_their_system_prompt_once(model, options):
    model.configure(latency_s=0.02, output_tokens=1024)
    agent, gate = claude(system_prompt=LONG, max_output_tokens=1024, **options), Recording()
    states = await asyncio.gather(*(resume(agent, f"Q{i}", gate=gate) for i in range(20)))
    assert sum(entry.cache[1] > 0 for entry in model.ledger()) == 1
    assert share_paid(model) < 0.25
    billed = sum(entry.cost_usd for entry in model.ledger())
    assert sum(state.cost_usd for state in states) == pytest.approx(billed)
    assert all(r.ticket.bid.worst_cost_usd >= step.cost_usd for r, step in gate.receipts)


async def test_the_worst_case_covers_what_the_api_adds_for_tools(model):
    def f() -> str:
        """F."""

    model.configure(output_tokens=1)
    agent = claude(system_prompt="", tools=[f], max_output_tokens=1)
    await resume(agent, "Q", gate=(gate := Recording()))
    ((receipt, step),) = gate.receipts
    assert receipt.ticket.bid.worst_cost_usd >= step.cost_usd


async def test_questions_one_after_another_share_their_system_prompt(model):
    for i in range(4):
        await claude(system_prompt=LONG).arun(f"Q{i}")
    used = [(entry.cache[0] > 0, entry.cache[1] > 0) for entry in model.ledger()]
    assert used == [(False, False), (False, True), (True, False), (True, False)]


async def test_nothing_is_written_that_no_call_would_read(model):
    await asyncio.gather(
        *(claude(system_prompt=f"{i} {LONG}").arun("Q") for i in range(5)),
        *(claude().arun(f"{i} {LONG}") for i in range(5)),
    )
    for i in range(5):
        await ask_about(claude(), "Q", document(f"d{i}"))
    assert share_paid(model) == 1


async def test_conversations_are_cached_once_they_have_shown_that_they_go_on(model):
    for i in range(4):
        await claude().arun(f"{standard_question(i)} {LONG}")
    *_, first, second, third = (entry.cache for entry in model.ledger())
    assert first[1] > 2000
    assert second[:2] == [first[1], third[0] - first[1]]
    assert third[1] == 0


async def test_questions_about_one_document_wait_for_the_first_to_write_it(model):
    model.configure(latency_s=0.02)
    await asyncio.gather(*(ask_about(claude(), q, document(d)) for d in "ab" for q in "WXYZ"))
    assert sorted(entry.cache[0] > 5000 for entry in model.ledger()) == [False] * 2 + [True] * 6


async def test_long_parameters_before_no_tools_and_no_system_prompt_mark_nothing(model):
    agent = claude(system_prompt="", tools=[], params={"stop": ["x" * 3000]})
    assert [(await agent.arun(question)).status for question in "ab"] == ["succeeded"] * 2


@pytest.mark.parametrize("control", [None, {"type": "ephemeral", "ttl": "1h"}])
async def test_the_users_own_cache_control_takes_the_place_of_askqs(model, control):
    agent = claude(system_prompt=LONG, params={"cache_control": control})
    states = [await agent.arun(question) for question in "ABC"]
    assert share_paid(model) == (2 if control else 1)
    paid = [reply.cost_usd for state in states for reply in steps_of(state, "reply")]
    assert paid == pytest.approx([entry.cost_usd for entry in model.ledger()])


async def test_fast_mode_is_reserved_for_and_billed_at_its_own_price(model):
    usual, fast = (Agent("anthropic:claude-opus-5", params=p) for p in ({}, {"speed": "fast"}))
    assert (await fast.arun("Q")).cost_usd == pytest.approx(2 * (await usual.arun("Q")).cost_usd)
