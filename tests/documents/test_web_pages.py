"""HTML, and the HTML that Markdown holds."""

import pytest

from askq.documents.formats import read_passages
from tests.documents.library import cited, passages, record

SHEET = """<style>
/* .shown { display: none } */
.gone, #away { display: none } .up { vertical-align: super }
p .old { text-decoration: underline line-through } .old { text-decoration: none }
.firm { display: none !important } .tip::after, :unknown(x) { display: none }
@media print { .screen { display: none } }
@media (min-width: 700px) { .wide { display: inline } }
</style>"""
LOOKS = [
    ("10<sup>6</sup>, 30<sup><a>1</a></sup>, CO<sub>2</sub>", "10⁶, 30¹, CO₂"),
    ("2<sup>n<i>+1</i></sup>, 1<sup>st</sup>, x<sub>max</sub>", "2^(n+1), 1st, x_(max)"),
    ("<s>do not </s>sell", "~~do not~~ sell"),
    ("<strike>9</strike><s>0</s> 30<del>0</del>", "~~90~~ 30"),
    ('<span style="TEXT-DECORATION: line-through">90</span>30', "~~90~~30"),
    ('9<span style="font-size: 60%; vertical-align: top">99</span>', "9⁹⁹"),
    ('6<small style="position:relative; top:-.5em">4</small>', "6⁴"),
    ('7<span style="position:relative; bottom:1ex; font-size:80%">5</span>', "7⁵"),
    ('H<span style="position:relative; top:.3em; font-size:70%">2</span>', "H₂"),
    ('H<span style="position:relative; top:-1px; font-size:70%">2</span>', "H2"),
    ('a<font color="#FEFEFE">secret</font>b', "a b"),
    ("a<!-- secret -->b<span hidden>secret</span><script>secret</script>", "ab"),
    ('a<b style="display : none">secret</b>', "a"),
    (
        '<span style="visibility:hidden">secret<span style="visibility:visible">a</span></span>',
        " a",
    ),
    ('<span style="font-size:0">secret<span style="font-size:9pt">a</span></span>', " a"),
    ('a<span style="opacity:0">secret</span><span style="opacity:0.5">b</span>', "ab"),
    ('a<span style="position:absolute; left:-9999px">secret</span>', "a"),
    ('a<font color="#FFF">secret</font><span style="color:transparent">secret</span>b', "a b"),
    ('<span style="background:navy"><font color=white>a</font></span>', "a"),
    ('<span style="background:url(a.png); color:white">a</span>', "a"),
    ('<span style="opacity:0; transition:opacity 1s">a</span>', "a"),
    ("2<math><mfrac><mn>1</mn><mn>4</mn></mfrac></math>", "2 1/4"),
    (
        "<math><semantics><mrow><msup><mn>10</mn><mn>6</mn></msup><mo>-</mo><msqrt><mi>a</mi>"
        "<mo>+</mo><msub><mi>b</mi><mn>1</mn></msub></msqrt></mrow>"
        "<annotation>TeX</annotation></semantics></math>",
        "10⁶-√(a+b₁)",
    ),
]


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(("source", "seen"), LOOKS)
def test_text_is_read_as_it_looks(tmp_path, name, source, seen):
    assert passages(tmp_path / name, f"({source})") == [("", f"({seen})")]


@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ('30<i class="up">1</i><i class="x gone">no</i><i id="away">no</i>', "30¹"),
        ('<i class="old">90</i> <i class="screen tip shown">30</i>', "~~90~~ 30"),
        ('<i class="gone wide">a</i><i class="gone" style="display:inline">b</i>', "ab"),
        ('a<i class="firm" style="display:inline">no</i>', "a"),
        ('<i style="display:flex"><b>30</b><b>1</b></i>', "30 1"),
        ("<input type=checkbox checked>Yes<input type=radio>No", "☒ Yes ☐ No"),
        ("<input value=Acme><input type=hidden value=no><input type=password value=no>", "Acme"),
        ("<select><option>Yes<option selected>No</select>", "No"),
        ("<ruby>漢<rt>kan</rt></ruby><dialog>no</dialog>", "漢"),
        ("<font color=white class=tip>On a shape</font>", "On a shape"),
        ("<ol start=4><li>a<li hidden>no<li>b<li value=9>c</ol>", "4. a 5. b 9. c"),
        ("<ol><li style='list-style: upper-roman'>a</ol>", "a"),
        ("<font>" * 3000 + "deep", "deep"),
    ],
    ids=range(13),
)
def test_a_pages_style_sheet_and_fields_count(tmp_path, source, seen):
    assert passages(tmp_path / "a.html", f"{SHEET}<p>{source}") == [("", seen)]


def test_headings_cells_and_paragraphs_have_their_own_marks(tmp_path):
    page = "<h1>m<sup>2</sup></h1><s><p>one</p><p>two</p></s><table><tr hidden><td>no"
    page += "<tr style='text-decoration:line-through'><td>a<td>b</table>"
    assert passages(tmp_path / "a.html", page) == [("m²", "~~one~~ ~~two~~ | ~~a~~ | ~~b~~ |")]


def test_a_linked_sheet_counts_while_it_is_in_the_folder(library):
    (library.folder.parent / "far.css").write_text("p { display: none }")
    links = "<link rel=stylesheet href='a%20b/a.css?v=2'><link rel=stylesheet href=../far.css>"
    page = f"{links}<p>Fee <i>90</i> <font color=white>30</font>"
    library.index({"a.html": page, "a b/a.css": "i { display: none }"})
    assert library.search("fee").split()[3:] == ["Fee", "30"] and not library.warnings
    library.index({"a b/a.css": "i { text-decoration: line-through }"})
    assert library.search("fee").endswith("Fee ~~90~~ 30")


def test_markdowns_code_and_other_markup_stay_as_they_are(tmp_path):
    kept = "`<s>a</s>` \\<s>b <script> a < b &amp; <td class=x>c</td>\n\n```\n<!-- d -->\n```"
    source = f"{kept}\n\n<!--\n# Draft\n-->\n\n[//]: # (secret)\n\n<div hidden>\n\nno\n\n</div>"
    assert passages(tmp_path / "a.md", source) == [("", " ".join(kept.split()))]


@pytest.mark.parametrize(("name", "form"), [("a.html", "<s>{}</s>"), ("a.md", "~~{}~~")])
def test_struck_text_is_marked_in_every_passage_that_it_reaches(tmp_path, name, form):
    found = passages(tmp_path / name, form.format("Guests may enter. " * 199 + "All."))
    assert len(found) == 4
    assert all(text[:2] == text[-2:] == "~~" and len(text) <= 1200 for _, text in found)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("<p>Staff must not:<ul><li>Lie.<li>Share keys.</ul>", "Staff must not: … - Share keys."),
        ("<p>Staff must not<ul><li>Lie.<li>Share keys.</ul>", "Staff must not … - Share keys."),
        ("<p>Staff must not<br>\nShare keys.", "Staff must not Share keys."),
    ],
)
async def test_a_quotation_comes_with_the_words_that_lead_to_it(library, page, words):
    library.index({"a.html": page})
    _, read = await record(library.reader, file="a.html")
    assert cited("Share keys", [read]).words == words


def test_a_page_has_its_style_sheet_by_whichever_path_it_is_reached(tmp_path):
    (tmp_path / "a.css").write_text("i { display: none }")
    (tmp_path / "a.html").write_text("<link rel=stylesheet href=a.css><p>Shown <i>hidden</i>")
    (tmp_path / "link").symlink_to(tmp_path)
    assert read_passages(tmp_path / "link/a.html", ".html") == [("", "Shown")]
