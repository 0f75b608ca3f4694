"""Times filling in 20,000 rows on 20 sheets: python benchmarks/workbook.py

Each row has a dropdown and a formula that depends on its answer. Loading and saving the same
workbook with openpyxl stands beside it for scale. Each is measured in a process of its own.
"""

import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from askq.sheets import Sheet, Writer, read_back, read_sheet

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
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{job.__name__:>24}: {time.process_time() - started:.1f} s of CPU, {megabytes:.0f} MB"


if __name__ == "__main__":
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = Path(folder, "form.xlsx")
        fresh.submit(make, path).result()
        for job in (read, read_and_fill, read_and_read_back, openpyxl_load_and_save):
            print(fresh.submit(measured, job, path).result())
