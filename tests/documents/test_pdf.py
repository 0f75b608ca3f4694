import shutil
import subprocess

import pytest

from askq.documents.formats import read_passages
from tests.documents.pdf import write_pdf
from tests.needs import need

PLANS = [["Feature", "Basic", "Team", "Large"], ["Exports", "yes", "", ""], ["SSO", "", "", "yes"]]
READ = "| Feature | Basic | Team | Large |\n| Exports | yes |  |  |\n| SSO |  |  | yes |"


def read(tmp_path, page, **options):
    write_pdf(path := tmp_path / "a.pdf", [page], **options)
    return "\n".join(text for _, text in read_passages(path, ".pdf"))


def grid(rows, height=14):
    return [
        (40 + 130 * x, 300 + height * y, text)
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    ]


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("order", [list, sorted, reversed])
def test_a_cell_stays_under_its_header_in_whatever_order_it_is_drawn(tmp_path, order, rotation):
    assert read(tmp_path, list(order(grid(PLANS))), rotation=rotation) == READ


def test_a_cell_that_wraps_is_one_cell_and_prose_stays_prose(tmp_path):
    prose = "These are the controls that apply to every one of our plans.\nThey are audited."
    rows = [["Control", "Detail", "Met"], ["Encryption of\nall disks", "Keys change\nyearly", "no"]]
    assert read(tmp_path, [(40, 274, prose), *grid(rows)]) == (
        f"{prose}\n| Control | Detail | Met |\n"
        "| Encryption of all disks | Keys change yearly | no |"
    )


def test_cells_set_at_the_foot_of_their_row_are_whole(tmp_path):
    page = [*grid([["Control", "Detail", "Met"]]), (40, 326, "Disks")]
    page += [(170, 314, "Keys change\nyearly"), (300, 326, "no")]
    assert read(tmp_path, page).endswith("| Met |\n| Disks | Keys change yearly | no |")


def test_an_empty_row_does_not_run_into_the_next(tmp_path):
    rows = [["Feature", "Basic"], ["Audit logging", ""], ["Single sign-on", "yes"]]
    assert "| Audit logging |  |\n| Single sign-on | yes |" in read(tmp_path, grid(rows, height=12))


def test_narrow_cells_and_numbers_set_to_the_right_keep_their_columns(tmp_path):
    page = [(40, 50, "Our plan"), (150, 50, "Min"), (171, 50, "Max"), (250, 50, "Fee")]
    page += [(40, 70, "Team"), (171, 70, "9"), (300, 70, "12")]
    assert read(tmp_path, page) == "| Our plan | Min | Max | Fee |\n| Team |  | 9 | 12 |"


def test_columns_of_prose_and_numbered_clauses_are_no_tables(tmp_path):
    left, right = (
        "\n".join(f"Line {n} of the {s} column of prose" for n in range(20)) for s in "AB"
    )
    assert read(tmp_path, [(40, 50, left), (300, 50, right)]) == f"{left}\n{right}"
    assert read(tmp_path, grid([["4.1", "Keys"], ["4.2", "Logs"]])) == "4.1 Keys\n4.2 Logs"


PROSE = [
    "Backups are taken every night, and they are",
    "kept for a month in a second region. Staff",
    "must not share a password with the desk.",
]
MORE = [
    "Vendors are reviewed once a year by the",
    "security team, and each laptop is locked",
    "after five minutes without any keystroke.",
]


def column(x, lines, y=50):
    return [(x, y + 12 * at, line) for at, line in enumerate(lines)]


def test_short_columns_are_read_in_turn_however_they_are_drawn(tmp_path):
    left, right = column(40, PROSE), column(300, MORE)
    for page in (left + right, sorted(left + right, key=lambda line: line[1])):
        assert read(tmp_path, page).splitlines() == PROSE + MORE


