"""A grid's table, rows, edits and redo, over HTTP."""

import pytest

from askq.api import AskqError, Client
from tests.model_server import call

JOB = """
[columns.size]
ask = "Size: {body}"
type = "int"

[columns.reply]
ask = "Reply: {body}"
when = "size > 1"
"""


def submitted(service, model):
    model.script("Size: small", call("final_answer", {"size": 1}))
    model.script("Size: large", call("final_answer", {"size": 2}))
    form = {"files": {"file": ("t.csv", "id,body\nT1,small\nT2,large\n")}, "data": {"job": JOB}}
    return service.wait(service.call("POST", "/api/batches", 202, **form))


def test_each_cell_is_listed_with_its_rows_input_and_its_columns_type(service, model):
    path = f"/api/batches/{submitted(service, model)['id']}/rows"
    shown = [
        (row["file_row"], row["column"], row["cells"], [field["type"] for field in row["fields"]])
        for query in ({"at": 2}, {"only": 2})
        for row in service.get(path, **query)["items"]
    ]
    assert shown == [
        (2, "size", ["T2", "large"], ["integer"]),
        (2, "reply", ["T2", "large"], []),
        (1, "reply", ["T1", "small"], []),
    ]


def test_a_cell_is_edited_in_its_own_type_and_a_column_is_redone(service, model):
    id = submitted(service, model)["id"]
    cell = id.replace("batch", "run")
    with Client(service.url, service.token) as client:
        with pytest.raises(AskqError, match="does not fit"):
            client.edit(f"{cell}_1", "many")
        client.edit(f"{cell}_1", "3")
        table = client.table(id, "polars")
        assert table["size"].to_list() == [3, 2]
        assert table["reply_needs_review"].to_list() == ["outdated", ""]
        assert model.stats().calls == 3
        client.wait(client.resume(id))
        client.wait(client.redo(id, column="reply"))
        assert client.table(id, "polars")["reply"][0] == "Answer to: Reply: small"
        assert model.stats().calls == 6
