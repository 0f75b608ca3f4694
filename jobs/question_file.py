"""A file of questions with its options: read, checked, and ready to be shown or submitted."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, zip_longest
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple, Protocol

from pydantic_core import to_json

from ..core.answer_type import Choices
from ..core.cascade import check_settings, check_type
from ..core.cell_rules import CellRule
from ..core.columns import Column
from ..core.errors import Refusal
from ..core.field_list import slip_in
from ..core.job import Job
from ..core.settings import Settings
from ..core.words import LOCAL, mention, only, the, worded
from ..sheets import Layout, Place, Sheet, read_sheet
from ..sheets.columns import Needs
from ..store.questions import Question
from ..store.submitting import Submission
from .attachments import Attachments, Reader, RowFiles, list_folder, read_document
from .export import HOMES, OWN_COLUMNS, PLACES, REPORT_INSIDE, WITHOUT_REPORT, WORKBOOK
from .grid import Grid
from .links import Links
from .preview import Preview, Shown
from .row_conditions import RowCondition, picking

QUESTIONS_SHOWN = 3


class QuestionList(NamedTuple):
    job: Job
    texts: Sequence[str]
    expected: Sequence[str | None]

    @property
    def submission(self) -> Submission:
        return replace(submission_of(self.job), name=self.texts[0], graded=bool(self.expected))

    @property
    def job_name(self) -> str:
        """Empty if it has no name, since two lists that share a question may have nothing else."""
        return _job_name(self.job.name, [], self.job) if self.job.name else ""

    def questions(self) -> Iterator[Question]:
        return (
            Question(text, "", wanted) for text, wanted in zip_longest(self.texts, self.expected)
        )


class QuestionFile(NamedTuple):
    job: Job
    sheet: Sheet
    submission: Submission
    """With all that the file and its options imply."""
    attachments: Attachments | None = None
    where: RowCondition | None = None
    grid: Grid | None = None

    @property
    def job_name(self) -> str:
        """What tells its job from others, where there is no answer file."""
        return _job_name(self.submission.name, [*filter(None, self.sheet.layout.columns)], self.job)

    def questions(self) -> Iterator[Question]:
        """With columns, each row's cells."""
        for index, (question, place) in enumerate(self._rows()):
            yield from self.grid.cells(index, question, place) if self.grid else [question]

    def _rows(self) -> Iterator[tuple[Question, Place]]:
        rows = zip(self.sheet.rows(), self.sheet.places(), strict=True)
        for index, (row, place) in enumerate(rows):
            if self.where and not self.where.may_hold(index):
                yield Question(row.question, row.cells, is_skipped=True), place
                continue
            files = (self.attachments.of(row) if self.attachments else RowFiles())._asdict()
            choices, earlier = _choices_at(place), self.sheet.layout.earlier(row)
            yield (
                Question(row.question, row.cells, row.expected, (), choices, earlier, **files),
                place,
            )

    @property
    def remarks(self) -> list[str]:
        """What reading it has found, with each warning standing apart."""
        warnings = [f"\nWarning: {each}\n" for each in self.sheet.warnings]
        return [*map(worded, self.sheet.notes + warnings)]

    def preview(self) -> Preview:
        sheet, typed = self.sheet, self.submission.settings.answer_type()
        shown, unseen = list[Shown](), {found.sheet for found in sheet.found if found.count}
        for question, at in self._rows():
            if question.is_skipped or not question.text:
                continue
            if self.grid:
                for column, text in self.grid.asked(question, at):
                    more = {"column": column.name, "when": column.when}
                    shown.append(_shown(text, at, column.names).model_copy(update=more))
                break
            if len(shown) < QUESTIONS_SHOWN or at.sheet in unseen:
                shown.append(_shown(question.text, at, at.targets))
                unseen.discard(at.sheet)
            if len(shown) >= QUESTIONS_SHOWN and not unseen:
                break
        return Preview(
            name=self.submission.name,
            count=sheet.count,
            found=sheet.found,
            left_out=sheet.left_out,
            notes=[*map(worded, sheet.notes)],
            warnings=[*map(worded, sheet.warnings)],
            fields=typed.fields if typed else [],
            questions=shown,
            left=sum(not is_free for is_free in free_runs(self)),
        )


class Questions(Protocol):
    """A list, a file, or a file that another process has read."""

    @property
    def job(self) -> Job: ...
    @property
    def submission(self) -> Submission: ...
    @property
    def job_name(self) -> str: ...
    def questions(self) -> Iterator[Question]: ...


def free_runs(asked: Questions) -> Iterator[bool]:
    """For each run, whether it needs no call: it is skipped, empty, unreadable or deduped."""
    settings, seen = asked.submission.settings, set[tuple[int, bytes]]()
    for place, each in zip(cycle(range(len(asked.job.columns) or 1)), asked.questions()):
        is_free = each.is_skipped or not (each.parts or each.text.strip())
        is_free |= any(reading.problem for reading in each.readings)
        if settings.dedupe and not (is_free or each.parts):
            is_free = (key := (place, each.digest)) in seen
            seen.add(key)
        yield from [is_free] * settings.repeat