def test_a_column_may_end_with_a_list_and_hold_a_table(tmp_path):
    page = column(40, [*PROSE * 3, "one", "two", "three"]) + column(300, MORE * 2, y=90)
    page[12:12] = [(300, 50, "Plan"), (400, 50, "Fee"), (300, 64, "Team"), (400, 64, "30")]
    table = ["| Plan | Fee |", "| Team | 30 |"]
    assert read(tmp_path, page).splitlines() == [
        *PROSE * 3,
        "one",
        "two",
        "three",
        *table,
        *MORE * 2,
    ]


@pytest.mark.parametrize("order", [list, lambda page: sorted(page, key=lambda line: line[1])])
def test_cells_of_prose_are_still_a_table(tmp_path, order):
    page = [(40, 30, "Question"), (300, 30, "Answer")]
    page += [line for y in (50, 92) for line in column(40, PROSE, y) + column(300, MORE, y)]
    header, first, *_ = read(tmp_path, order(page)).splitlines()
    assert header == "| Question | Answer |" and PROSE[0] in first and MORE[0] in first


def test_a_wide_space_is_no_edge_of_a_cell_but_a_rule_is(tmp_path):
    page = [
        (40, 50, PROSE[0]),
        (40, 62, "kept."),
        (80, 62, PROSE[1]),
        (40, 74, "Yes."),
        (75, 74, MORE[0]),
    ]
    assert "|" not in read(tmp_path, page)
    page = [(40, 50, "Min fee Max fee"), (40, 64, "10 000 20 000")]
    page += ["72 712 0.3 14 re f", "74 728 0.3 14 re f"]
    assert read(tmp_path, page) == "| Min fee | Max fee |\n| 10 000 | 20 000 |"


def test_justified_lines_are_prose_however_wide_their_spaces(tmp_path):
    """Each word of four letters is 22.24 wide, and each line 200.16."""
    page = [(40, 50, "good" * 9)]
    page += [(40 + 35.584 * at, y, "Lead") for y in (62, 74, 86) for at in range(6)]
    assert read(tmp_path, page).splitlines()[1:] == [" ".join(["Lead"] * 6)] * 3


def test_years_that_end_at_the_margin_are_still_a_tables_header(tmp_path):
    page = [(40, 20, "good" * 9), (40, 76, "Fees")]
    page += [(217.9 - 40 * at, y, "2020") for y in (62, 76) for at in (2, 1, 0)]
    assert "|  | 2020 | 2020 | 2020 |" in read(tmp_path, sorted(page, key=lambda each: each[1]))


def line(operators):
    return f"q BT /F 10 Tf 40 700 Td {operators} ET Q"


SELL = line("(We do not sell) Tj")


LOOKS = [
    ([line("(30) Tj /F 6 Tf 4 Ts (1) Tj /F 10 Tf 0 Ts ( days) Tj")], "30¹ days"),
    ([line("(CO) Tj /F 6 Tf -2 Ts (2) Tj /F 10 Tf 0 Ts (e) Tj")], "CO₂e"),
    ([line("(30) Tj /F 6 Tf (1) Tj")], "301"),
    ([line("(30) Tj 4 Ts (1) Tj 0 Ts ( days) Tj")], "30¹ days"),
    ([line("(2) Tj /F 8 Tf 7.5 Ts (10) Tj /F 10 Tf 0 Ts (.) Tj")], "2¹⁰."),
    (
        [
            line("(Pay 2) Tj /F 7 Tf 28 4.5 Td (1) Tj 0 -9 Td (4) Tj /F 10 Tf 8 4.5 Td (now) Tj"),
            "67.5 702.5 5 0.4 re f",
        ],
        "Pay 2 1/4 now",
    ),
    ([SELL, "58 703 m 86 703 l S"], "We ~~do not~~ sell"),
    ([SELL, "58 702.5 28 0.6 re f"], "We ~~do not~~ sell"),
    ([SELL, "58 698.5 m 86 698.5 l S", "10 703 m 500 703 l S"], "We do not sell"),
    ([line("(We ) Tj 1 g (never ) Tj 0 g 3 Tr (ever ) Tj 0 Tr (sell) Tj")], "We sell"),
    ([line("(We ) Tj /F 0.5 Tf (never) Tj /F 10 Tf (sell) Tj")], "We sell"),
    (["q 0 0 0.5 rg 30 690 99 30 re f Q", line("1 g (We sell) Tj")], "We sell"),
    ([SELL, "57 697 30 12 re f"], "We ███ sell"),
    (
        ["q 99 0 0 30 30 690 cm BI /W 1 /H 1 /BPC 8 /CS /G ID z EI Q", line("3 Tr (Scan) Tj")],
        "Scan",
    ),
    ([line("(We ) Tj /OC /Layer BDC (never ) Tj EMC (sell) Tj")], "We sell"),
]


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(("page", "seen"), LOOKS)
def test_text_is_read_as_it_looks(tmp_path, page, seen, rotation):
    layer = "/OCProperties << /OCGs [100 0 R] /D << /OFF [100 0 R] >> >>"
    options = {"others": ["<< /Type /OCG /Name (Draft) >>"], "catalog": layer}
    assert read(tmp_path, page, rotation=rotation, **options) == seen


