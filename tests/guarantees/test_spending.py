"""What keeps a batch from spending more than its user meant it to, seen through the commands."""

import re

import pytest

from tests.model_server import call, drop, raw, say
from tests.stack import Terminal

ANY = re.compile(".")
UNLISTED = ("--model", "house-model")
PRICE = ("--price", "1000,1000")


def plain(count):
    return [f"Question {n}" for n in range(count)]


def bill(model):
    """At PRICE."""
    return (model.stats().input_tokens + model.stats().output_tokens) / 1000


def latest(askq):
    return askq.json("status", re.search(r"batch_\w+", askq("status").stdout)[0])


@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_fee_that_no_list_has_stays_under_the_cap_also_after_a_resume(askq, model, tier):
    model.configure(stated_cost=0.25, latency_s=0.1)
    run = ("run", askq.questions(plain(20)), "--tier", tier, "--max-cost")
    askq(*run, 1, code=3)
    assert model.stats().calls == 3
    askq(*run, 2.1, code=3)
    assert 6 <= model.stats().calls <= 8


def test_first_call_goes_alone_across_workers_and_counts_in_full_if_it_is_lost(crew, model):
    crew.workers(2, "--concurrency", "5")
    model.configure(stated_cost=0.25, latency_s=0.1)
    model.script(ANY, drop(), drop(), "A")
    batch = crew.wait(crew.submit(plain(20), max_output_tokens=1000, max_cost=1.2))
    assert (batch.reason, model.stats().calls, batch.known_usd) == ("spend_cap", 4, 0.5)


def test_judge_that_is_added_later_is_first_called_alone(askq, model):
    askq("run", file := askq.questions(plain(12)))
    model.configure(stated_cost=0.25, latency_s=0.1)
    askq("run", file, "--judge", "Is it right?", "--max-cost", 1, code=3)
    assert model.stats().calls == 12 + 3


def test_dearer_model_is_reserved_for_even_if_its_first_reply_is_short(crew, model):
    crew.worker()
    model.configure(latency_s=0.1, output_tokens=200)
    dear = {"model": "gpt-5.4-pro"}
    model.script(ANY, say("A", usage=False, **dear), say("A", **dear))
    batch = crew.wait(
        crew.submit(plain(50), model="gpt-5.4-nano", max_output_tokens=200, max_cost=0.2)
    )
    assert batch.reason == "spend_cap"
    assert 0.1 < batch.cost_usd <= 0.2


def billed(output_tokens, usd):
    usage = {"prompt_tokens": 200, "completion_tokens": output_tokens, "cost": usd}
    message = {"role": "assistant", "content": "A"}
    return raw({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})


@pytest.mark.parametrize(
    ("first", "later", "tariff", "cap"),
    [
        pytest.param(2, 900, (0.75, 22.5), 0.2, id="only its output is dearer than listed"),
        pytest.param(5, 900, (30, 180), 1, id="all is forty times dearer"),
        pytest.param(1100, 6000, (0.75, 4.5), 0.3, id="it ignores the output limit"),
    ],
)
def test_first_bill_is_read_in_the_worst_way(crew, model, first, later, tariff, cap):
    crew.worker()
    model.configure(latency_s=0.2)
    replies = (billed(n, (200 * tariff[0] + n * tariff[1]) / 1e6) for n in (first, later))
    model.script(ANY, *replies)
    batch = crew.wait(crew.submit(plain(50), max_output_tokens=1000, max_cost=cap))
    assert batch.reason == "spend_cap"
    assert cap / 2 < batch.cost_usd <= cap


@pytest.mark.parametrize("rows", [20, 21], ids=["the same file", "other rows"])
@pytest.mark.parametrize("first", [(), ("--price", "1,1")], ids=["listed", "mistyped"])
def test_price_that_is_corrected_holds_for_the_sample_too(askq, model, first, rows):
    askq("run", askq.questions(plain(20)), "--sample", 5, *first)
    askq("run", askq.questions(plain(rows)), *PRICE, "--max-cost", 20)
    assert latest(askq)["cost_usd"] == pytest.approx(bill(model))


@pytest.mark.parametrize(("rows", "more"), [(9, ()), (8, ("--param", "temperature=0"))])
def test_fee_is_not_forgotten_when_the_job_changes(askq, model, rows, more):
    model.configure(stated_cost=0.25)
    limit = ("--max-output-tokens", 1000)
    askq("run", askq.questions(plain(8)), *limit, "--max-cost", 0.8, code=3)
    askq("run", askq.questions(plain(rows)), *limit, *more, code=3)
    assert model.stats().calls == 3


