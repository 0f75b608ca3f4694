"""What only the real command shows of a workbook's options, review and reuse."""

from tests.sheets.forms import VENDOR

TOOLS = "def shout(text: str) -> str:\n    'Put text in capitals.'\n    return text.upper()\n"


def test_a_dry_run_needs_no_key_and_leaves_nothing(askq):
    (askq.folder / "v.xlsx").write_bytes(VENDOR)
    del askq.env["OPENAI_API_KEY"], askq.env["OPENAI_BASE_URL"]
    shown = askq("run", "v.xlsx", "--column", "B", "--into", "C", "--dry-run").stdout
    for text in ("8 (hidden)", "Security 5?", "Yes | No", '"Privacy"', "3 questions would be"):
        assert text in shown
    assert [path.name for path in askq.folder.iterdir()] == ["v.xlsx"]


def test_a_file_among_the_documents_is_refused(askq):
    assert "q.csv lies inside ." in askq("run", askq.questions(1), "--docs", ".", code=2).stderr


def test_a_mended_tool_is_said_first_and_the_printed_command_asks_again(askq, model):
    file = askq.questions(['Call shout {"text": "Hi"}', 'Call shout {"text": "Ho"}'])
    askq("run", file, "--tools", askq.write("tools.py", TOOLS))
    out = askq.folder / "q.answers.csv"
    out.write_text(out.read_text().replace(",HO,", ",mine,"))
    askq.write("tools.py", TOOLS.replace("upper", "lower"))
    first = askq("run", file, "--tools", "tools.py").stderr.splitlines()[0]
    assert "1 finished row used the earlier code" in first
    askq(*first.partition("again: askq ")[2].split())
    assert [(r["answer"], r["edited"]) for r in askq.rows()] == [("hi", "false"), ("mine", "true")]
    askq("edit", askq.rows()[0]["run_id"], "also mine")
    other = askq("run", file, "--tools", askq.write("other.py", TOOLS))
    assert other.stderr.startswith("The tools have changed, so this is a new batch")
    assert [row["answer"] for row in askq.rows()] == ["also mine", "mine"]
    assert model.stats().calls == 6