def test_what_a_reviewer_struck_or_typed_counts(tmp_path):
    struck = "<< /Subtype /StrikeOut /Rect [58 697 86 709] >>"
    typed = "<< /Subtype /FreeText /Rect [110 696 200 710] /Contents (or rent) >>"
    found = read(tmp_path, [SELL], notes=[struck, typed], form=False)
    assert found == "We ~~do not~~ sell or rent"


def field(x, y, entries, width=150):
    box = f"{x} {776 - y} {x + width} {790 - y}"
    return f"<< /Type /Annot /Subtype /Widget /T (f{x}-{y}) /Rect [{box}] {entries} >>"


@pytest.mark.parametrize("form", [True, False])
def test_a_filled_form_has_its_values_beside_their_labels(tmp_path, form):
    page = [(40, 50, "Insurer:"), (40, 70, "Audited?"), (215, 70, "Yes"), (315, 70, "No")]
    page += [(40, 90, "PIN:"), (40, 110, "Unused:")]
    notes = [
        field(200, 50, "/FT /Tx /V <FEFF004B00F6006C006E>"),
        field(200, 70, "/FT /Btn /V /Off /AS /Off", 12),
        field(300, 70, "/FT /Btn /V /On /AS /On", 12),
        field(200, 90, "/FT /Tx /Ff 8192 /V (1234)"),
        field(200, 110, "/FT /Tx /F 2 /V (hidden)"),
    ]
    found = read(tmp_path, page, notes=notes, form=form)
    assert found.splitlines()[:2] == ["| Insurer: | Köln |  |", "| Audited? | ☐ Yes | ☒ No |"]
    assert "1234" not in found and "hidden" not in found


def test_a_choice_is_read_by_its_label_and_a_long_answer_under_its_question(tmp_path):
    page = [(40, 50, "Region:"), (40, 90, "Describe your backups."), (40, 190, "Signed")]
    notes = [
        field(100, 50, "/FT /Ch /Ff 131072 /Opt [[(1) (Asia)] [(2) (Europe)]] /V (2)"),
        "<< /Subtype /Widget /Parent 102 0 R /Rect [40 600 400 680] >>",
    ]
    parent = "<< /FT /Tx /T (how) /V (Nightly,\\rto tape.) /Kids [101 0 R] >>"
    found = read(tmp_path, page, notes=notes, others=[parent]).replace("|", "")
    assert (
        " ".join(found.split()) == "Region: Europe Describe your backups. Nightly, to tape. Signed"
    )


def test_a_form_that_only_adobe_shows_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"XFA form.*print it"):
        read(tmp_path, "Please wait...", catalog="/AcroForm << /XFA [] >> /NeedsRendering true")


@pytest.mark.parametrize("head", ["", "Acme policy\n"])
def test_a_sentence_is_whole_on_the_page_where_it_ends(tmp_path, head):
    pages = ["We audit. We do not", f"{head}sell data.", "new page"]
    write_pdf(path := tmp_path / "a.pdf", pages)
    found = [text for _, text in read_passages(path, ".pdf")]
    assert found == [pages[0], f"We do not\n{pages[1]}", "new page"]


