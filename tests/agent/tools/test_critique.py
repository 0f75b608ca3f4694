import pytest

from askq.agent import Agent, self_critique
from tests.agent.support import results, steps_of
from tests.model_server import REVIEW, call


def scoring(*scores):
    return [f'{{"score": {score}, "suggestions": "Say more."}}' for score in scores]


def draft(text):
    return call("self_critique", {"draft": text})


async def test_reviewer_gets_the_question_and_the_draft_and_its_tokens_count(model):
    model.script("Why?", draft("Because."), "Because.")
    model.script(REVIEW, *scoring(3))
    state = await Agent(tools=[self_critique]).arun("Why?")
    assert (state.answer, results(state)) == ("Because.", ["Score: 3/10. Suggestions: Say more."])
    ledger = model.ledger()
    assert "Why?" in ledger[1].question
    assert "Because." in ledger[1].question
    assert state.total_tokens == sum(e.input_tokens + e.output_tokens for e in ledger)


@pytest.mark.parametrize(("threshold", "answer"), [(True, "Third."), (6, "Second."), (1, "First.")])
async def test_loop_enforces_the_threshold_on_a_model_that_never_asks(
    model, api, threshold, answer
):
    model.script("Q", "First.", "Second.", "Third.")
    model.script(REVIEW, *scoring(2, 6, 7))
    assert (await Agent(critique=threshold, api=api).arun("Q")).answer == answer


async def test_score_of_one_draft_does_not_let_another_through(model):
    model.script("Q", draft("Good."), "Bad.", "Good.")
    model.script(REVIEW, *scoring(9, 2))
    state = await Agent(critique=True).arun("Q")
    scored = [(step.draft, step.score) for step in steps_of(state, "critique")]
    assert (state.answer, scored) == ("Good.", [("Good.", 9), ("Bad.", 2)])


@pytest.mark.parametrize("review", [*scoring(6, 6.9, 0, 85), "Lovely!"])
async def test_answer_that_never_passes_never_succeeds(model, review):
    model.script(REVIEW, review)
    state = await Agent(critique=True, max_iterations=2).arun("Q")
    assert (state.status, state.reason) == ("stopped", "max_iterations")


@pytest.mark.parametrize(
    "review",
    [
        '```json\n{"score": "4", "suggestions": ["Say more."]}\n```',
        '{"suggestions": "For a score: 10, say more.", "score": 4}',
        '{"score": 4, "suggestions": "Say "more""',
        "**Score:** 4\nSuggestions: say more.",
        "Score (1-10): 4/10. Say more.",
        "I give it 4.5 out of 10. Say more.",
    ],
)
async def test_score_is_read_however_the_reviewer_writes_it(model, review):
    model.script(REVIEW, review)
    (critique,) = steps_of(await Agent(critique=1).arun("Q"), "critique")
    assert (critique.score, "more" in critique.suggestions) == (4, True)


def test_every_iteration_shows_whether_it_was_scored(model, capsys):
    model.script("Q", call("other"), draft("A."), draft("A."), "B.")
    model.script(REVIEW, *scoring(4, 8))
    assert Agent(critique=True).run("Q", verbose=True) == "B."
    _, *iterations = capsys.readouterr().out.split("Iteration ")
    assert ["not called" in lines for lines in iterations] == [True, False, False, False]
    assert ["4/10" in lines for lines in iterations] == [False, True, True, False]
    assert "score 8/10" in iterations[3]
