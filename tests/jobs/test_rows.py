"""Finding rows for a reviewer."""

import json
import random

import pytest

from askq.agent.steps import End
from askq.jobs import review, rows
from askq.jobs.rows import Filter
from askq.store.ids import run_id
from tests.grids import submit_grid
from tests.sheets.forms import VENDOR


async def found(desk, first=1, limit=1000, **wanted):
    """Every page's rows."""
    items, cursor = [], first
    while cursor:
        page = await rows.find(desk.store, desk.id, Filter(**wanted), int(cursor), limit)
        items, cursor = items + page.items, page.next
    return items


@pytest.mark.parametrize(
    ("search", "hits"),
    [
        ("ZÜRICH", [1]),
        ("Zu\N{COMBINING DIAERESIS}rich", [1]),
        ('"quoted"', [2]),
        ("c:\\temp", [2]),
        ("lake where", [1]),
        ("needle", [3]),
        ("ЖИЗНЬ", [2]),
        ("東京", [2]),
        ("strasse", [1]),
        ("t-2", [2]),
        ("mine", [4]),
        ("replaced", []),
        ("succeeded", []),
        ("reply", []),
        ("%", []),
    ],
)
async def test_a_search_finds_what_a_person_sees_and_nothing_else(desk, search, hits):
    answers = {
        "Where is Zürich?": "By a lake. See Seestraße.",
        "Say it.": 'It is "quoted" in C:\\temp, жизнь and 東京.',
        "Long?": f"{'hay ' * 2000}needle",
        "Edited?": "Replaced.",
    }
    desk.questions(*((f"T-{n}", q) for n, q in enumerate(answers, 1)), header=("id", "question"))
    await desk.run(lambda q: json.dumps({"reply": answers[q]}, ensure_ascii=False), fields="reply")
    await review.edit(desk.store, (await found(desk))[3].id, "Mine.")
    assert [row.row for row in await found(desk, search=search)] == hits


async def test_pages_give_each_matching_row_once_wherever_they_end(desk, monkeypatch):
    chance = random.Random(1)
    kinds = [chance.choice(["right", "wrong", "failed"]) for _ in range(90)]
    ends = {"failed": [End(status="failed", reason="refused")], "right": "1", "wrong": "2"}
    desk.options = {"expected": "sum"}
    desk.questions(*((f"{kind} {n}", 1) for n, kind in enumerate(kinds)), header=("q", "sum"))
    await desk.run(lambda question: ends[question.split()[0]])
    monkeypatch.setattr(rows, "SEARCH_S", 0)
    for wanted, kind in [
        ({"show": "wrong"}, "wrong"),
        ({"show": "unsuccessful"}, "failed"),
        ({"reasons": ["refused"]}, "failed"),
        ({"search": "RIGHT"}, "right"),
        ({"show": "wrong", "search": "right"}, None),
        ({"show": "wrong", "statuses": ["failed"]}, None),
    ]:
        first, limit = chance.randint(1, 30), chance.randint(1, 9)
        numbers = [n for n, each in enumerate(kinds, 1) if each == kind and n >= first]
        assert [row.row for row in await found(desk, first, limit, **wanted)] == numbers


async def test_a_workbooks_rows_have_their_place_columns_and_choices(desk):
    desk.workbook(VENDOR, sheet=["Security", "Privacy"], column="B", into="answer=C", rows="5-7")
    await desk.run(lambda _: {"answer": "Yes"}, repeat=2)
    first = await rows.first_run_at(desk.store, desk.id, 7)
    page = await rows.read(desk.store, desk.id, [first, 12])
    assert page.columns == ["Ref", "question", "Response", "Notes"]
    assert [(row.sheet, row.file_row, row.cells[0]) for row in page.items] == [
        ("Security", 7, "S7"),
        ("Privacy", 7, "P7"),
    ]
    assert page.items[0].choices == {"answer": ["EU", "US"]}


async def test_an_edit_leaves_the_other_fields_as_they_were_spelled(desk):
    desk.questions("Which?")
    await desk.run(lambda _: '{"a":"é","v":[1.10,{"w":2.0}]}', fields="a, v: list")
    run = await review.edit(desk.store, (await found(desk))[0].id, '{"a": "b"}')
    assert run.answer == '{"a":"b","v":[1.10,{"w":2.0}]}'


async def test_saving_a_typed_answer_unchanged_keeps_it(desk):
    desk.questions("Which?")
    await desk.run(lambda _: {"answer": "This"}, fields="answer")
    run = await review.edit(desk.store, (await found(desk))[0].id, "{}")
    assert (run.edited, json.loads(run.answer)) == (True, {"answer": "This"})


async def test_a_grids_search_finds_words_across_a_row_wherever_a_page_ends(desk):
    """The store's page ends after the first cell of row 334."""
    lines = ["id,x,y,z", *(f"T{n}.,x{n}.,ypsilon{n}.,z{n}." for n in range(1, 336))]
    columns = {"a": {"ask": "{x}"}, "b": {"ask": "B {x}"}, "c": {"ask": "Candid {z}"}}
    id = await submit_grid(desk.store, lines, columns)
    for number in (1001, 1003):
        await review.edit(desk.store, run_id(id, number), f"Mine{number}")
    for wanted, hits in [
        (Filter(search="t334. mine1001"), [1001]),
        (Filter(search="ypsilon334. mine"), [1000]),
        (Filter(search="candid z7."), [21]),
        (Filter(search="t334. mine1003"), []),
        (Filter(search="ypsilon334. candid", statuses=["succeeded"]), [1001]),
        (Filter(search="t334. mine1001", column="b"), []),
    ]:
        page = await rows.find(desk.store, id, wanted, 1, 30, whole=True)
        assert (page.found, len(page.items)) == (hits, 3 * bool(hits)), wanted