LEFTWARDS = [
    "يتم تجديد الاشتراك كل سنة",
    "لا تحفظ السجلات لأكثر من 35 يوما (حسب ISO 27001) فقط.",
    "تُدفع 1,250.50 دولار بنسبة 15% في 2026-03-01.",
    "הגיבויים נשמרים 35 ימים אצל Amazon Web Services בלבד.",
]


def printed(tmp_path, program, body):
    needed = "lowriter" if program == "soffice" else program  # Calc alone opens no web page.
    need(shutil.which(needed), needed)
    (tmp_path / "a.html").write_text(f"<!doctype html><meta charset=utf-8><p>.</p>{body}")
    options = {
        "chromium": [
            *("--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path}/own"),
            *("--no-pdf-header-footer", "--print-to-pdf=a.pdf"),
        ],
        "soffice": [f"-env:UserInstallation=file://{tmp_path}/own", "--convert-to", "pdf"],
    }
    command = [program, "--headless", *options[program.partition("-")[0]], "a.html"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    found = "\n".join(text for _, text in read_passages(tmp_path / "a.pdf", ".pdf"))
    return found.lstrip(".\n").splitlines()


@pytest.mark.parametrize("program", ["chromium", "chromium-headless-shell"])
@pytest.mark.parametrize("end", ["The end.", "שלום"])
def test_what_a_browser_draws_last_is_read_in_its_place(tmp_path, program, end):
    """Most sites' style sheets raise text so. The shell draws each letter and space by itself."""
    body = "<style>sup, sub, b { position: relative; vertical-align: baseline }"
    body += "sup { top: -.5em } sub { bottom: -.25em }</style>"
    body += "<p>Up to 10<sup>6</sup> calls, for 30<sup>12</sup> days, of H<sub>2</sub>O."
    body += "<p>We <b>do not</b> sell.<p><sup>12</sup> Or less.<p><i>f<sup>2</sup></i> is less."
    body += f"<ul><li>An item.</ul><p>{end}"
    assert printed(tmp_path, program, body) == [
        "Up to 10⁶ calls, for 30¹² days, of H₂O.",
        "We do not sell.",
        "¹² Or less.",
        "f² is less.",
        "• An item.",
        end,
    ]


@pytest.mark.parametrize("program", ["chromium", "soffice"])
def test_text_that_runs_leftwards_is_in_the_order_of_reading(tmp_path, program):
    mixed = "The words שלום עולם mean hello world."
    body = "".join(f"<p dir=rtl>{each}</p>" for each in ["", *LEFTWARDS]) + f"<p>{mixed}</p>"
    body += "<table dir=rtl border><tr><td>الخطة<td>السعر<tr><td>الأساسية<td>100</table>"
    assert printed(tmp_path, program, body) == [
        *LEFTWARDS,
        mixed,
        "| الخطة | السعر |",
        "| الأساسية | 100 |",
    ]


def test_short_columns_and_a_table_of_prose_may_follow_each_other(tmp_path):
    page = column(40, PROSE) + column(310, MORE)
    page += column(40, PROSE * 2, 95) + column(300, MORE[:1], 95)
    page += column(40, PROSE[:2], 175) + column(300, MORE, 175)
    assert read(tmp_path, page).splitlines() == [
        *PROSE,
        *MORE,
        f"| {' '.join(PROSE * 2)} | {MORE[0]} |",
        f"| {' '.join(PROSE[:2])} | {' '.join(MORE)} |",
    ]


@pytest.mark.parametrize(("head", "has_it"), [("", True), ("Acme 2", True), ("Prices", False)])
def test_a_table_that_goes_on_over_the_page_keeps_its_header(tmp_path, head, has_it):
    more = grid([["Logs", "no", "yes", "yes"], ["Keys", "no", "no", "yes"]])
    pages = [[(40, 20, "Acme 1"), *grid(PLANS), (40, 700, "Page 1")], [(40, 20, head), *more]]
    write_pdf(path := tmp_path / "a.pdf", pages)
    assert ("| Large |\n| Logs | no |" in read_passages(path, ".pdf")[1].text) == has_it
