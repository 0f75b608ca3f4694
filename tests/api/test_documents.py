"""Sets of documents, through the service and a real worker."""

import re
import zipfile

import openpyxl
import pytest

from askq.api import AskqError, Client
from tests.api.serving import serve
from tests.api.test_row_files import zipped
from tests.api.test_workbooks import VENDOR
from tests.documents.pdf import write_pdf
from tests.invariants import check_contents
from tests.model_server import call
from tests.stack import until

POLICIES = {
    "backups.md": "Backups are kept for 35 days.",
    "hr/leave.txt": "Parental leave lasts 28 weeks.",
}
QUESTIONS = ["Backups?", "Leave?"]


def upload(service, files, name="policies", status=201, **fields):
    parts = [("file", each) for each in files.items()]
    return service.call("POST", "/api/documents", status, files=parts, data={"name": name} | fields)


def answered(service, questions=QUESTIONS, **settings):
    batch = service.wait(service.submit(questions, cite=True, **settings))
    return batch, service.get(f"/api/batches/{batch['id']}/runs")["items"]


def sent_to(model):
    return " ".join(map(str, model.requests()))


@pytest.fixture(autouse=True)
def _quotes(model):
    for question, words in (("Backups", "Backups are kept"), ("Leave", "Parental leave lasts")):
        reply = call("final_answer", {"answer": "Yes", "quotations": [words]})
        model.script(re.compile(f"Question: {question}"), reply)


def test_a_replaced_file_asks_again_only_the_rows_that_it_touches(service, model):
    alice = service.key("alice")
    made = upload(alice, POLICIES)
    batch, runs = answered(alice, documents=made["id"])
    assert [run["citations"][0]["file"] for run in runs] == [*POLICIES]
    assert f'"policies" of {alice.name} (2 files' in batch["documents_used"]
    assert answered(alice, documents="policies")[0]["id"] == batch["id"]

    changed = upload(alice, {"backups.md": "Backups are kept for 90 days."}, status=201)
    assert (changed["id"], changed["file_count"]) == (made["id"], 2)
    batch, runs = answered(alice, documents=made["id"])
    assert ["90 days" in runs[0]["citations"][0]["words"], model.stats().calls] == [True, 3]
    assert batch["documents"][0]["version"] == changed["version"] != made["version"]


def test_a_workbooks_report_names_the_set(service, tmp_path):
    version = upload(service, POLICIES)["version"]
    (path := tmp_path / "vendor.xlsx").write_bytes(VENDOR)
    where = {"sheet": "Security", "header_row": 3, "column": "B", "into": "C", "rows": "5"}
    with Client(service.url, service.token) as client:
        batch = client.submit_file(path, documents="policies", **where)
        client.export(client.wait(batch), tmp_path / "out.xlsx")
    *_, (said, *_) = openpyxl.load_workbook(tmp_path / "out.report.xlsx").active.values
    assert said == f'Documents: "policies" of the operator (2 files, version {version[:8]}).'


def test_a_column_that_is_added_after_a_change_asks_again_only_the_touched_rows(service, model):
    alice = service.key("alice")
    upload(alice, POLICIES)

    def run(**more):
        file = {"file": ("q.csv", "\n".join(["question", *QUESTIONS]))}
        form = {"documents": "policies", "cite": True} | more
        return alice.wait(alice.call("POST", "/api/batches", 202, files=file, data=form))

    run()
    upload(alice, {"backups.md": "Backups are kept for 90 days."})
    grid = run(ask="answer={question}")
    backups, _ = alice.get(f"/api/batches/{grid['id']}/runs")["items"]
    assert ["90 days" in backups["citations"][0]["words"], model.stats().calls] == [True, 3]


