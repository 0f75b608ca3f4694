"""Reading question files and writing answer files. The manual is docs/files.md."""

from .layout import Format, Layout, Row, format_of
from .limits import MAX_QUESTION_BYTES, MAX_ROWS, SheetError
from .output import check_output, replacing
from .sheet import Sheet, read_sheet
from .writer import Writer

__all__ = [
    "MAX_QUESTION_BYTES",
    "MAX_ROWS",
    "Format",
    "Layout",
    "Row",
    "Sheet",
    "SheetError",
    "Writer",
    "check_output",
    "format_of",
    "read_sheet",
    "replacing",
]
