"""Finding the questions of a workbook, and the cells to fill."""

from pathlib import Path

import pytest

from askq.sheets import Place

from .files import questions, read, records, refusal, workbook
from .forms import BOTH, VENDOR, made, patched, strict


def skipped(sheet):
    return {each.why: each.rows for each in sheet.found[0].skipped}


@pytest.mark.parametrize("xlsx", [VENDOR, strict(VENDOR)], ids=["usual", "strict"])
def test_each_row_knows_its_place_and_its_own_dropdown(xlsx):
    sheet = read(xlsx, "q.xlsx", **BOTH)
    assert list(sheet.places()) == [
        Place(name, row, {"answer": choices, "comment": ()})
        for name in ("Security", "Privacy")
        for row, choices in [(5, ("Yes", "No")), (6, ("Yes", "No")), (7, ("EU", "US"))]
    ]
    assert [row.question for row in sheet.rows()][2:4] == ["Security 7?", "Privacy 5?"]


def test_what_is_not_asked_is_told_as_data_and_in_the_notes():
    sheet = read(VENDOR, "q.xlsx", **BOTH)
    found = sheet.found[0]
    assert (found.sheet, found.header, found.asked, found.count) == ("Security", 3, ("B",), 3)
    assert found.targets == {"answer": "C", "comment": "D"}
    assert skipped(sheet) == {"heading": "4", "hidden": "8", "filled": "9", "formula": "10"}
    assert sheet.left_out == ("Start here", "Lists")
    assert 'not "Start here", "Lists"' in sheet.notes[0]
    assert "4 rows are not asked: row 4 (a heading); row 8 (hidden)" in sheet.notes[2]


def test_overwrite_replaces_values_but_never_formulas():
    sheet = read(VENDOR, "q.xlsx", **BOTH, overwrite=True, rows="9-")
    assert [place.row for place in sheet.places()] == [9, 9]


def test_a_row_that_is_partly_filled_in_fills_only_the_rest():
    xlsx = workbook(A=[["question", "Answer", "Why, if so"], ["A?", "Yes"], ["B?"]])
    sheet = read(xlsx, "q.xlsx", into="answer=answer, why=Why, if so")
    assert [list(place.targets) for place in sheet.places()] == [["why"], ["answer", "why"]]
    assert "Only some of the cells are filled in row 2" in sheet.notes[0]


def two_forms(*others):
    return workbook(A=[["question", "Reply, if any"], ["A?"]], B=[["question", *others], ["B?"]])


def test_a_header_is_followed_across_sheets_and_a_letter_that_misses_it_is_refused():
    xlsx, both = two_forms("Owner", "Reply, if any"), {"sheets": ["A", "B"]}
    found = read(xlsx, "q.xlsx", **both, into="Reply, if any").found
    assert [each.targets["answer"] for each in found] == ["B", "C"]
    for option in ("into", "expected"):
        said = refusal(xlsx, "q.xlsx", **both, **{option: "B"})
        assert '"Owner" on sheet "B", which has "Reply, if any" in column C' in said
        assert f"--{option}" in said


@pytest.mark.parametrize(
    ("header", "into", "said"),
    [
        ("Answer", "B", 'under "Reply, if any" on sheet "A", but under "Answer" on sheet "B"'),
        ("Owner", "C", None),
        ("REPLY, IF ANY:", "B", None),
    ],
)
def test_a_letter_under_different_headers_is_pointed_out(header, into, said):
    notes = read(two_forms(header), "q.xlsx", sheets=["A", "B"], into=into).notes
    assert notes == ([f'q.xlsx: "answer" would go {said}.'] if said else [])


