"""Each row of the table in docs/reuse.md."""

import asyncio
import json
import shutil
import socket

import pytest

from askq.agent.documents.results import SEARCH, show
from askq.agent.documents.tools import index_folder
from askq.agent.steps import End, Reply, ToolCall, ToolResult
from askq.core.errors import Busy, Refusal
from askq.jobs import review, steer
from askq.jobs.plan import plan
from askq.jobs.reuse.recipe import Recipe, go_on_with
from askq.jobs.submit import submit
from askq.store.ids import run_id
from askq.store.membership import Membership
from askq.store.records import AgentInfo, Worker
from tests.jobs.desk import PARTS
from tests.jobs.test_review import FORM, yes
from tests.sheets.forms import VENDOR, patched


@pytest.fixture(autouse=True)
def _questions(desk):
    desk.questions("backups", "passwords")


def documents(desk, **texts):
    (folder := desk.folder / "docs").mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text)
    index = index_folder(folder, index_dir=desk.folder / "index")

    def answer(question):
        call = ToolCall(id="1", name=SEARCH, arguments=json.dumps({"query": question}))
        found = index.search(question, 5)
        sources = [each.source for each in found]
        result = ToolResult(position=0, name=SEARCH, content=show(found), sources=sources)
        return [Reply(calls=[call]), result, End(status="succeeded", answer=found[0].text)]

    return {"answer": answer, "index": index}


async def test_other_tools_make_a_new_batch_and_going_back_is_free(desk):
    await desk.run()
    first = desk.id
    await desk.run(parts={"tools": "others"})
    assert len(desk.asked) == 2
    assert desk.said.startswith("The tools have changed, so this is a new batch")
    await desk.run()
    assert (desk.id, desk.asked) == (first, [])


@pytest.mark.parametrize(
    "files", [["abcd", "a", "abcd"], ["abcd", "a", "abcde"], ["ab", "cd", "e", "ac", "abcde"]]
)
async def test_a_row_that_comes_back_is_not_paid_for_again(desk, files):
    asked = []
    for rows in files:
        desk.questions(*rows)
        await desk.run()
        asked += desk.asked
    assert (asked, desk.column("answer")) == ([*rows], [*rows.upper()])


@pytest.mark.parametrize("since", ["fresh", "deleted", "redone"])
async def test_a_row_that_comes_back_gets_no_answer_that_was_given_up(desk, since):
    desk.questions(*"ab")
    await desk.run(lambda _: "old")
    first = desk.id
    desk.questions(*"bc")
    await desk.run(fresh=since == "fresh")
    if since == "deleted":
        await desk.store.batches.delete(first)
    await review.redo(desk.store, [run_id(desk.id, 1)])
    await desk.work()
    for rows in ("d", "abe"):
        desk.questions(*rows)
        await desk.run()
    assert desk.column("answer") == ["old" if since == "redone" else "A", "B", "E"]


async def test_two_folders_with_one_template_are_two_jobs(desk):
    ids, desk.options = [], {"template": "Total?"}
    for name in ("may", "june"):
        (desk.folder / name).mkdir()
        (desk.folder / name / "bill.txt").write_text(name)
        desk.name, desk.out = name, desk.folder / f"{name}.csv"
        await desk.choose()
        ids.append(desk.id)
    assert ([await desk.bench.status(id) for id in ids], desk.said) == (["paused"] * 2, "")


async def test_an_answer_that_a_duplicate_copied_is_no_vote_of_its_own(desk):
    desk.questions("a", "a")
    endings = [{"iteration": 1}, {"same_as": "run_1_1"}]
    await desk.run(lambda _: [End(status="succeeded", answer="old", **endings.pop(0))])
    desk.questions("a")
    await desk.run(repeat=2)
    assert (desk.asked, desk.column("agreement")) == (["a"], ["0.5"])


async def test_mended_code_resumes_and_names_the_rows_of_the_earlier_code(desk):
    await desk.run(only=["passwords"])
    await desk.run(parts={"code": "mended"})
    assert (desk.asked, desk.choice.doubted_rows) == (["backups"], "2")
    assert "1 finished row used the earlier code" in desk.said
    await desk.run(parts={"code": "mended"})
    assert desk.said == ""


async def test_a_parameter_is_mended_in_an_open_batch_but_makes_a_finished_one_anew(desk):
    await desk.run(only=["backups"], params={"temperature": 9})
    await desk.run()
    assert (desk.asked, desk.choice.batch.settings["params"]) == (["passwords"], {})
    assert "1 finished row used the old value" in desk.said
    await desk.run(params={"temperature": 0})
    assert len(desk.asked) == 2
    assert desk.said.startswith("--param has changed, so this is a new batch")