def test_a_batch_keeps_its_version_when_the_set_is_changed_and_deleted(service, model):
    alice = service.key("alice", 0)
    made = upload(alice, POLICIES)
    batch = alice.wait(alice.submit(["Backups?"], cite=True, documents=made["id"]))
    upload(alice, {"backups.md": "Backups are kept for 90 days."})
    alice.call("DELETE", f"/api/documents/{made['id']}", 204)
    alice.post("/api/batches", 404, questions=QUESTIONS, documents=made["id"])
    check_contents(service.redis.client)
    assert len(service.redis.client.keys("askq:attachment:*")) == len(POLICIES)
    service.call("PATCH", f"/api/keys/{alice.name}", 200, json={"budget_usd": 1})
    assert alice.wait(batch)["counts"]["succeeded"] == 1
    assert ("35 days" in sent_to(model), "90 days" in sent_to(model)) == (True, False)
    alice.call("DELETE", f"/api/batches/{batch['id']}", 204)
    assert not service.redis.client.keys("askq:attachment:*")
    assert alice.get("/api/service")["key"]["stored_bytes"] == 0


def test_each_column_has_its_own_set_through_changes(service, model):
    """The job remembers such cells' answers even while it lacks their column."""

    def run(*sets):
        job = '[columns.first]\nask = "Say {q}"\n' + "".join(
            f'[columns.{name}]\nask = "{{q}} {{first}}"\ndocuments = "{name}"\ncite = true\n'
            for name in sets
        )
        form = {"files": {"file": ("q.csv", "q\nBackups?\n")}, "data": {"job": job}}
        batch = service.wait(service.call("POST", "/api/batches", 202, **form))
        runs = service.get(f"/api/batches/{batch['id']}/runs")["items"]
        return [re.search(r"\d+", each["citations"][0]["words"])[0] for each in runs[1:]]

    for name, days in (("ours", 1), ("theirs", 2)):
        upload(service, {"a.md": f"Backups are kept for {days} days."}, name)
    assert run("ours", "theirs") == ["1", "2"]
    upload(service, {"a.md": "Backups are kept for 3 days."}, "theirs")
    assert (run("ours"), model.stats().calls) == (["1"], 3)
    assert (run("ours", "theirs"), model.stats().calls) == (["1", "3"], 4)


def test_the_operators_folder_is_used_for_a_key_only_if_shared_and_chosen(fleet, model):
    (fleet.folder / "docs").mkdir()
    fleet.write("docs/backups.md", "Backups are kept in Zanzibar.")
    worker = fleet.start("worker", "--docs", "docs")
    with serve(fleet) as service:
        until(lambda: "Ready for" in worker.output)
        alice = service.key("alice")
        assert alice.get("/api/documents")["items"] == []
        alice.post("/api/runs", 404, question="Backups?", documents="operator")
        assert "needs something to quote" in answered(alice)[0]["message"]
        service.call("PUT", f"/api/documents/operator/shared/{alice.name}", 200)
        for who, settings in ((alice, {}), (service, {"documents": "none"})):
            plain = who.wait(who.submit(["Why?"], **settings))
            assert (plain["documents"], plain["documents_used"]) == ([], "Documents: none.")
        answered(alice, documents=upload(alice, POLICIES)["id"])
        assert "Zanzibar" not in sent_to(model)
        assert sum("search_documents" in str(each) for each in model.requests()) == 2

        unnamed, named = "the operator's folder", f"the folder {(fleet.folder / 'docs').resolve()}"
        for who, settings, said in (
            (alice, {"documents": "operator"}, unnamed),
            (service, {}, named),
        ):
            batch, [run] = answered(who, ["Backups?"], **settings)
            assert "Zanzibar" in run["citations"][0]["words"]
            assert batch["documents_used"] == f"Documents: {said}."
        service.call("PUT", f"/api/batches/{batch['id']}/shared/{alice.name}", 200)
        seen = [alice.get("/api/batches"), alice.wait(batch), alice.get("/api/service")]
        assert str(fleet.folder) not in str(seen)