@pytest.mark.parametrize(
    ("first", "second", "options", "has"),
    [
        ("question,1,Note,2,Note", "question,Who,Ref,1,Note,2,Note", {"into": "E"}, "number 2"),
        ("question,Owner,A", "Nr,question,Owner", {"into": "A"}, 'no column named "A"'),
        ("Nr,Frage", "Nr,Owner,Frage", {"column": "B"}, '"Frage" in column C'),
    ],
)
def test_other_ways_to_mean_two_columns_are_refused(first, second, options, has):
    sheets = {"One": first.split(","), "Two": second.split(",")}
    xlsx = workbook(**{name: [names, ["Why?"] * 2] for name, names in sheets.items()})
    assert has in refusal(xlsx, "q.xlsx", sheets=[*sheets], **options)


def test_a_header_may_explain_its_values_in_brackets():
    xlsx = workbook(A=[["question", "Why", "Score (1=low, 5=high)"], ["A?"]])
    found = read(xlsx, "q.xlsx", into="answer=Score (1=low, 5=high), why=B").found
    assert found[0].targets == {"answer": "C", "why": "B"}


def sectioned(book):
    """Instructions, a block of details, and a header above each section but not over column B."""
    plain = book.add_format()
    book.add_worksheet("Read me").write_row("A1", ["Tab", "Use", "Who", "When", "How", "Why"])
    sheet = book.add_worksheet("Product")
    sheet.write_row("A1", ["Assessment", None, None, None, "Version 4.0"])
    sheet.write_row("A2", ["Date completed", None, 45000])
    for row in range(3, 26):
        sheet.merge_range(f"A{row}:E{row}", f"{row}. Is this clear? Read on.", plain)
    sheet.merge_range("A26:B26", "Company", plain)
    sheet.write("A29", "Hosting")
    sheet.write("B29", "Where it runs")
    for row in (26, 29):
        sheet.write_row(f"C{row}", ["Answer", "Details", "Guidance"])
    for row, text in [(27, "Company name"), (28, "Any breaches?"), (30, "Name your host.")]:
        sheet.write(f"A{row}", f"Q-{row}")
        sheet.write_formula(f"B{row}", f'="{text}"', None, text)
        sheet.write(f"E{row}", "Be brief")
    sheet.merge_range("B31:D31", "Other matters", plain)
    sheet.merge_range("C32:C33", "", plain)
    sheet.write_column("B32", ["One?", "Two?"])


@pytest.mark.parametrize("into", ["C", "Answer"])
def test_a_form_of_sections_needs_only_the_letter(into):
    sheet = read(made(sectioned), "q.xlsx", column="b", into=into, overwrite=True)
    asked = ["Company name", "Any breaches?", "Name your host.", "One?"]
    assert [row.question for row in sheet.rows()] == asked
    assert skipped(sheet) == {"heading": "29, 31", "merged": "33"}


def test_without_a_letter_the_refusal_suggests_one():
    assert '--sheet "Security" --column B' in refusal(VENDOR, "q.xlsx")


def test_a_sheet_with_no_header_at_all_loses_no_question():
    xlsx = workbook(A=[[1, "Describe your backups."], [2, "Why?"]])
    assert questions(xlsx, "q.xlsx", column="B", into="D") == ["Describe your backups.", "Why?"]


def with_dropdown(source):
    def draw(book):
        sheet = book.add_worksheet("Form")
        sheet.write_column("A1", ["question", "A?", "B?"])
        sheet.write_row("D2", ["a", "b"])
        sheet.write_row("D3", ["c", "d"])
        sheet.data_validation("B2:B3", {"validate": "list", "source": source})
        lists = book.add_worksheet("Bob's lists")
        lists.add_table("A1:A3", {"name": "Kinds", "columns": [{"header": "Kind"}]})
        lists.write_column("A2", ["x", "y"])
        lists.write_column("C1", [1, 2, None, 2])
        lists.hide()
        book.define_name("Wide", "='Bob''s lists'!$A$2:$A$3")
        book.define_name("Near", "=Form!$D$2:$E$2")
        book.define_name("Form!Near", "=Form!$D$3:$E$3")
        book.define_name("Tabled", "=Kinds[Kind]")

    return made(draw)


def last_choices(xlsx):
    return list(read(xlsx, "q.xlsx", into="B").places())[-1].targets["answer"]


