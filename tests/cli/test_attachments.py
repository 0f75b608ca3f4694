"""Rows that are more than a line of text: files, and conversations."""

import json
import re
from io import BytesIO

import pytest

from askq.core.errors import Refusal
from askq.core.job import Job
from askq.core.words import worded
from askq.jobs.attachments import files_below, paths_of
from askq.jobs.question_file import read_path
from askq.sheets import SheetError, read_sheet
from tests.documents.pdf import write_pdf
from tests.stack import until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4000


def test_each_file_of_a_folder_is_a_row_and_only_a_changed_one_is_asked_again(fleet, crew, model):
    (scans := fleet.folder / "scans" / "old").mkdir(parents=True)
    write_pdf(fleet.folder / "b.pdf", ["Total 5"])
    files = {
        "a.jpg": PNG,
        "b.pdf": (fleet.folder / "b.pdf").read_bytes(),
        "old/a.png": PNG,
        "z.txt": 'Größe "1"'.encode(),
    }
    for name, content in (files | {".DS_Store": b"\0"}).items():
        (scans.parent / name).write_bytes(content)
    crew.worker()
    run = ("run", "scans", "--template", "Total?", "--max-cost", 2)
    fleet(*run)
    assert {row["file"]: row["answer"] for row in fleet.rows("scans.answers.csv")} == {
        "a.jpg": f"Answer to: Total? [image/png, {len(PNG)} bytes]",
        "b.pdf": f"Answer to: Total? [application/pdf, {len(files['b.pdf'])} bytes]",
        "z.txt": 'Answer to: Total?\n\n<file name="z.txt">\nGröße "1"\n</file>',
        "old/a.png": f"Answer to: Total? [image/png, {len(PNG)} bytes]",
    }
    assert len(crew.redis.client.keys("askq:attachment:*")) == 5  # Two are their passages.

    (scans.parent / "a.jpg").write_bytes(PNG[:99])
    fleet(*run, "--api", "responses")
    assert fleet.rows("scans.answers.csv")[0]["answer"].endswith("[image/png, 99 bytes]")
    assert model.stats().calls == 5
    for batch in fleet.json("status")["items"]:
        crew.do(crew.store.batches.delete(batch["id"]))
    assert crew.redis.client.keys("askq:*attachment*") == []


def read(path, attach=(), **options):
    return read_path(str(path), Job.of(options | {"attach": attach}))


def test_every_file_that_may_not_be_sent_is_listed(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, content in {
        "../secret.txt": b"x",
        ".env": b"x",
        "a.zip": b"PK\0",
        "b.pdf": b"%PDF-",
    }.items():
        (folder / name).write_bytes(content)
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    names = [
        "gone.png",
        "../secret.txt",
        "link.txt",
        ".env",
        "a.zip",
        "b.pdf",
        str(tmp_path / "secret.txt"),
    ]
    (folder / "q.csv").write_text("question,scan\n" + "".join(f"Why?,{name}\n" for name in names))
    with pytest.raises(Refusal, match="4 attachments cannot be sent") as caught:
        read(folder / "q.csv", ["scan"])
    assert str(caught.value).count("outside that folder") == 3


def test_a_linked_folder_is_not_left_out_of_the_rows_in_silence(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "more").symlink_to(tmp_path)
    with pytest.raises(Refusal, match="more: It lies outside that folder"):
        paths_of(files_below(folder), folder)


def test_a_cell_names_its_file_however_the_accents_are_written(tmp_path):
    (path := tmp_path / "cle\u0301s.txt").touch()
    assert paths_of(["clés.txt"], tmp_path)["clés.txt"].samefile(path)


def said(role, content):
    return {"role": role, "content": content}


TALK = [
    said("system", "Be brief."),
    said("user", "Hi"),
    said("assistant", "Yes?"),
    said("user", "Why?"),
]


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "messages": TALK},
        {
            "messages": [
                *TALK[:3],
                said("user", [{"type": "text", "text": "Why?"}]),
                said("assistant", "So."),
            ]
        },
        {"custom_id": "a", "url": "/v1/chat/completions", "body": {"model": "m", "messages": TALK}},
        {"custom_id": "a", "body": {"model": "m", "instructions": "Be brief.", "input": TALK[1:]}},
    ],
)
def test_a_conversation_is_asked_as_one(tmp_path, row):
    (path := tmp_path / "q.jsonl").write_text(json.dumps(row))
    file = read(path)
    [question] = file.questions()
    assert type(question).loads(question.dumps()).state("", []).messages == TALK
    assert any("model is not used" in note for note in file.sheet.notes) == ("body" in row)


@pytest.mark.parametrize(
    ("messages", "column", "is_told"),
    [(TALK, None, True), (TALK, "prompt", False), (TALK[3:], None, False), ([1, 2], None, False)],
)
def test_a_row_with_a_prompt_and_other_messages_says_which_is_asked(messages, column, is_told):
    row = json.dumps({"prompt": "Why?", "messages": messages}).encode()
    notes = worded(" ".join(read_sheet(BytesIO(row), "q.jsonl", column=column).notes))
    assert ("line 1" in notes and "--column messages" in notes) == is_told


def test_a_conversation_that_cannot_be_asked_as_it_stands_is_refused(tmp_path):
    (path := tmp_path / "q.jsonl").write_text(json.dumps({"messages": [*TALK, said("tool", "42")]}))
    with pytest.raises(SheetError, match="line 1: Its message 5 is no system, user or assistant"):
        read(path)


def test_a_judge_sees_the_file_and_a_long_answer_can_be_judged_later_and_redone(fleet, crew, model):
    (scans := fleet.folder / "scans").mkdir()
    (scans / "a.txt").write_text("Total: 7731. " * 500)
    crew.worker()
    fleet("run", "scans", "--template", "Total?", "--name", "b")
    model.script(re.compile("You are a grader"), '{"reason": "Seen.", "correct": true}')
    fleet("score", "b", "--judge", "It is faithful.")
    until(lambda: fleet.json("status", "b")["correct"] == 1)
    assert model.requests()[-1]["messages"][-1]["content"].count("7731. ") >= 1000
    fleet("redo", "b", "--rows", 1)
    until(lambda: model.stats().calls == 3 and fleet.json("status", "b")["correct"] == 1)