def test_what_is_skipped_is_listed_with_its_reason(service, tmp_path):
    write_pdf(tmp_path / "scan.pdf", [""])
    files = {
        "ok.md": "Fine.",
        "scan.pdf": (tmp_path / "scan.pdf").read_bytes(),
        "broken.docx": "PK",
        "latin.txt": b"K\xf6ln",
        "inner.zip": zipped({"a.md": "Nested."}),
        "photo.jpg": "",
        ".env": "SECRET=1",
    }
    made = upload(service, {"all.zip": zipped({f"top/{n}": c for n, c in files.items()})})
    assert [each["name"] for each in made["files"]] == ["ok.md"]
    why = {each["name"]: each["problem"] for each in made["skipped"]}
    said = {"broken.docx": "damaged", "inner.zip": "zip", "latin.txt": "UTF-8"}
    said |= {"photo.jpg": "only", "scan.pdf": "no text"}
    assert [*why] == [*said]
    assert all(said[name] in why[name] and "askq-" not in why[name] for name in why), why
    passages = service.get(f"/api/documents/{made['id']}/passages", file="ok.md")["items"]
    assert [each["text"] for each in passages] == ["Fine."]


def test_a_bad_upload_changes_nothing(service):
    made = upload(service, POLICIES)
    lying = bytearray(zipped({"big.txt": "a" * 10**6}))
    at = lying.rindex(zipfile.stringCentralDir) + 24
    lying[at : at + 4] = (10).to_bytes(4, "little")
    for files, fields in [
        ({"a.zip": zipped({"../a.md": "Out."})}, {}),
        ({"/etc/a.md": "Out."}, {}),
        ({"a.zip": bytes(lying)}, {}),
        ({"a.png": "x"}, {"replace": "true"}),
        ({"a.md": "x"}, {"name": "operator"}),
    ]:
        upload(service, files, status=422, **fields)
    assert service.get("/api/documents/policies") == made


def test_room_counts_a_keys_own_texts_once_whatever_others_have(service):
    alice, bob = service.key("alice"), service.key("bob")
    big = {"a.txt": "Many words. " * 5000}

    def stored(who):
        return who.get("/api/service")["key"]["stored_bytes"]

    upload(alice, big)
    first = stored(alice)
    upload(bob, big)
    assert stored(bob) == first > 60_000
    assert len(service.redis.client.keys("askq:attachment:*")) == 1
    service.call("PATCH", f"/api/keys/{alice.name}", 200, json={"room_mb": 0.1})
    upload(alice, big, "the same")
    other = "Other words. " * 5000
    assert "room for 0.1 MB" in upload(alice, {"b.txt": other}, "more", 413)["detail"]
    rows = {"files": {"file": ("a.zip", zipped({"b.txt": other}))}, "data": {"template": "?"}}
    alice.call("POST", "/api/batches", 413, **rows)
    assert len(service.redis.client.keys("askq:attachment:*")) == 1
    check_contents(service.redis.client)


def test_the_client_uploads_shares_and_removes(service, tmp_path):
    alice, bob = service.key("alice"), service.key("bob")
    for name, text in POLICIES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "linked").symlink_to(tmp_path.parent)
    with Client(alice.url, alice.token) as mine, Client(bob.url, bob.token) as theirs:
        made = mine.upload_documents("policies", tmp_path)
        assert [(each.name, "link" in each.problem) for each in made.skipped] == [("linked", True)]
        assert mine.upload_documents("policies", tmp_path / "hr").version == made.version
        mine.share_documents(made, bob.name)
        assert [each.id for each in theirs.list_documents()] == [made.id]
        [run] = theirs.runs(
            theirs.wait(theirs.submit_batch(["Leave?"], documents=made.id, cite=True))
        )
        assert run.sources == ["hr/leave.txt"]
        with pytest.raises(AskqError, match="only shared with you"):
            theirs.delete_documents(made)
        assert mine.remove_document("policies", "backups.md").file_count == 1
        only = mine.upload_documents("policies", tmp_path / "backups.md", replace=True)
        assert [each.name for each in mine.get_documents(only).files] == ["backups.md"]
        mine.delete_documents("policies")
        assert theirs.list_documents() == []