@pytest.mark.parametrize(
    ("source", "choices"),
    [
        (["Yes", " Not yet"], ("Yes", "Not yet")),
        ("='Bob''s lists'!$C:$C", ("1", "2")),
        ("=$D2:$E2", ("c", "d")),
        ("=wide", ("x", "y")),
        ("=Near", ("c", "d")),
        ("=Tabled", ("x", "y")),
        ('=INDIRECT("Kinds[Kind]")', ("x", "y")),
    ],
)
def test_a_dropdown_is_followed_to_its_choices(source, choices):
    assert last_choices(with_dropdown(source)) == choices


def test_a_dropdown_in_the_extension_is_read():
    extension = b"""<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"
        xmlns:x14="http://schemas.microsoft.com/office/spreadsheetml/2009/9/main">
        <x14:dataValidations xmlns:xm="http://schemas.microsoft.com/office/excel/2006/main">
        <x14:dataValidation type="list"><x14:formula1><xm:f>'Bob''s lists'!$A$2:$A$3</xm:f>
        </x14:formula1><xm:sqref>F1 B3</xm:sqref></x14:dataValidation>
        </x14:dataValidations></ext></extLst></worksheet>"""
    xlsx = patched(with_dropdown(["No"]), (b'"B2:B3"', b'"B2"'), (b"</worksheet>", extension))
    assert last_choices(xlsx) == ("x", "y")


def test_a_row_without_the_dropdown_of_the_others_may_be_a_heading():
    xlsx = patched(with_dropdown(["No"]), (b'"B2:B3"', b'"B3"'))
    assert "has a dropdown, but not in row 2." in read(xlsx, "q.xlsx", into="B").notes[-1]


def test_a_dropdown_that_only_excel_can_work_out_is_mentioned():
    xlsx = with_dropdown("=INDIRECT(D2)")
    assert last_choices(xlsx) == ()
    assert "column B, rows 2-3, cannot be worked out" in read(xlsx, "q.xlsx", into="B").notes[-1]


def test_several_sheets_make_one_table_whatever_the_order_of_their_columns():
    xlsx = workbook(A=[["id", "Question"], [1, "A?"]], B=[["Prompt", "row", "ID"], ["B?", 9, 2, 0]])
    assert records(read(xlsx, "q.xlsx", sheets=["b", "A"])) == [
        {"sheet": "A", "askq_row": 2, "id": 1, "Question": "A?", "row": None},
        {"sheet": "B", "askq_row": 2, "id": 2, "Question": "B?", "row": 9, "column_6": 0},
    ]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"sheets": ["Sec"]}, "Its sheets are: Start here, Security, Privacy, Lists."),
        ({"into": "B"}, 'both the question and "answer" in column B'),
        ({"into": "a=C, b=Response"}, 'both "a" and "b" in column C'),
        ({"into": "a=C, a=D"}, "--into cannot take"),
        ({"into": "a="}, "--into cannot take"),
        ({"into": "Ans"}, 'no column named "Ans"'),
        ({"rows": "7-5"}, '--rows cannot take "7-5"'),
        ({"rows": "5 6"}, "--rows cannot take"),
        ({"rows": "9"}, "row 9 (already filled in, which --overwrite would replace)"),
    ],
)
def test_options_that_cannot_work_are_refused(options, problem):
    assert problem in refusal(VENDOR, "q.xlsx", **BOTH | options)


@pytest.mark.parametrize("options", [{"into": "B"}, {"sheets": ["A"]}])
def test_options_for_workbooks_are_refused_for_other_files(options):
    assert "is not an .xlsx or .xlsm workbook" in refusal("question,b\nWhy?,\n", **options)


def test_the_example_needs_no_sheet_named():
    xlsx = (Path(__file__).parents[2] / "examples/questionnaire/vendor.xlsx").read_bytes()
    places = list(read(xlsx, "vendor.xlsx", column="B", into="answer=C, comment=D").places())
    assert (len(places), places[0].targets["answer"]) == (10, ("Yes", "No", "Unknown"))