@pytest.mark.parametrize("later", ["the same file", "other rows", "resume"])
def test_price_and_cap_that_are_given_after_a_sample_count_it(askq, model, later):
    file = askq.questions(plain(40))
    askq("run", file, *UNLISTED, "--sample", 10, "--keep-logs", "failed")
    sample = latest(askq)
    assert sample["cost_usd"] is None
    limits = (*PRICE, "--max-output-tokens", 10, "--max-cost", cap := round(2 * bill(model), 2))
    if later == "resume":
        askq("resume", sample["id"], *limits, code=3)
    else:
        askq.questions(plain(60)[20:] if later == "other rows" else plain(40))
        askq("run", file, *UNLISTED, *limits, code=3)
    assert latest(askq)["cost_usd"] == pytest.approx(bill(model))
    assert "No price" not in str(latest(askq)["notes"])
    assert cap / 2 < bill(model) <= cap
    assert all(float(row["cost_usd"]) > 0 for row in askq.rows() if row["answer"])


def test_own_price_at_the_priority_tier_keeps_the_cap(askq, model):
    limits = (*PRICE, "--max-output-tokens", 10, "--max-cost", 5)
    askq("run", askq.questions(plain(40)), *limits, "--param", "service_tier=priority", code=3)
    assert 2 * bill(model) == pytest.approx(latest(askq)["cost_usd"])
    assert 2 * bill(model) <= 5


def test_cap_asks_for_the_price_of_earlier_calls_that_it_would_leave_out(askq, model):
    model.script("Question 3", say("A", model="alias"))
    askq("run", file := askq.questions(plain(4)), "--sample", 1)
    assert "--price" in askq("run", file, "--max-cost", 50, code=3).output
    assert model.stats().calls == 1


def test_row_whose_prompt_was_cut_has_an_unknown_cost_until_there_is_a_price(askq, model):
    model.configure(ollama=True, context=2048)
    askq("run", file := askq.questions(["word " * 5000]), code=1)
    assert askq.rows()[0]["cost_usd"] == ""
    askq("run", file, *PRICE, code=1)
    assert float(askq.rows()[0]["cost_usd"]) > 1


@pytest.mark.parametrize("first", [PRICE, ()], ids=["priced", "priced later"])
def test_lost_call_is_in_the_total_without_a_cap(askq, model, first):
    model.script("Q", drop(), "A")
    askq("run", file := askq.questions(["Q"]), *UNLISTED, *first)
    assert "may have cost up to" in askq("run", file, *UNLISTED, *PRICE).stdout
    batch = latest(askq)
    assert batch["cost_usd"] - batch["lost_usd"] == pytest.approx(bill(model) / 2)
    assert batch["lost_usd"] > bill(model) / 2


def test_batch_that_cannot_work_pauses_once_and_early(askq, model):
    file = askq.questions([f"Loop 99 times, {n}" for n in range(64)])
    said = askq("run", file, code=3).stdout
    assert "rows_failing" in said
    assert "askq logs run_" in said
    assert "--max-iterations" not in said
    assert model.stats().calls <= 30 * 11 + 34 * 3
    assert "64 stopped" in askq("run", file, code=1).stdout


def test_rows_that_fail_sooner_than_the_others_succeed_pause_nothing(crew, model):
    crew.worker()
    model.script(re.compile("Bad"), say("", refusal="No."))
    model.script("Good", *(call("calculate", {"expression": n}, delay_s=0.1) for n in "1234"), "A")
    batch = crew.wait(crew.submit(["Good", *(f"Bad {n}" for n in range(80))]))
    assert (batch.status, batch.counts["succeeded"]) == ("finished", 1)


def at_a_terminal(askq, reply, *words):
    """The exit code, and what was shown. `reply` is None if nothing is to be asked."""
    with Terminal(askq, *words) as terminal:
        if terminal.wait(unless_shown="[y/N] ") is None:
            terminal.type(f"{reply or 'n'}\n")
        code = terminal.wait()
        assert ("[y/N]" in terminal.shown) == (reply is not None), terminal.shown
        return code, terminal.shown


DEAR = ("--price", "20000,0", "--no-tools", "--system", "Be brief.")
"""With LONG, about $5 a row."""
LONG = "word " * 200


def test_terminal_is_asked_before_the_rows_that_are_still_to_be_paid_for(askq, model):
    run = ("run", askq.questions([f"{LONG}{n}" for n in range(6)]), *DEAR)
    code, shown = at_a_terminal(askq, "n", *run)
    assert (code, model.stats().calls) == (2, 0)
    assert "6 questions alone will cost about $30" in shown
    assert at_a_terminal(askq, "y", *run)[0] == 0
    askq.questions([f"{LONG}{n}" for n in range(8)] + [f"{LONG}7"] * 9)
    assert at_a_terminal(askq, None, *run, "--dedupe")[0] == 0


def test_submit_asks_too_but_not_with_yes_or_a_cap_or_from_a_script(fleet):
    submit = ("submit", fleet.questions([LONG] * 6), *DEAR, "--fresh")
    assert at_a_terminal(fleet, "n", *submit)[0] == 2
    assert "running" not in fleet("status").stdout
    for reply, more in [("y", ()), (None, ("--yes",)), (None, ("--max-cost", 99))]:
        assert at_a_terminal(fleet, reply, *submit, *more)[0] == 0
    fleet(*submit)
    assert fleet("status").stdout.count("running") == 4
