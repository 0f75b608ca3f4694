"""Reading question files and writing answer files. The manual is docs/files.md."""

from ..core.errors import Refusal as SheetError
from .cells import Remark
from .found import Found, Place, RowRanges
from .layout import Format, Layout, Row, format_of
from .limits import MAX_QUESTION_BYTES, MAX_ROWS
from .output import Writer, check_name, check_output, replacing
from .review.answer_file import read_back
from .review.seen import Review, Seen
from .sheet import Sheet, read_sheet

__all__ = [
    "MAX_QUESTION_BYTES",
    "MAX_ROWS",
    "Format",
    "Found",
    "Layout",
    "Place",
    "Remark",
    "Review",
    "Row",
    "RowRanges",
    "Seen",
    "Sheet",
    "SheetError",
    "Writer",
    "check_name",
    "check_output",
    "format_of",
    "read_back",
    "read_sheet",
    "replacing",
]
