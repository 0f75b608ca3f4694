"""Bad input gets a message that names the cause, and costs nothing."""

import pytest

from askq.store.connection.link import FORMAT
from tests.stack import free_port

FILES = {
    "q.csv": "question\nWhy?\n",
    "german.csv": "id,Frage,Thema\n1,Warum?,x\n",
    "tools.py": "import os\n\nundefined_name\n",
    "schema.json": '{"properties": {"a": {"$ref": "other.json"}}}',
}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run missing.csv", "missing.csv cannot be read"),
        ("run german.csv", "id, Frage, Thema"),
        ("run q.csv -o q.csv", "q.csv"),
        ("run q.csv -o nowhere/out.csv", "nowhere"),
        ("run q.csv --tools tools.py", "tools.py, line 3"),
        ("run q.csv --agent nobody", "The agents are: default"),
        ("run q.csv --model unlisted --max-cost 1", "--price IN,OUT"),
        ("run q.csv --timeout 0", "--timeout"),
        ("run q.csv --schema schema.json", "is not inside the schema"),
        ("run q.csv --redis redis://127.0.0.1:{port} --concurrency 5", "a worker's option"),
        ("status --redis redis://:secret@127.0.0.1:{port}", "Cannot reach Redis"),
        ("worker --redis localhost", "must look like redis://"),
        ("logs run_1_1", "There are no batches in"),
    ],
)
def test_a_mistake_is_named_before_any_call(askq, model, words, said):
    for name, text in FILES.items():
        askq.write(name, text)
    done = askq(*words.format(port=free_port()).split(), code=2)
    assert said in done.stderr
    assert "secret" not in done.output
    assert model.ledger() == []
    assert (askq.folder / "q.csv").read_text() == FILES["q.csv"]


def test_with_no_provider_nothing_is_chosen_for_the_user(askq):
    del askq.env["OPENAI_API_KEY"], askq.env["OPENAI_BASE_URL"]
    assert "--model local" in askq("run", askq.questions(1), code=2).stderr


@pytest.mark.parametrize("command", ["status", "worker"])
def test_a_newer_format_is_refused_and_left_alone(fleet, redis, command):
    redis.client.set("askq:format", FORMAT + 1)
    assert "Upgrade askq" in fleet(command, code=2).stderr
    assert redis.client.keys() == [b"askq:format"]