def former_job_name(asked: Questions) -> str:
    """An earlier askq counted columns with no header, so filling one more made another job."""
    layout = asked.submission.layout
    columns = Layout.loads(layout).columns if layout else ()
    return "" if all(columns) else _job_name(asked.submission.name, columns, asked.job)


def _job_name(name: str, columns: Sequence[str], job: Job) -> str:
    return f"job {[name, [*columns], job.metadata or None]}"


def _shown(question: str, at: Place, names: Collection[str]) -> Shown:
    rules = CellRule.each(_choices_at(at)).items()
    takes = {name: rule.words for name, rule in rules if rule.words and name in names}
    targets = {name: choices for name, choices in at.targets.items() if name in names}
    return Shown(sheet=at.sheet, row=at.row, question=question, targets=targets, takes=takes)


def _choices_at(place: Place) -> Choices:
    """What the model must know. A plain dropdown is its choices alone."""
    found: dict[str, Any] = {}
    for name in place.targets:
        choices, rule = place.takes(name)
        if rule.kind != "list" or rule.parent:
            own = rule._asdict() | {"choices": choices}
            found[name] = {key: value for key, value in own.items() if value and key != "held"}
        elif choices:
            found[name] = [*choices]
    return found


def submission_of(job: Job) -> Submission:
    if slip := slip_in(job.settings.fields or ""):
        raise Refusal(f"In {the.fields}, {slip}")
    if not _is_filled(job):  # Or else its cells have a say in the types.
        _check_cheap(job, job.settings, job.columns)
    return Submission(
        agent=job.agent,
        settings=job.settings,
        label=job.name,
        metadata=job.metadata,
        keep_days=job.keep_days,
        sample=job.sample,
        idempotency_key=job.idempotency_key,
    )


def _is_filled(job: Job) -> bool:
    return bool(job.file.into or any(column.into for column in job.columns))


def _check_cheap(
    job: Job, whole: Settings, columns: Sequence[Column], by_cell: Collection[str] = ()
) -> None:
    def check(settings: Settings) -> None:
        check_settings(settings)
        if settings.cheap and (typed := settings.answer_type()):
            check_type(typed.schema, settings.confidence, by_cell)

    check(whole)
    for column in columns:
        with job.written.blaming("columns", column.name, "cheap"):
            check(column.settings)


def read_questions(
    file: BinaryIO, name: str, job: Job, reader: Reader = read_document
) -> QuestionFile:
    """`file` must be seekable. Raises Refusal."""
    options, attach, submission = job.file, job.attach, submission_of(job)
    links = Links(job.columns, job.written)
    if not _is_filled(job) and (options.overwrite or options.no_report):
        raise Refusal(
            f"{the.overwrite if options.overwrite else the.no_report} is for filling in a workbook."
            f" Say with {the.into} which columns to fill, or leave it out."
        )
    sheet = read_sheet(
        file,
        name,
        column=options.column,
        template=options.template,
        expected=None if job.columns else options.expected,
        encoding=options.encoding,
        sheets=options.sheet or (),
        rows=options.rows,
        into=options.into,
        overwrite=options.overwrite,
        attach=attach,
        header_row=options.header_row,
        needs=links.needs(options.where) if job.columns else Needs(options.where),
    )
    files: dict[str, bytes] = {}
    if sheet.layout.format == "xlsx" or options.rows:
        files[PLACES] = to_json([place[:2] for place in sheet.places()])
    if sheet.layout.targets or sheet.layout.format == "parquet":
        file.seek(0)
        files |= {WORKBOOK: file.read(), WITHOUT_REPORT: b"yes" * options.no_report}
        files[REPORT_INSIDE] = b"yes" * (options.report == "inside")
        files[HOMES] = to_json(sheet.homes)
    if options.report == "inside" and not options.no_report and sheet.is_locked:
        sheet.warnings.append(
            f"{name}: Its structure is locked, so nobody can delete the report from the filled"
            f" copy. Before you send that on, leave out {mention('report', 'inside')}."
        )
    submission = replace(
        submission,
        name=submission.name or PurePath(name).name,
        layout=sheet.layout.dumps(),
        graded=bool(options.expected) or any(column.expected for column in job.columns),
        expected_column=sheet.expected,
        file_name="" if name == "-" else PurePath(name).name,
        file_notes=sheet.notes,
        file_warnings=sheet.warnings,
        files=files,
    )
    where, grid, kinds = picking(options.where, sheet, name), None, _validations(sheet)
    if job.columns:
        links = Links(_with_types(kinds, job.columns), job.written)
        grid, submission = Grid(links, sheet), replace(submission, columns=links.columns)
        sheet.notes += (f"{name}: {note}" for note in grid.notes)
        sheet.warnings += grid.warnings
    else:
        submission = replace(submission, settings=_with_fields(sheet, kinds, submission))
    if _is_filled(job):
        by_cell = {target for target, kind in kinds if kind in ("list", "whole")}
        _check_cheap(job, submission.settings, submission.columns, by_cell)
    if not attach:
        return QuestionFile(job, sheet, submission, None, where, grid)
    found = Attachments(job.attach_root or Path(), sheet, reader)
    sheet.notes += (f"{name}: {note}" for note in found.notes(job.settings.token_budget))
    sheet.warnings += found.warnings()
    return QuestionFile(
        job, sheet, replace(submission, attachments=found.contents), found, where, grid
    )


