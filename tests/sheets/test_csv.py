import pytest

from .files import questions, read, records, refusal, written

CLEAN = 'id,question,topic\n007,"Why, though?",a\n008,Où?,b\n'
SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": "id;question;topic\n007;Why, though?;a\n008;Où?;b\n",
    "tabs": "id\tquestion\ttopic\n007\tWhy, though?\ta\n008\tOù?\tb\n",
    "sep line": "sep=^\nid^question^topic\n007^Why, though?^a\n008^Où?^b\n",
    "spaces": '"id", "question", "topic"\n007, "Why, though?", a\n008, Où?, b\n',
    "padded header": CLEAN.replace("question", " question "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator on one row": CLEAN.replace(",b", ",b,"),
    "title": "Report,,\n,,\n" + CLEAN,
    "title that is a usual name": "Questions\n" + CLEAN,
    "title with quotes": '"Big" report\n' + CLEAN,
    "comments": "# From: a, b, c\n# On: Monday\n" + CLEAN,
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(how):
    assert list(read(SAVED[how]).rows()) == list(read(CLEAN).rows())
    assert read(SAVED[how]).layout.columns == ("id", "question", "topic")


@pytest.mark.parametrize("start", ["", "\ufeff", "\ufeffsep=;\r\n"])
def test_a_file_is_written_back_as_it_came(start):
    text = start + 'id;Question;n\r\n007; Why? ;1,50\r\n=A1;"a\nb";\r\n'
    assert written(read(text), "csv") == text.encode()


def test_what_is_left_out_is_mentioned():
    assert read(CLEAN).notes == []
    assert "header is line 3" in read(SAVED["title"]).notes[0]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ('question\nWhy, though?\n"a, b"\nSay "x","y"\n', ["Why, though?", "a, b", 'Say "x","y"']),
        ("question\nDefine: prompt, query\nWhy?\n", ["Define: prompt, query", "Why?"]),
        ("Frage\nWarum?\n", ["Warum?"]),
        ("word\ncat\ntext\ndog\n", ["cat", "text", "dog"]),
        ("My list\n\nQuestion\nWhy?\n", ["Why?"]),
        ("Why?\nHow?\n", ["Why?", "How?"]),
        ("Name three large rivers\nHow?\n", ["Name three large rivers", "How?"]),
    ],
)
def test_a_single_column_loses_no_question(text, asked):
    assert questions(text) == asked


def test_a_value_that_is_a_usual_name_is_not_taken_for_the_header():
    assert "Its columns are: id, kind, body." in refusal("id,kind,body\n1,question,Why?\n2,bug,x\n")


def test_the_columns_listed_are_those_below_the_title():
    assert "are: id, Frage." in refusal("A list of things to ask\nid;Frage\n1;Warum?\n")


def test_commas_in_the_questions_do_not_outvote_the_separator_of_the_header():
    asked = ["Define: prompt, query, token", "A, b"]
    assert questions(f"question;note\n{asked[0]};\n{asked[1]};\n") == asked
    assert "are: id, Frage." in refusal("id;Frage\n1;a, b, c, d\n")


def test_a_short_row_is_filled_up():
    assert records(read("question,a,b\nWhy?\n")) == [{"question": "Why?", "a": "", "b": ""}]


@pytest.mark.parametrize("row", ["2,Why, though?,a", "2,Why, though?,"])
def test_a_question_split_by_its_comma_is_refused(row):
    assert "line 4 has 4 values" in refusal(f'id,question,note\n1,"a\nb",\n{row}\n')


@pytest.mark.parametrize("row", ['2,"Why?\n3,How?', '2,"Why?\n3,"How?"', '2,"Emma" is by whom?'])
def test_a_stray_quotation_mark_never_swallows_rows(row):
    assert "line 3 has a quotation mark" in refusal(f"id,question\n1,a\n{row}\n")


def test_tsv_may_be_quoted_or_not():
    assert questions('id\tquestion\n1\t"a\n""b"""\n', "q.tsv") == ['a\n"b"']
    assert questions('id\tquestion\n1\t"Emma" by?\n2\t"x\n', "q.tsv") == ['"Emma" by?', '"x']


def test_blank_and_repeated_headers_keep_their_values():
    text = ",question,note,note,\r\n0,Why?,a,b,c\r\n"
    assert written(read(text), "csv") == text.encode()
    assert records(read(text)) == [
        {"column_1": "0", "question": "Why?", "note": "a", "note_4": "b", "column_5": "c"}
    ]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_refused_with_how_to_save(encoding, line):
    assert f"line {line} is not UTF-8 text.\nSave" in refusal(CLEAN.encode(encoding))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "UTF8"])
def test_a_named_encoding_is_read_and_the_answers_say_that_they_are_utf8(encoding):
    assert "--encoding" in refusal(CLEAN.encode("cp1252"))
    sheet = read(CLEAN.encode(encoding), encoding=encoding)
    assert list(sheet.rows()) == list(read(CLEAN).rows())
    assert sheet.layout.bom == (encoding != "UTF8")


def test_a_wrong_encoding_is_refused():
    assert "line 3 is not ascii" in refusal(CLEAN, encoding="ascii")
    assert "not an encoding" in refusal(CLEAN, encoding="zip")


@pytest.mark.parametrize("title", ["Exported,2026-01-05,\n,,\n", "By,Ann\n", "By,Ann,HR\n\n"])
def test_the_header_is_found_below_a_title_of_several_cells(title):
    assert list(read(title + CLEAN).rows()) == list(read(CLEAN).rows())


def test_the_columns_listed_are_those_below_a_title_of_two_cells():
    assert "are: id, Frage, Thema." in refusal("Exported,today,\n,,\nid,Frage,Thema\n1,Wo?,a\n")


def test_rows_are_counted_from_the_first_record():
    sheet = read('Title\nid,question\n1,"a\nb"\n\n2,c\n3,d\n4,e\n', rows=" 2, 4 - 9,")
    assert [row.question for row in sheet.rows()] == ["c", "e"]
    assert [place.row for place in sheet.places()] == [2, 4]