async def test_only_rows_whose_passages_differ_are_asked_again(desk):
    await desk.run(**documents(desk, a="Backups: 35 days.", b="Passwords: 14 letters."))
    await desk.run(**documents(desk, c="Lunch is at noon."))
    assert (desk.asked, "all are kept" in desk.said) == ([], True)
    await desk.run(**documents(desk, a="Backups: 90 days."))
    assert desk.column("answer") == ["Backups: 90 days.", "Passwords: 14 letters."]
    assert (desk.asked, "1 row that would now see other" in desk.said) == (["backups"], True)

    desk.change(0, answer="mine")
    await desk.store.space.prune(desk.id)
    await desk.run(**documents(desk, a="Backups: never."))
    assert (desk.asked, "1 row that cannot be checked" in desk.said) == (["passwords"], True)
    assert desk.column("answer")[0] == "mine"


async def test_rows_answered_on_a_resume_with_other_documents_are_checked_too(desk):
    await desk.run(only=[], **documents(desk, a="Backups: 35 days.", b="Passwords: 14 letters."))
    other = documents(desk, a="Backups: 90 days.")
    await go_on_with(desk.store, desk.choice.batch, Recipe([], PARTS))
    await desk.work(other["answer"])
    await desk.run(**documents(desk, a="Backups: 35 days."))
    assert desk.asked == ["backups"]


async def test_a_fleet_is_judged_by_what_its_workers_tell(desk):
    async def run_with(**told):
        known = {"tools_digest": "t", "prompt_digest": "p", "documents_digest": "d", "model": "m"}
        agents = [AgentInfo(name="default", tools=[], **known | told)]
        about = Worker(name="idle", agents=agents, concurrency=1, provider="")
        await Membership(about, desk.store.link, desk.store.link).beat()
        await desk.choose(parts=None)
        await desk.store.fleet.evict("idle")
        await desk.work(documents(desk, a="Backups and passwords.")["answer"])
        return len(desk.asked)

    assert await run_with() == 2
    assert (await run_with(), desk.said) == (0, "")
    await desk.choose(parts=None)
    assert "cannot be sure that 2 finished rows" in desk.said
    assert (await run_with(documents_digest="e"), "cannot be checked" in desk.said) == (2, True)
    assert await run_with(documents_digest="e", model="other") == 2


async def test_a_row_whose_dropdown_has_changed_is_asked_again(desk):
    desk.workbook(VENDOR, **FORM)
    await desk.run(yes)
    desk.workbook(patched(VENDOR, (b">US<", b">UK<")), **FORM)
    await desk.run(yes)
    assert desk.asked == ["Security 7?", "Privacy 7?"]


async def test_a_resumed_batch_fills_in_the_workbook_as_it_is_now(desk):
    desk.workbook(VENDOR, **FORM)
    await desk.run(yes)
    desk.workbook(patched(VENDOR, (b"Version 3", b"Version 4")), **FORM)
    await desk.run(yes)
    assert (desk.asked, desk.cells("Privacy", "B1:B1")) == ([], ["Version 4"])


@pytest.mark.parametrize(
    ("into", "fields"),
    [
        ("C", ["answer"]),
        ("D", []),
        ("why=D, run_id=E", ["why"]),
        ("answer=D, n=E", ["answer", "n"]),
    ],
)
def test_targets_imply_fields(desk, into, fields):
    desk.workbook(VENDOR, **FORM | {"into": into})
    assert desk.read().preview().fields == fields


@pytest.mark.parametrize(
    ("into", "settings", "why"),
    [
        ("status=C", {}, "another name"),
        ("answer=C, citations=D", {}, "without --cite"),
        ("answer=C, comment=D", {"fields": "answer, why"}, "Its fields are: answer, why"),
    ],
)
def test_a_target_that_would_stay_empty_or_wrong_is_refused(desk, into, settings, why):
    desk.workbook(VENDOR, **FORM | {"into": into})
    with pytest.raises(Refusal, match=why):
        desk.read(**settings)