def test_an_edit_is_outdated_once_another_set_is_chosen(service):
    for name in ("ours", "theirs"):
        upload(service, {"a.md": f"Backups are kept by {name}."}, name)
    _, [run] = answered(service, ["Backups?"], documents="ours")
    service.call("PUT", f"/api/runs/{run['id']}/answer", 200, json={"answer": "By us"})
    for more, is_outdated in (({"system": "Be brief."}, False), ({"documents": "theirs"}, True)):
        _, [run] = answered(service, ["Backups?"], **{"documents": "ours"} | more)
        assert (run["answer"], "outdated" in run["needs_review"]) == ("By us", is_outdated)


def test_a_follow_up_of_a_cell_has_its_columns_set(service):
    made = upload(service, POLICIES)
    job = '[columns.a]\nask = "Say {q}"\n[columns.b]\nask = "Tell {q}"\ndocuments = "policies"\n'
    form = {"files": {"file": ("q.csv", "q\nWhy?\n")}, "data": {"job": job}}
    batch = service.wait(service.call("POST", "/api/batches", 202, **form))
    cells = service.get(f"/api/batches/{batch['id']}/runs")["items"]
    later = [service.wait(service.ask("And?", previous_run_id=each["id"])) for each in cells]
    used = [service.get(f"/api/batches/{each['batch_id']}")["documents"] for each in later]
    assert [[each["id"] for each in sets] for sets in used] == [[], [made["id"]]]


@pytest.mark.parametrize(
    ("name", "newer", "folder"),
    [
        ("it/2025/a.md", {"x.zip": zipped({"2025/a.md": "New."})}, ""),
        ("it/2025/a.md", {"2025.zip": zipped({"a.md": "New."})}, ""),
        ("it/2025/a.md", {"a.md": "New."}, "2025"),
        ("a.md", {"x.zip": zipped({"hr/a.md": "New."})}, ""),
        ("a.md", {"A.md": "New."}, ""),
        ('The "big" one.md', {'The "big" one.md': "New."}, ""),
    ],
    ids=["zipped folder", "zip's name", "folder", "top before namesake", "case", "quotes"],
)
def test_a_newer_file_takes_the_place_of_the_older_however_it_is_sent(service, name, newer, folder):
    old = upload(service, {"all.zip": zipped({f"hr/{name}": "Old.", "hr/hr/b.md": "Other."})})
    new = upload(service, newer, folder=folder)
    assert (new["file_count"], new["version"] != old["version"]) == (2, True)
    assert "hr/b.md" in (each["name"] for each in new["files"])


def test_a_file_that_may_be_a_newer_one_is_pointed_out(service):
    upload(service, POLICIES)
    said, twins = upload(service, {"Leave.md": "Parental leave lasts 30 weeks."})["changes"]
    assert said == "1 file added, 0 replaced, 2 not sent and so kept."
    assert "Leave.md, beside hr/leave.txt" in twins


def test_zips_as_macos_and_windows_write_them_lose_no_file(service):
    def legacy(files, encoding):
        """Names in that encoding, which the zip does not state."""
        stand_ins = {name: str(n) * len(name.encode(encoding)) for n, name in enumerate(files)}
        archive = zipped({stand_ins[name]: content for name, content in files.items()})
        for name, stand_in in stand_ins.items():
            archive = archive.replace(stand_in.encode(), name.encode(encoding))
        return {"a.zip": archive}

    windows = {"規定/一覧表.txt": "Köln".encode("utf-16"), "規定\u30bd/b.txt": "Two."}
    made = upload(service, legacy(windows, "cp932"), "Re\u0300gles \u2013 2025")
    assert (made["name"], made["file_count"]) == ("Règles \u2013 2025", 2)
    hidden = {f"__MACOSX/._{n}": "" for n in range(10_000)}
    assert upload(service, {"a.zip": zipped(POLICIES | hidden)})["file_count"] == 2


def test_a_key_that_is_over_its_room_can_take_a_file_out(service):
    alice = service.key("alice")
    upload(alice, {name: f"Words of {name}. " * 10_000 for name in ("a.txt", "b.txt")})
    service.call("PATCH", f"/api/keys/{alice.name}", 200, json={"room_mb": 0.1})
    alice.call("DELETE", "/api/documents/policies/files?file=a.txt", 200)
