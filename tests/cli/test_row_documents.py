"""A row for each document: what the model is sent, what it may quote, and what fails a row."""

import hashlib
import re

import docx
import openpyxl
import pptx
import pytest

from askq.agent.documents import own
from askq.agent.models.request import Reading
from askq.core.job import Job
from askq.jobs.question_file import read_path
from askq.store.questions import Question
from tests.documents.pdf import write_pdf
from tests.model_server import call, error

PNG = b"\x89PNG\r\n\x1a\n".ljust(24)
PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
ASK = ("run", "contracts", "--template", "Which law?", "-o", "out.csv")
NO_ANSWER = call("documents_do_not_say", {"what_is_missing": "The law."})
FILLER = "".join(f"Clause {n} is about deliveries and nothing else.\n\n" for n in range(1500))


def law(place):
    return f"The law of {place} governs this agreement."


def quoting(*quotations):
    return call("final_answer", {"quotations": quotations, "answer": "That."})


def about(name):
    return re.compile(re.escape(name))


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    match path.suffix:
        case ".docx":
            (document := docx.Document()).add_paragraph(text)
            document.save(path)
        case ".xlsx":
            (book := openpyxl.Workbook()).active["A1"] = text
            book.save(path)
        case ".pptx":
            deck = pptx.Presentation()
            deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = text
            deck.save(path)
        case ".pdf":
            write_pdf(path, [text])
        case ".html":
            path.write_text(f"<script>secret()</script><p>{text}</p>")
        case _:
            path.write_text(text)


@pytest.fixture
def contracts(tmp_path):
    (folder := tmp_path / "contracts").mkdir()
    return folder


def by_file(askq):
    return {row["file"]: row for row in askq.rows("out.csv")}


def asked(request):
    return request["messages"][1]["content"]


def test_each_kind_is_sent_whole_and_first_and_a_changed_file_asks_only_its_row(
    fleet, crew, model, contracts
):
    kinds = ("docx", "xlsx", "pptx", "pdf", "html", "md", "txt", "log")
    for kind in kinds:
        write(contracts / f"a.{kind}", law(kind))
        model.script(about(f"a.{kind}"), quoting(f"law of {kind} governs"))
    write(contracts / "silent.md", "Deliveries are made on Mondays.")
    model.script(about("silent.md"), NO_ANSWER)
    crew.worker()
    fleet(*ASK, "--cite")
    rows = by_file(fleet)
    assert rows.pop("silent.md")["needs_review"] == "not_found"
    for kind in kinds:
        row = rows[f"a.{kind}"]
        assert re.fullmatch(rf'a\.{kind}.*: ".*{law(kind)}.*"', row["citations"])
        assert (row["needs_review"], row["sources"]) == ("", f"a.{kind}")
    for text in map(asked, model.requests()):
        assert re.fullmatch(r'(?s)<file name="[^<]+</file>\n\nWhich law\?', text)
        assert "secret" not in text

    write(contracts / "a.docx", f"Amended. {law('docx')}")
    fleet(*ASK, "--cite")
    assert ["Amended" in asked(each) for each in model.requests()[9:]] == [True]


@pytest.mark.parametrize("filler", ["", FILLER], ids=["short", "long"])
@pytest.mark.parametrize("tier", ["standard", "batch"])
def test_a_row_can_neither_find_nor_quote_another_row_s_contract(
    askq, model, contracts, filler, tier
):
    for name, place in {"a": "Ohio", "b": "Peru", "c": "Chad"}.items():
        write(contracts / f"{name}.txt", filler + law(place))
    model.script(
        about("a.txt"),
        call("search_documents", {"query": "Peru law"}),
        call("read_document", {"file": "b.txt"}),
        quoting(law("Peru")),
    )
    model.script(about("b.txt"), quoting(law("Peru")))
    model.script(about("c.txt"), quoting(law("Chad")))
    askq(*ASK, "--cite", "--tier", tier)
    assert [(row["citations"], row["needs_review"]) for row in askq.rows("out.csv")] == [
        ("", "unsupported, tool_errors"),
        (f'b.txt: "{law("Peru")}"', ""),
        (f'c.txt: "{law("Chad")}"', ""),
    ]
    for request in model.requests():
        said = str([each for each in request["messages"] if each["role"] == "tool"])
        assert "Peru" not in said
        assert len(asked(request)) < 8000
        assert "search_documents" in str(request["tools"])


