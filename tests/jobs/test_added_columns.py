"""A column that is added to a job costs the others nothing."""

import pytest

from askq.local import run
from askq.store.membership import Membership
from askq.store.records import AgentInfo, Worker


async def test_a_column_that_searches_the_web_is_added_to_a_fleets_grid(desk):
    async def kept_with(search, **columns):
        agent = AgentInfo(name="default", model="m", tools=[], search=search)
        about = Worker(name="idle", agents=[agent], concurrency=1, provider="")
        await Membership(about, desk.store.link, desk.store.link).beat()
        await desk.choose(parts=None, job={"columns": {"a": {"ask": "{question}"}, **columns}})
        await desk.store.fleet.evict("idle")
        await desk.work()
        return desk.preview.kept

    desk.questions("Who?")
    web = {"ask": "Look up {question}", "web": True}
    assert await kept_with("searxng") == 0
    assert await kept_with("searxng", b=web) == 1
    assert await kept_with("", b=web) == 0


COLUMNS = ["gist=Sum up {question}", "french=Translate {gist}"]


@pytest.mark.parametrize("change", [{}, {"name": "renamed.csv"}, {"out": "other.csv"}])
async def test_one_question_a_row_becomes_a_column_with_its_answers(desk, change):
    desk.questions("a", "b", "c")
    await desk.run(only=["Sum up a", "Sum up b"], template="Sum up {question}", parts=None)
    await desk.store.batches.pause(desk.id)
    desk.name, desk.out = change.get("name", desk.name), desk.folder / change.get("out", "out.csv")
    desk.questions("a", "b", "c")
    await desk.run(ask=COLUMNS, parts=None)
    assert [each for each in desk.asked if each.startswith("Sum up")] == ["Sum up c"]
    assert desk.column("gist") == ["SUM UP A", "SUM UP B", "SUM UP C"]


async def test_its_edits_go_along_and_its_batch_spends_no_more(desk):
    desk.questions("a", "b")
    await desk.run(only=["Sum up a"], template="Sum up {question}", parts=None)
    desk.change(0, answer="Mine")
    plain = desk.id
    await desk.run(ask=COLUMNS, parts=None)
    assert desk.said.startswith("The job now has columns")
    assert (desk.column("gist")[0], desk.copies()) == ("Mine", [])
    assert "Translate Mine" in desk.asked
    assert (await desk.store.batches.get(plain)).status == "paused"


async def test_nothing_from_before_a_fresh_start_is_lent(desk):
    desk.questions("a", "b")
    await desk.run(template="Sum up {question}", parts=None)
    await desk.run(only=["Sum up a"], ask=COLUMNS[:1], fresh=True, parts=None)
    await desk.run(ask=COLUMNS, parts=None)
    assert "Sum up b" in desk.asked


def test_a_commands_own_worker_is_lent_to_as_well(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    run(["a"], template="Sum up {question}")
    run(["a"], ask=COLUMNS)
    assert [each.question for each in model.ledger()].count("Sum up a") == 1