def read_path(path: str, job: Job, reader: Reader = read_document) -> QuestionFile:
    """A file, "-" for standard input, or a folder, whose files are the rows' attachments."""
    with TemporaryFile() as copy:  # The input may be a pipe.
        try:
            if path != "-" and Path(path).is_dir():
                return _read_folder(Path(path), copy, job, reader)
            with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
                shutil.copyfileobj(file, copy)
        except OSError as error:
            raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
        copy.seek(0)
        root = job.attach_root or Path(path).parent
        return read_questions(copy, path, job.model_copy(update={"attach_root": root}), reader)


def _read_folder(folder: Path, listing: BinaryIO, job: Job, reader: Reader) -> QuestionFile:
    name = only(LOCAL, str(folder), folder.name)  # The service's own folders are nobody's business.
    if not (job.file.template or job.columns):
        raise Refusal(
            f"{name} is a folder. Say with {the.template} what to ask of each file in it,"
            ' as in "What is the total of this invoice?".'
        )
    if not list_folder(folder, listing):
        raise Refusal(f"{name} holds no file to ask about.")
    attaching = job.model_copy(update={"attach": ["file"], "attach_root": folder})
    return read_questions(listing, f"{folder.resolve().name}.csv", attaching, reader)


def _validations(sheet: Sheet) -> set[tuple[str, str]]:
    """Each target that has any, with each kind that it has."""
    return {
        (name, rule.kind)
        for place in (sheet.places() if sheet.layout.targets else ())
        for name, rule in CellRule.each(_choices_at(place)).items()
    }


def _with_types(kinds: set[tuple[str, str]], columns: Sequence[Column]) -> list[Column]:
    """Only a typed answer is held to its cell's dropdown or validation."""
    typed = [each.model_copy() for each in columns]
    for name, kind in kinds:
        if kind not in ("length", "any") and not any(name in each.names for each in columns):
            raise Refusal(f'{the.into} puts "{name}" where it would not fit the validation.')
    for each in typed:
        if each.name in dict(kinds) and not each.settings.answer_type():
            each.settings = each.settings.overlaid(Settings(fields=each.name))
    return typed


def _with_fields(sheet: Sheet, kinds: set[tuple[str, str]], submission: Submission) -> Settings:
    """Unless an answer's type is given, the targets that are not askq's own are its fields."""
    settings, targets = submission.settings, sheet.layout.targets
    typed = settings.answer_type()
    # Cars have models too. It is askq's own only beside an answer that several models may give.
    usual = {"answer"} if "answer" in targets and settings.seats[1:] else {"answer", "model"}
    fields = typed.fields if typed else [n for n in targets if n in usual or n not in OWN_COLUMNS]
    for name in targets:
        if name not in fields:
            is_bound = any(at == name and kind not in ("length", "any") for at, kind in kinds)
            _check_own_column(name, fields, is_bound, submission)
    if typed or (fields in ([], ["answer"]) and not any(name in fields for name, _ in kinds)):
        return settings
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in fields},
        "required": fields,
        "additionalProperties": False,
    }
    return settings.overlaid(Settings.model_validate({"schema": schema}))


def _check_own_column(name: str, fields: list[str], is_bound: bool, submission: Submission) -> None:
    if name not in OWN_COLUMNS or (name == "answer" and is_bound):
        raise Refusal(
            f'{the.into} names "{name}", which is no field of the answer.'
            f" Its fields are: {', '.join(fields)}."
        )
    if is_bound:
        raise Refusal(
            f'{the.into} names "{name}", which is one of askq\'s own columns, and would not fit'
            " the dropdown or validation there. To have the model choose, give it another name."
        )
    cites = submission.settings.given().get("cite")
    needs = {"citations": (the.cite, cites), "correct": (the.expected, submission.graded)}
    option, is_given = needs.get(name, ("", True))
    if not is_given:
        raise Refusal(f'{the.into} names "{name}", which would stay empty without {option}.')