def test_what_a_document_does_not_say_is_passed_to_no_other_column(askq, model, contracts):
    write(contracts / "a.md", law("Ohio"))
    write(contracts / "b.md", "Lunch is at noon.")
    model.script(about("a.md"), quoting(law("Ohio")), "Noted.")
    model.script(about("b.md"), NO_ANSWER, "Noted.")
    job = """
    columns.law = {ask = "Which law?", cite = true}
    columns.note = {ask = "Write to {file} about {law}"}
    columns.chase = {ask = "Ask for the law.", when = "law == ''"}
    """
    askq("run", "contracts", "--job", askq.write("job.toml", job), "-o", "out.csv")
    assert [(row["note"], row["chase"]) for row in askq.rows("out.csv")] == [
        ("Noted.", ""),
        ("", "Noted."),
    ]


def test_a_long_document_is_searched_unless_the_budget_has_room_for_it(askq, model, contracts):
    write(contracts / "a.docx", FILLER + law("Ohio"))
    model.script(about("too long"), call("read_document", {"file": "a.docx"}), "Ohio.")
    assert "the model searches them" in askq(*ASK).output
    first, second = model.requests()
    assert law("Ohio") in asked(first)
    assert "Clause 0 is" in second["messages"][-1]["content"]

    assert "the model searches them" not in askq(*ASK, "--token-budget", 90_000, "--fresh").output
    assert asked(model.requests()[-1]).count("Clause") == 1500


def test_the_cap_holds_back_the_cost_of_a_document_that_is_sent_whole(askq, model, contracts):
    write(contracts / "a.docx", FILLER[:40_000])
    options = ("--cite", "--price", "100,0", "--max-cost", 0.9)  # It would cost about $1.
    assert "spend cap" in askq(*ASK, *options, code=3).output
    assert model.stats().calls == 0


def test_a_row_sees_the_folder_too_and_keeps_its_answer_when_other_text_there_changes(
    askq, model, contracts
):
    write(contracts / "a.md", law("Ohio"))
    write(askq.folder / "rules" / "rules.md", "We accept any American law.")
    model.script(
        about("a.md"),
        call("search_documents", {"query": "law"}),
        quoting(law("Ohio"), "We accept any American law"),
    )
    for other in ("Lunch is at noon.", "Lunch is at one."):
        write(askq.folder / "rules" / "other.md", other)
        askq(*ASK, "--cite", "--docs", "rules")
        assert re.findall(r"\w+\.md", askq.rows("out.csv")[0]["citations"]) == ["a.md", "rules.md"]
    assert model.stats().calls == 2
    assert "Leave it out" in askq(*ASK, "--cite", "--docs", "contracts", code=2).output


def test_a_file_that_cannot_be_read_fails_its_row_for_nothing_until_it_is_mended(askq, model):
    write(askq.folder / "good.docx", law("Ohio"))
    write(askq.folder / "blank.docx", " ")
    for name, content in {"bad.docx": b"PK", "bad.pdf": b"%PDF-", "a.zip": b"PK\0"}.items():
        (askq.folder / name).write_bytes(content)
    names = ["good.docx", "blank.docx", "bad.docx", "bad.pdf", "a.zip", "gone.txt", ""]
    askq.write("q.csv", "question,file\n" + "".join(f"Law?,{name}\n" for name in names))
    model.script(about("Law?"), NO_ANSWER)
    run = ("run", "q.csv", "--attach", "file", "--cite", "-o", "out.csv")
    assert "gone.txt: there is no such file." in askq(*run, code=1).output
    assert [(row["reason"], row["needs_review"]) for row in askq.rows("out.csv")] == [
        ("", "not_found"),
        *[("unreadable_file", "")] * 6,
    ]
    assert model.stats().calls == 1
    write(askq.folder / "bad.docx", law("Peru"))
    askq(*run, code=1)
    assert (by_file(askq)["bad.docx"]["status"], model.stats().calls) == ("succeeded", 2)


def test_what_may_stand_in_a_picture_is_never_called_checked_or_not_found(askq, model, contracts):
    write_pdf(contracts / "scan.pdf", [[PICTURE, (40, 32, "Scanned by the post room")]])
    (contracts / "photo.png").write_bytes(PNG)
    write_pdf(contracts / "mixed.pdf", [law("Ohio"), [PICTURE], []])
    pages = [FILLER[n : n + 2500].replace("\n\n", "\n") for n in range(0, 60_000, 2500)]
    write_pdf(contracts / "long.pdf", [law("Peru"), [PICTURE], *pages])
    model.script(about("mixed.pdf"), quoting(law("Ohio")))
    model.script(about("long.pdf"), quoting(law("Peru")))
    model.script(re.compile(r"^Which law\? \["), quoting(law("Chad")))
    askq(*ASK, "--cite")
    assert {name: row["needs_review"] for name, row in by_file(askq).items()} == {
        "long.pdf": "unread_pages",
        "mixed.pdf": "",
        "photo.png": "unsupported",
        "scan.pdf": "unsupported",
    }
    assert sum("application/pdf" in str(each) for each in model.requests()) == 2
    assert model.stats().calls == 4

    model.reset()
    askq(*ASK)
    assert by_file(askq)["long.pdf"]["needs_review"] == "unread_pages", "without quotations too"

    model.reset()
    model.script(about("Which law?"), NO_ANSWER)
    askq(*ASK, "--cite", "--fresh", code=1)
    assert {(r["reason"], r["answer"]) for r in askq.rows("out.csv")} == {("unreadable_file", "")}


