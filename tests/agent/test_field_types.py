"""What a field takes is the same, in whichever way its schema says it."""

from datetime import date
from enum import StrEnum
from typing import Literal

import pytest
from pydantic import create_model

from askq.agent.evidence.sources import Excerpt
from askq.agent.evidence.weighing import weigh
from askq.agent.steps import Citation
from askq.core.answer_type import AnswerType
from askq.core.field_types import Field, fields_of
from askq.jobs.kinds import Kinds

Size = StrEnum("Size", ["small", "large"])
SIZES = Field("x", ("string",), ("small", "large"))


def of_model(annotation):
    return AnswerType(create_model("Answer", x=(annotation, ...))).schema


@pytest.mark.parametrize(
    ("listed", "annotations", "field"),
    [
        ("small|large", [Size, Size | None, Literal["small"] | Literal["large"] | None], SIZES),
        ("list[small|large]", [list[Size], list[Size] | None], SIZES._replace(is_list=True)),
        ("date?", [date, date | None], Field("x", ("date",))),
        ("bool?", [bool, bool | None], Field("x", ("boolean",))),
    ],
)
def test_a_list_of_fields_and_a_model_say_the_same(listed, annotations, field):
    for schema in [AnswerType(f"x: {listed}").schema, *map(of_model, annotations)]:
        assert fields_of(schema) == {"x": field}


@pytest.mark.parametrize("annotation", [Size | str, bool | int, list[Size] | int, object])
def test_a_field_that_takes_other_values_too_is_not_closed(annotation):
    field = fields_of(of_model(annotation))["x"]
    assert not (field.is_closed or field.is_list)


def test_a_reference_may_be_of_an_older_draft_or_lead_back_to_itself():
    size = {"anyOf": [{"$ref": "#/definitions/a%20size"}, {"type": "string", "const": "small"}]}
    properties = {"x": {"allOf": [{"$ref": "#/definitions/a%20size"}]}, "y": True}
    schema = {"properties": properties, "definitions": {"a size": size}}
    assert fields_of(schema) == {"x": SIZES._replace(choices=("small",)), "y": Field("y", ("",))}


def test_an_editor_is_offered_the_choices_of_a_models_enum():
    assert Kinds(of_model(Size | None)).choices == {"x": ["small", "large"]}


@pytest.mark.parametrize(("annotation", "faults"), [(Literal[250, 500], 0), (Size | int, 1)])
def test_only_a_choice_need_not_stand_in_its_quotation(annotation, faults):
    text, typed = "The firm has a dozen staff in all.", AnswerType(of_model(annotation))
    shown = Excerpt(Citation(file="firm.md", place="", words=""), text)
    assert len(weigh('{"x": 250}', typed, [(None, text)], [shown], "").faults) == faults
