import pytest

from askq.agent import Agent, Tool, calculate, get_current_date
from askq.agent.models.output_limit import CAPPED_OUTPUT_TOKENS
from askq.agent.tools.threads import run_blocking
from askq.core.settings import Settings
from tests.agent.support import resume


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"max_iterations": 0}, "max_iterations: "),
        ({"max_tokens_per_run": -1}, "max_tokens_per_run: "),
        ({"timeout_s": float("nan")}, "timeout_s: "),
        ({"timeout_s": None}, "timeout_s cannot be None"),
        ({"critique": 11}, "critique: "),
        ({"api": "other"}, "api: "),
        ({"params": {"max_tokens": 9}}, "use max_output_tokens"),
        ({"params": {"n": 2}}, "askq sets n itself"),
        ({"tools": [calculate, calculate]}, "Two tools are named 'calculate'"),
    ],
)
def test_mistake_is_raised_where_the_agent_is_made(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        Agent(**options)


def test_tool_name_that_a_provider_would_refuse_is_refused_first():
    with pytest.raises(ValueError, match="no tool name"):
        Tool("two words", "", {}, print)


def test_settings_change_a_copy_and_keep_what_they_leave_out(model):
    agent = Agent("own", "Own.", [calculate, get_current_date], params={"seed": 1})
    settings = Settings(model="other", tools=["calculate"], params={"top_p": 1}, max_cost=1)
    run_blocking(resume(agent, "Q", settings=settings))
    agent.run("Q")
    changed, own = model.requests()
    expected = {"model": "other", "top_p": 1, "max_tokens": CAPPED_OUTPUT_TOKENS}
    assert changed == own | expected | {"tools": own["tools"][:1]}
    assert (own["model"], len(own["tools"])) == ("own", 2)


def test_settings_cannot_name_a_tool_that_the_agent_lacks():
    with pytest.raises(ValueError, match=r"no tool 'shell'\. It has: calculate"):
        Agent(tools=[calculate]).plan(Settings(tools=["shell"]))


@pytest.mark.parametrize(
    "given",
    [{"base_url": "x"}, {"api_key": "x"}, {"price": "1"}, {"fields": "a", "schema": {}}],
)
def test_settings_take_only_known_and_sound_data(given):
    with pytest.raises(ValueError, match="1 validation error"):
        Settings.model_validate(given)


def test_settings_survive_being_stored():
    given = {"price": "0.75, 4.5", "critique": True, "schema": {"properties": {"n": {}}}}
    settings = Settings.model_validate(given)
    assert settings.given() == given | {"price": [0.75, 4.5], "critique": 7}
    assert Settings.model_validate(settings.given()) == settings


def test_no_tools_leaves_out_only_the_built_in_ones():
    own = Tool("own", "", {}, print)
    plan = Agent(tools=[calculate, own, get_current_date]).plan(Settings(no_tools=True))
    assert [*plan.tools] == ["own"]