def test_a_server_that_takes_no_pdf_is_sent_its_text_and_a_scan_fails(askq, model, contracts):
    write_pdf(contracts / "scan.pdf", [[PICTURE]])
    write(contracts / "text.pdf", law("Ohio"))
    model.script(about("[application/pdf"), error(400, "File input is not supported."))
    assert "cannot take scan.pdf as a picture" in askq(*ASK, code=1).output
    scan, text = askq.rows("out.csv")
    assert (scan["reason"], scan["tokens"]) == ("unreadable_file", "0")
    assert law("Ohio") in text["answer"]


def test_an_answer_file_in_the_folder_does_not_become_a_row(askq, model, contracts):
    write(contracts / "a.md", law("Ohio"))
    for _ in range(2):
        askq(*ASK[:-1], "contracts/review.xlsx")
    assert model.stats().calls == 1


def test_several_sheets_are_filled_in_from_their_rows_files(askq, model):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in {
        "Sales": [["Contract", "Question", "Answer"], ["a.docx", "Law?"]],
        "Leases": [["Question", "Note", "Answer", "Contract"], ["Law?", "x", None, "b.md"]],
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(askq.folder / "q.xlsx")
    for name, place in {"a.docx": "Ohio", "b.md": "Peru"}.items():
        write(askq.folder / name, law(place))
        model.script(about(law(place)), place)
    run = ("run", "q.xlsx", "--sheet", "Sales", "--sheet", "Leases", "--attach", "Contract")
    askq(*run, "--into", "Answer", "-o", "out.xlsx")
    filled = openpyxl.load_workbook(askq.folder / "out.xlsx")
    assert [sheet["C2"].value for sheet in filled] == ["Ohio", "Peru"]
    askq(*run, "-o", "out.csv")
    assert [row["askq_answer"] for row in askq.rows("out.csv")] == ["Ohio", "Peru"]


def test_quotations_need_a_folder_or_files_though_none_can_be_read(askq, model, contracts):
    assert "--attach" in askq("run", askq.questions(["Why?"]), "--cite", code=2).output
    (contracts / "a.docx").write_bytes(b"PK")
    askq(*ASK, "--cite", code=1)
    assert [row["reason"] for row in askq.rows("out.csv")] == ["unreadable_file"]


def test_a_row_s_columns_begin_alike_and_a_later_one_has_the_document_too(askq, model, contracts):
    write(contracts / "a.docx", law("Ohio"))
    model.script(about("a.docx"), quoting(law("Ohio")))
    columns = ("--ask", "law=Which law?", "--ask", "why=Where does it say {law}")
    for _ in range(2):
        askq("run", "contracts", *columns, "--cite", "-o", "out.csv")
    first, second = model.requests()
    assert asked(second) == asked(first).replace("Which law?", "Where does it say That.")
    assert (first["tools"], first["messages"][0]) == (second["tools"], second["messages"][0])


@pytest.mark.parametrize(
    ("name", "kind", "tokens"), [("a.pdf", "application/pdf", 55_000), ("a.md", "text/plain", 39)]
)
def test_a_row_asks_what_it_asked_in_the_release(contracts, name, kind, tokens):
    write(contracts / name, law("Ohio"))
    content = (contracts / name).read_bytes()
    file = [hashlib.sha256(content).hexdigest(), name, kind, len(content), tokens]
    [question] = read_path(str(contracts), Job.of({"template": "Law?"})).questions()
    assert question.digest == Question("Law?", attachments=[file]).digest


async def test_a_worker_keeps_only_the_indexes_that_it_last_used():
    async def read(digest):
        fetched.append(digest)
        return b"[a.txt] passage 1\nText."

    shelf, fetched = own.Shelf(read), []
    for digest in "abacab":
        await shelf.index((Reading("a.txt", digest, own.SHELF_BYTES // 2),))
    assert fetched == [*"abcb"]
