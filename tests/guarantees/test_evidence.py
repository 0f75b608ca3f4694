"""A row's own choices, and checked quotations, through a real worker."""

from askq.agent.settings import Settings
from askq.store.questions import Question
from askq.store.submitting import Submission
from tests.model_server import call


def test_a_row_without_choices_is_stored_as_the_release_stores_it():
    assert Question("Why?").dumps() == b'["Why?","",null,[]]'


def test_each_row_is_held_to_its_own_choices(crew, model):
    given = {"Encrypted?": ["Yes", "No"], "How often?": ["Daily", "Weekly"], "Who?": None}
    for text in given:
        model.script(text, *(call("final_answer", {"answer": each}) for each in ("Daily", "No")))
    rows = [Question(text, choices={"answer": own} if own else {}) for text, own in given.items()]
    batch = crew.do(crew.store.submit(rows, Submission(settings=Settings(fields="answer"))))
    assert crew.do(crew.store.batches.details(batch.id)).features == ["choices"]
    crew.worker()
    crew.wait(batch.id)
    answers = [run.answer for run in crew.runs(batch.id)]
    assert answers == ['{"answer":"No"}', '{"answer":"Daily"}', '{"answer":"Daily"}']
    for request in model.requests():
        offered = request["tools"][-1]["function"]["parameters"]["properties"]["answer"]
        assert offered.get("enum") == given[request["messages"][1]["content"]]
