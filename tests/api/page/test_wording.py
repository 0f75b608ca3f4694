"""One message, as the command, Python, HTTP and the page each word it."""

import pytest

from askq.api import AskqError, Client

from .hands import choose, expect_error

NO_QUESTIONS = "--rows,b\n1,2\n"


def test_a_bad_file_is_refused_in_each_surfaces_own_words(page, service, askq, tmp_path):
    """A column that looks like a flag keeps its name."""

    def said(column, template):
        return f"are: --rows, b.\nName one with {column}, or combine them with {template}."

    askq.write("q.csv", NO_QUESTIONS)
    assert said("--column", "--template") in askq("run", "q.csv", code=2).stderr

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
