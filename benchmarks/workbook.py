"""Times filling in 20,000 rows on 20 sheets: python -m benchmarks.workbook

Each row has a dropdown and a formula that depends on its answer. Loading and saving the same
workbook with openpyxl stands beside it for scale. Each is measured in a process of its own.
With --command, `askq run` answers the rows on the test server, and is then timed running again.
"""

import io
import os
import re
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from subprocess import DEVNULL, Popen

from askq.sheets import Sheet, Writer, read_back, read_sheet
from tests.model_server import ModelServer, call
from tests.stack import ASKQ, Askq

SHEETS, ROWS = [f"Part {number}" for number in range(1, 21)], 1_000
ADDED = ["status", "reason", "iterations", "tokens", "cost_usd", "seconds", "run_id"]


def make(path: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        yellow = book.add_format({"bg_color": "#FFF2CC", "text_wrap": True})
        for name in SHEETS:
            sheet = book.add_worksheet(name)
            sheet.write_row("A1", ["Ref", None, "Response", "Notes", "Score"])
            for row in range(1, ROWS + 1):
                question = f"Is control {row} of {name} reviewed at least once a year?"
                sheet.write_row(row, 0, [f"{name}.{row}", question])
                sheet.write_row(row, 2, [None, None], yellow)
                sheet.write_formula(row, 4, f'=IF(C{row + 1}="Yes",1,0)')
            sheet.data_validation(1, 2, ROWS, 2, {"validate": "list", "source": "=Lists!$A$1:$A$3"})
        book.add_worksheet("Lists").write_column("A1", ["Yes", "No", "N/A"])


def read(path: Path) -> Sheet:
    with path.open("rb") as file:
        return read_sheet(file, path.name, sheets=SHEETS, column="B", into="answer=C, comment=D")


def read_and_fill(path: Path) -> None:
    sheet = read(path)
    assert sheet.count == len(SHEETS) * ROWS
    with path.with_name("filled.xlsx").open("wb") as file:
        writer = Writer(file, "xlsx", sheet.layout, ADDED, original=path.read_bytes())
        for number, row in enumerate(sheet.rows()):
            fill = {"answer": "Yes", "comment": f"Reviewed each March, as policy {number} says."}
            writer.write(row, ["succeeded", None, 2, 900, 0.0004, 1.5, str(number)], fill)
        writer.close()


def read_and_read_back(path: Path) -> None:
    sheet, file = read(path), io.BytesIO(path.with_name("filled.xlsx").read_bytes())
    rows = {str(number): row for number, row in enumerate(sheet.rows())}
    review = read_back(file, "filled.xlsx", sheet.layout, ADDED, rows, original=path.read_bytes())
    assert (len(review.rows), review.doubts) == (len(rows), [])


def openpyxl_load_and_save(path: Path) -> None:
    import openpyxl

    openpyxl.load_workbook(path).save(path.with_name("saved.xlsx"))


def measured(job: Callable[[Path], object], path: Path) -> str:
    started = time.process_time()
    job(path)
    megabytes = _megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return f"{job.__name__:>24}: {time.process_time() - started:.1f} s of CPU, {megabytes:.0f} MB"


def time_the_command(path: Path) -> None:
    """The CPU time is of the command and the processes that it waited for, as `time` counts."""
    words = [ASKQ, "run", path.name, "--column", "B", "--into", "answer=C, comment=D"]
    words += ["-o", "out.xlsx", *(word for name in SHEETS for word in ("--sheet", name))]
    with ModelServer() as model, Askq(path.parent, **model.env) as askq:
        reply = call("final_answer", {"answer": "Yes", "comment": "Reviewed each March."})
        model.script(re.compile("Is control"), reply)
        askq(*words[1:], timeout_s=3600)
        for case in ("again", "again, after an edit"):
            if "edit" in case:
                _edit_a_cell(path.with_name("out.xlsx"))
            started = time.monotonic()
            with Popen(words, cwd=path.parent, env=askq.env, stdout=DEVNULL, stderr=DEVNULL) as run:
                _, status, used = os.wait4(run.pid, 0)
            assert (status, model.stats().calls) == (0, len(SHEETS) * ROWS)
            cpu_s, wall_s = used.ru_utime + used.ru_stime, time.monotonic() - started
            seconds = f"{cpu_s:.1f} s of CPU in {wall_s:.1f} s"
            print(f"{case:>24}: {seconds}, {_megabytes(used.ru_maxrss):.0f} MB", flush=True)


def _edit_a_cell(path: Path) -> None:
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    first = "xl/worksheets/sheet1.xml"
    parts[first] = parts[first].replace(b"each March", b"each May", 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for name, content in parts.items():
            book.writestr(name, content)


def _megabytes(maxrss: int) -> float:
    return maxrss / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = Path(folder, "form.xlsx")
        fresh.submit(make, path).result()
        if "--command" in sys.argv:
            sys.exit(time_the_command(path))
        for job in (read, read_and_fill, read_and_read_back, openpyxl_load_and_save):
            print(fresh.submit(measured, job, path).result())
