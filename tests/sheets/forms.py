"""Workbooks laid out as questionnaires are, and filling them in."""

import io
import zipfile

import xlsxwriter

from askq.sheets import Layout, Writer

from .files import read

ADDED = ["status", "cost_usd", "run_id"]
BOTH = {"sheets": ["Security", "Privacy"], "column": "B", "into": "answer=C, comment=D"}


def made(draw):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        draw(book)
    return file.getvalue()


def _vendor(book):
    start = book.add_worksheet("Start here")
    start.write_formula("A1", "=B1*10", None, 10)
    start.write_formula("B1", "=COUNTA(Answers)", None, 1)
    start.write_formula("C1", '=Lists!A1&"C5"', None, "EUC5")
    start.insert_textbox("D2", "Fill in the yellow cells.")
    book.define_name("Answers", "=Security!$C$5:$C$9")
    yellow = book.add_format({"bg_color": "#FFF2CC"})
    for name in ("Security", "Privacy"):
        sheet = book.add_worksheet(name)
        sheet.write_row("A1", ["Vendor review", "Version 3"])
        sheet.write_row("A3", ["Ref", None, "Response", "Notes"])
        sheet.merge_range("A4:D4", "Operations", book.add_format())
        for row in range(5, 11):
            sheet.write_row(f"A{row}", [f"{name[0]}{row}", f"{name} {row}?"])
            sheet.write_blank(f"C{row}", None, yellow)
        sheet.data_validation("C5:C6", {"validate": "list", "source": ["Yes", "No"]})
        sheet.data_validation("C7", {"validate": "list", "source": "=Lists!$A$1:$A$3"})
        sheet.write_comment("B5", "Include phones.")
        sheet.set_row(7, options={"hidden": True})
        sheet.write_row("C9", ["Yes", "By the legal team"])
        sheet.write_row("C10", ["=1", "=2"])
    lists = book.add_worksheet("Lists")
    lists.write_column("A1", ["EU", "US"])
    lists.hide()


VENDOR = made(_vendor)


def parts(xlsx):
    with zipfile.ZipFile(io.BytesIO(xlsx)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def patched(xlsx, *pairs):
    """With each `old` replaced by its `new`, in whichever part has it."""
    contents = parts(xlsx)
    for old, new in pairs:
        assert any(old in data for data in contents.values()), old
        contents = {name: data.replace(old, new) for name, data in contents.items()}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return file.getvalue()


def strict(xlsx):
    old, new = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"
    kinds = b"spreadsheetml/2006/main", b"officeDocument/2006/relationships"
    return patched(xlsx, *((old + kind, new + kind.replace(b"2006/", b"")) for kind in kinds))


def filled(xlsx, fill, report=True, **options):
    """`fill` gives the targets' values for a row's number among those asked."""
    sheet, file = read(xlsx, "q.xlsx", **options), io.BytesIO()
    layout = Layout.loads(sheet.layout.dumps())
    assert layout == sheet.layout
    writer = Writer(file, "xlsx", layout, ADDED, original=xlsx, report=report)
    for number, row in enumerate(sheet.rows()):
        writer.write(row, ["succeeded", 0.5, f"run{number}"], fill(number))
    writer.close()
    return file.getvalue()
