import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, RootModel, field_validator

from askq.agent import Agent, calculate
from askq.agent.final_answer import MAX_INVALID
from askq.core.answer_type import AnswerType
from askq.core.field_list import parse_fields, slip_in
from tests.agent.support import results, seeded
from tests.model_server import call, calls, say

FIELDS = "category: billing|bug, urgent: bool"
GOOD = {"category": "bug", "urgent": True}


class Ticket(BaseModel):
    category: str
    urgent: bool

    @field_validator("category")
    @classmethod
    def known(cls, category):
        assert category in ("billing", "bug")
        return category


class Tree(BaseModel):
    children: list["Tree"]


def final(answer, **options):
    return call("final_answer", answer, **options)


@pytest.mark.parametrize("schema", [FIELDS, parse_fields(FIELDS), Ticket])
async def test_invalid_answer_goes_back_with_its_error_until_it_fits(model, api, schema):
    model.script("Q", final(GOOD | {"category": "spam"}), "It is a bug.", final(GOOD))
    state = await Agent(schema=schema, api=api).arun("Q")
    assert (state.data, state.iterations) == (GOOD, 3)
    assert "category" in results(state)[0]
    assert "response_format" not in model.requests()[0]


@pytest.mark.parametrize("reply", [final({}), final('{"cat'), say("It is a bug.")])
async def test_invalid_answers_are_bounded(model, reply):
    model.script("Q", reply)
    state = await Agent(schema=FIELDS).arun("Q")
    assert (state.status, state.reason, state.data) == ("failed", "invalid_answer", None)
    assert state.iterations == MAX_INVALID + 1


async def test_cut_off_answer_never_succeeds_even_if_it_fits(model):
    model.script("Q", final({"text": "Half an"}, finish="length"))
    state = await Agent(schema="text").arun("Q")
    assert (state.status, state.reason) == ("stopped", "truncated")


async def test_first_valid_answer_of_a_reply_is_taken(model):
    others = [call("calculate", {"expression": "1"}), final({"n": "x"})]
    model.script("Q", calls(*others, final({"n": 1}), final({"n": 2})))
    assert (await Agent(tools=[calculate], schema="n: int").arun("Q")).answer == '{"n":1}'


async def test_number_that_json_cannot_hold_is_invalid(model):
    model.script("Q", final('{"n": 1e999}'), final({"n": 1.5}))
    assert (await Agent(schema="n: float").arun("Q")).data == {"n": 1.5}


def test_references_inside_a_schema_work():
    assert AnswerType(Tree).fields == ["children"]
    schema = {"properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
    with pytest.raises(ValueError, match="integer"):
        AnswerType(schema).checked('{"n": "x"}')


@pytest.mark.parametrize(
    ("schema", "complaint"),
    [
        ("n: integr", "unknown type"),
        ("n: int, n: str", "name of its own"),
        ("a|b", "name of its own"),
        ("", "properties"),
        ({"type": "array"}, "properties"),
        ({"properties": {"n": {"type": "nope"}}}, "invalid at"),
        ({"properties": {"n": {"pattern": "("}}}, "invalid at"),
        ({"properties": {"n": {"$ref": "#/missing"}}}, "not inside"),
        ({"$schema": [], "properties": {"n": {}}}, "malformed"),
        (RootModel[list[int]], "properties"),
        (int, "not a pydantic model"),
    ],
)
def test_bad_schema_is_refused_where_the_agent_is_made(schema, complaint):
    with pytest.raises(ValueError, match=complaint):
        Agent(schema=schema)


def test_reference_is_never_fetched(tmp_path):
    (file := tmp_path / "schema.json").write_text('{"type": "integer"}')
    with pytest.raises(ValueError, match="not inside"):
        Agent(schema={"properties": {"n": {"$ref": file.as_uri()}}})


KINDS = {
    "str": {"type": "string"},
    "INT": {"type": "integer"},
    "float": {"type": "number"},
    "a b | c": {"type": "string", "enum": ["a b", "c"]},
    "list[bool]": {"type": "array", "items": {"type": "boolean"}},
}
NAMES = st.text("abé_1", min_size=1, max_size=5)


@seeded
@given(st.dictionaries(NAMES, st.sampled_from(list(KINDS))), st.sampled_from([",", " ; ", "\n"]))
def test_short_form_keeps_every_field_with_its_type_in_order(fields, separator):
    schema = parse_fields(separator.join(f"{name} : {kind}" for name, kind in fields.items()))
    assert list(schema["properties"].items()) == [(n, KINDS[kind]) for n, kind in fields.items()]
    assert schema["required"] == list(fields)


@seeded
@given(st.lists(st.sampled_from([*"ab:,|[] \n", "list", "int", "$ref"]), max_size=9).map("".join))
def test_any_short_form_is_a_usable_schema_or_a_value_error(text):
    try:
        assert AnswerType(text).fields
    except ValueError as error:
        assert str(error).startswith("The ")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ("n: int, total: float?", [{"n": 1}, {"n": 1, "total": None}], [{"total": 2}]),
        ("kind: a|b?", [{"kind": None}, {"kind": "b"}], [{"kind": "c"}]),
        ("due?: date", [{"due": "2026-02-28"}, {}], [{"due": "2026-02-30"}, {"due": "1/2/26"}]),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"n": {"type": "integer"}}}}},
            [{"n": 1}],
            [{"n": "one"}],
        ),
        (
            {"properties": {"nullable": {"type": "string", "enum": ["a"], "nullable": True}}},
            [{"nullable": None}, {"nullable": "a"}],
            [{"nullable": 1}],
        ),
    ],
)
def test_what_is_absent_need_not_be_invented(schema, good, bad):
    typed = AnswerType(schema)
    assert [json.loads(typed.checked(json.dumps(answer))) for answer in good] == good
    for answer in bad:
        with pytest.raises(ValueError, match=r"^\$"):
            typed.checked(json.dumps(answer))


@pytest.mark.parametrize(
    "fields",
    [
        *("urgent bool", "urgent (Boolean)", "urgent; bool", "tags list[str]", "due=date"),
        *("kind: bug|other urgent: bool", "kind: a|b n:int", "n: int|null", "n: str | None"),
        r"kind: bug\|other",
    ],
)
def test_a_slip_in_the_fields_is_noticed_though_a_stored_batch_with_it_opens(fields):
    assert "looks mistyped" in slip_in(fields)
    assert parse_fields(fields)["properties"]


def test_names_and_choices_that_are_like_types_are_no_slip():
    meant = "due date, phone number, full text, print, at: 10:00|11:00, is: text|number|none"
    assert slip_in(f"{meant}, url: http://a|http://b, n?: int, tags: list[a|b]") is None


def test_a_number_keeps_its_spelling():
    given = '{ "v": 1.10,\n "s": "a \\u00e9 \\" 1.10" }'
    assert AnswerType("v: float, s").checked(given) == '{"v":1.10,"s":"a é \\" 1.10"}'
