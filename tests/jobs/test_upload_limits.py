"""What is uploaded is read apart and within limits, which are made small here."""

import pytest

from askq.core.caller import CALLER
from askq.core.errors import Problem
from askq.core.job import Job
from askq.jobs.document_sets import fill
from askq.jobs.uploads import Sent, UploadedFile, _read
from tests.api.test_row_files import zipped

NO_TIME_S = 1e-6


@pytest.fixture
def add(store, tmp_path):
    async def add(*names, to="ours"):
        for name in names:
            (tmp_path / name).write_text(f"Sixty bytes or so of text, which stand in {name}.")
        sent = {name: tmp_path / name for name in names}
        return await fill(store, await store.documents.to_fill(to), sent)

    return add


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [
        ("jobs.document_sets.FILE_S", NO_TIME_S, "b.txt: it took too much time"),
        ("jobs.document_sets.UPLOAD_S", -1, "Send fewer at a time"),
        ("store.document_sets.MOST_FILES", 1, "A set may hold"),
        ("store.document_sets.MOST_SET_BYTES", 100, "A set may hold"),
    ],
)
async def test_a_set_over_a_limit_stays_as_it_was(store, add, monkeypatch, limit, value, said):
    before = await add("a.txt")
    monkeypatch.setattr(f"askq.{limit}", value)
    with pytest.raises(Problem, match=said):
        await add("a.txt", "b.txt")
    assert await store.documents.get("ours") == before


async def test_a_key_has_only_so_many_sets(store, add, monkeypatch):
    monkeypatch.setattr("askq.store.document_sets.MOST_SETS", 1)
    await store.keys.add("alice", None)
    CALLER.set("alice")
    await add("a.txt")
    await add("b.txt")
    with pytest.raises(Problem, match="Delete one first"):
        await add("a.txt", to="more")


async def test_rows_and_each_of_their_files_are_read_apart(tmp_path, monkeypatch):
    sent, job = Sent(scratch=tmp_path, name="rows.zip"), Job.of({"template": "Why?"})
    sent.file.write_bytes(zipped({"a.txt": "Words."}))
    for limit in ("FILE_S", "UPLOAD_S"):
        monkeypatch.setattr(f"askq.jobs.uploads.{limit}", NO_TIME_S)
    with pytest.raises(Problem, match=r"rows\.zip is refused: it took too much time"):
        await UploadedFile.read(sent, job, "", None)
    [row] = _read(sent, job).questions()
    assert "too much time" in row.readings[0].problem