@pytest.mark.parametrize("is_copy", [False, True])
async def test_a_job_is_known_on_another_host_and_a_copy_leaves_a_running_original(
    desk, monkeypatch, is_copy
):
    await desk.run(only=["backups"])
    desk.questions("backups", "passwords", "more")
    if is_copy:
        shutil.copytree(desk.folder, copy := desk.folder.with_name(f"{desk.folder.name} copy"))
        desk.folder, desk.out = copy, copy / desk.out.name
        with pytest.raises(Busy):
            await desk.run()
        await steer.pause(desk.store, desk.id)
    else:
        monkeypatch.setattr(socket, "gethostname", lambda: "another")
    await desk.run()
    assert (desk.asked, desk.copies()) == (["passwords", "more"], [])


async def test_two_answer_files_that_share_rows_take_turns_with_the_unfinished_ones(desk):
    async def run(out, *more, only):
        desk.out = desk.folder / out
        desk.questions(*([row, *more] for row in "abc"), header=("question", *more))
        await desk.run(only=only)
        return desk.asked

    assert await run("one.csv", only="a") == ["a"]
    assert await run("two.csv", "note", only="ab") == ["b"]
    assert await run("one.csv", only="abc") == ["c"]
    assert await run("two.csv", "note", only="abc") == []


async def upload(desk, rows, only=None, **how):
    """As a job with no answer file. Returns the questions that were asked."""
    desk.out = None
    desk.questions(*rows)
    await desk.choose(**how)
    await desk.work(only=only)
    return "".join(desk.asked)


async def test_with_no_answer_file_a_job_is_known_by_its_name_and_columns(desk):
    assert await upload(desk, "abc", only="ab") == "ab"
    first = desk.id
    assert (await upload(desk, "abc", only=""), desk.id, desk.preview.left) == ("", first, 1)
    assert await upload(desk, "abcd") == "cd"
    assert desk.preview.reuse == ["The file or an option has changed, and 2 rows will be asked."]
    assert await desk.store.batches.replaced_by(first) == desk.id
    assert await upload(desk, "abcd", fresh=True) == "abcd"
    desk.name = "other.csv"
    assert await upload(desk, "abce") == "abce"


async def test_unrelated_rows_of_one_name_share_answers_but_no_cap_and_no_batch(desk):
    await upload(desk, "abcd", only="abc", max_cost=5)
    first = desk.id
    desk.questions(*"adxyz")
    await desk.choose()
    assert (desk.choice.batch.done, desk.choice.batch.max_cost) == (1, None)
    assert f"copied from {first}, and 4 rows will be asked" in desk.said
    assert await desk.bench.status(first) == "running"


async def test_parts_of_a_table_are_each_resumed_and_all_serve_the_whole(desk):
    ids = []
    for part, asked in [("ab", "ab"), ("cd", "cd"), ("ab", ""), ("ef", "ef"), ("abcdefg", "g")]:
        assert await upload(desk, part) == asked
        ids.append(desk.id)
    assert (ids[0] == ids[2], len({*ids})) == (True, 4)


async def test_the_same_questions_in_a_colleagues_file_leave_their_batch_running(desk):
    await upload(desk, "ab", only="a")
    theirs, desk.name = desk.id, "mine.csv"
    desk.questions(["a", "1"], ["b", "2"], header=("question", "n"))
    await desk.choose()
    assert (desk.choice.batch.done, await desk.bench.status(theirs)) == (1, "running")


@pytest.mark.parametrize(
    "other", [{"params": {"seed": 1}}, {"metadata": {"customer": 2}}, {"system": "Be kind."}]
)
async def test_the_same_upload_asked_in_another_way_runs_beside_the_first(desk, other):
    await upload(desk, "ab", only="a")
    first = desk.id
    await desk.choose(**other)
    assert (desk.id != first, desk.choice.batch.done) == (True, 0)
    assert await desk.bench.status(first) == "running"


async def test_an_edit_goes_with_an_upload_to_another_prompt_but_not_to_other_rows(desk):
    await upload(desk, "ab")
    await review.edit(desk.store, run_id(desk.id, 1), "mine")
    assert await upload(desk, "ab", system="Be kind.") == "b"
    assert await upload(desk, "axy", system="Be brief.") == "axy"


async def test_submissions_that_come_together_make_one_batch(desk):
    plans = [await plan(desk.read(), desk.store) for _ in range(4)]
    assert len({each.batch.id for each in await asyncio.gather(*map(submit, plans))}) == 1


async def test_a_preview_counts_no_failure_among_the_answers_that_are_kept(desk):
    stopped = [End(status="stopped", reason="max_iterations")]
    await desk.run(lambda question: stopped if question == "backups" else question)
    await desk.choose()
    assert (desk.preview.kept, desk.preview.left) == (1, 0)
    assert desk.preview.reuse == ["1 row will stay unanswered until a retry."]
