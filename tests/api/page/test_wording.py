"""One message, as the command, Python, HTTP and the page each word it."""

import json

import pytest

from askq.api import AskqError, Client, Paused
from askq.local import run
from tests.model_server import error

from .hands import choose, expect_error, show

NO_QUESTIONS = "--rows,b\n1,2\n"


def test_a_bad_file_is_refused_in_each_surfaces_own_words(page, service, askq, tmp_path):
    """A column that looks like a flag keeps its name."""

    def said(column, template):
        return f"are: --rows, b.\nName one with {column}, or combine them with {template}."

    askq.write("q.csv", NO_QUESTIONS)
    assert said("--column", "--template") in askq("run", "q.csv", code=2).stderr

    with pytest.raises(ValueError, match=said("column=", "template=")):
        run(tmp_path / "q.csv", home=tmp_path / "home")

    with Client(service.url, service.token) as client, pytest.raises(AskqError) as refused:
        client.submit_file(tmp_path / "q.csv")
    assert str(refused.value).endswith(said("column=", "template="))
    assert (refused.value.code, refused.value.setting) == ("invalid", "column")

    found = service.call("POST", "/api/batches", 422, files={"file": ("q.csv", NO_QUESTIONS)})
    assert found["detail"].endswith(said("`column`", "`template`"))
    assert (found["code"], found["setting"]) == ("invalid", "column")

    choose(page, "q.csv", NO_QUESTIONS)
    on_one_line = said("“Question column”", "“Template”").replace("\n", " ")
    expect_error(page, "Question column", on_one_line)


def test_the_page_gets_no_validators_words(page):
    body = {"question": "Q", "model": "m" * 900, "max_iterations": "x", "timeout": -1}
    send = """async (body) => (await import("/page/frame/api.js")).send("POST", "/runs", body)
        .catch(({ fields, message }) => ({ fields, detail: message }))"""
    found = page.evaluate(send, body)
    assert found["fields"] == {
        "model": "Give at most 500 characters.",
        "max_iterations": "Give a whole number.",
        "timeout": "Give more than 0.",
    }
    assert "“Model”: Give at most" in found["detail"]


def test_what_a_worker_has_stored_is_worded_for_whoever_reads_it(page, service, askq, model):
    """The provider's own flag stays as it is."""

    def said(setting, address="OPENAI_BASE_URL"):
        return f"Start me with --model.\nCheck {setting} and {address}."

    model.script("Q", error(404, "Start me with --model."))
    batch = service.wait(service.submit(["Q"]))
    assert batch["message"].endswith(said("`model`"))

    status = ("status", batch["id"], "--redis", service.redis.url)
    assert said("--model") in askq(*status).stdout
    assert json.loads(askq(*status, "--json").stdout)["message"].endswith(said("--model"))

    with Client(service.url, service.token) as client, pytest.raises(Paused) as paused:
        client.wait(batch["id"])
    assert paused.value.batch.message.endswith(said("model="))

    program = "from askq.local import Paused, run\ntry: run(['Q'])\n"
    program += "except Paused as paused: print(paused, paused.batch.message)"
    assert askq.python(program).stdout.count(said("model=")) == 2

    show(page, batch)
    on_the_page = said("“Model”", "the worker's address for the provider")
    assert on_the_page in page.get_by_text(on_the_page).inner_text(), "each on a line of its own"
