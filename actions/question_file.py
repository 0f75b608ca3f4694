"""A file of questions with its options: read, checked, and ready to be shown or submitted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

from pydantic_core import to_json

from ..agent.settings import Settings
from ..sheets import Sheet, read_sheet
from ..store.questions import Question
from ..store.submitting import Submission
from .errors import Refusal
from .export import OWN_COLUMNS, PLACES, WITHOUT_REPORT, WORKBOOK
from .file_options import FileOptions
from .preview import Preview, Shown

QUESTIONS_SHOWN = 3


class QuestionFile(NamedTuple):
    sheet: Sheet
    submission: Submission
    """With all that the file and its options imply."""

    def questions(self) -> Iterator[Question]:
        for row, place in zip(self.sheet.rows(), self.sheet.places(), strict=True):
            choices = {name: [*each] for name, each in place.targets.items() if each}
            yield Question(row.question, row.cells, row.expected, choices=choices)

    def preview(self) -> Preview:
        sheet, typed = self.sheet, self.submission.settings.answer_type()
        rows = zip(sheet.rows(), sheet.places(), strict=True)
        shown = (
            Shown(sheet=at.sheet, row=at.row, question=row.question, targets=at.targets)
            for row, at in rows
            if row.question
        )
        return Preview(
            name=self.submission.name,
            count=sheet.count,
            found=sheet.found,
            left_out=sheet.left_out,
            notes=sheet.notes,
            fields=typed.fields if typed else [],
            questions=[*islice(shown, QUESTIONS_SHOWN)],
        )


def read_questions(
    file: BinaryIO, name: str, options: FileOptions, submission: Submission
) -> QuestionFile:
    """`file` must be seekable. Raises SheetError or Refusal."""
    if not options.into and (options.overwrite or options.no_report):
        raise Refusal(
            f"--{'overwrite' if options.overwrite else 'no-report'} is for filling in a workbook."
            " Say with --into which columns to fill, or leave it out."
        )
    sheet = read_sheet(
        file,
        name,
        column=options.column,
        template=options.template,
        expected=options.expected,
        encoding=options.encoding,
        sheets=options.sheet or (),
        rows=options.rows,
        into=options.into,
        overwrite=options.overwrite,
    )
    files: dict[str, bytes] = {}
    if sheet.layout.format == "xlsx" or options.rows:
        files[PLACES] = to_json([place[:2] for place in sheet.places()])
    if sheet.layout.targets:
        file.seek(0)
        files |= {WORKBOOK: file.read(), WITHOUT_REPORT: b"yes" * options.no_report}
    submission = replace(
        submission,
        name=submission.name or PurePath(name).name,
        layout=sheet.layout.dumps(),
        graded=bool(options.expected),
        files=files,
    )
    return QuestionFile(sheet, replace(submission, settings=_with_fields(sheet, submission)))


def _with_fields(sheet: Sheet, submission: Submission) -> Settings:
    """Unless an answer's type is given, the targets that are not askq's own are its fields."""
    settings, targets = submission.settings, sheet.layout.targets
    typed = settings.answer_type()
    fields = (
        typed.fields if typed else [n for n in targets if n == "answer" or n not in OWN_COLUMNS]
    )
    places = sheet.places() if targets else ()
    listed = {name for place in places for name, choices in place.targets.items() if choices}
    for name in targets:
        if name not in fields:
            _check_own_column(name, fields, name in listed, submission)
    if typed or (not listed and fields in ([], ["answer"])):
        return settings
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in fields},
        "required": fields,
        "additionalProperties": False,
    }
    return settings.overlaid(Settings.model_validate({"schema": schema}))


def _check_own_column(
    name: str, fields: list[str], has_dropdown: bool, submission: Submission
) -> None:
    if name not in OWN_COLUMNS or (name == "answer" and has_dropdown):
        raise Refusal(
            f'--into names "{name}", which is no field of the answer.'
            f" Its fields are: {', '.join(fields)}."
        )
    if has_dropdown:
        raise Refusal(
            f'--into names "{name}", which is one of askq\'s own columns, and would not fit the'
            " dropdown there. To have the model choose, give it another name."
        )
    cites = submission.settings.given().get("cite")
    needs = {"citations": ("--cite", cites), "correct": ("--expected", submission.graded)}
    option, is_given = needs.get(name, ("", True))
    if not is_given:
        raise Refusal(f'--into names "{name}", which would stay empty without {option}.')
