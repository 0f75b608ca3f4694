"""The page in Chromium, on a batch of 100,000 rows, which takes some minutes to answer, and on a
grid of as many rows and five columns, which takes half an hour."""

import shutil
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import Page, Playwright, sync_playwright

from askq.core.timing import TIMING
from tests.api.serving import Service
from tests.fleet_driver import Crew
from tests.model_server import ModelServer, error
from tests.stack import until

from .report import Row, in_turn, report, spread
from .service import new_service

ASKS = ["a=Sort {id}: {body}", "b=Sum up {id}: {body}", "c=Reply: {b}", "d={a} {c}", "e={d}"]
POLL_MS = 25
"""By default the browser would be made to draw 60 frames a second."""
PROSE = "The customer writes that the März invoice came twice, and asks which of the two to pay. "


def rows(scale: float, rounds: int) -> Iterator[Row]:
    """Each filter's and the search's only hit is at the very end, which is the worst case."""
    count = round(100_000 * scale)
    with new_service() as (service, model, crew), sync_playwright() as playwright:
        address = f"{service.url}/#/batches/{_answered(service, model, count)}"
        page = _signed_in(playwright, service)
        search = page.get_by_label("Search questions and answers")

        def press(name: str) -> Callable[[], None]:
            return page.get_by_role("button", name=name).click

        acts = {
            "opening it afresh": (page.reload, 1),
            "the filter Wrong": (press("Wrong"), count - 2),
            "the filter Did not succeed": (press("Did not succeed"), count - 1),
            "the filter Needs review": (press("Needs review"), count),
            "a search with its first hit a twentieth of the way in": (
                partial(search.fill, f"T{count // 20:06}"),
                count // 20,
            ),
            "a search with a hit in the last row": (partial(search.fill, f"T{count:06}"), count),
        }
        with _lease_margins(crew) as margins_s:
            found = in_turn(
                rounds, {n: partial(_seconds, page, address, *a) for n, a in acts.items()}
            )
    for name, seconds in found.items():
        yield Row(f"{name}, s", spread(seconds), "at most 2" if "search" in name else "at most 1")
    yield Row(
        f"least left of a {TIMING.lease_s} s lease, s", f"{min(margins_s):.2f}", "4.5 when idle"
    )


def grid(scale: float, rounds: int) -> Iterator[Row]:
    """At its sample, and then paused after 5,000 cells."""
    count, width = round(100_000 * scale), len(ASKS)
    with new_service() as (service, model, _), sync_playwright() as playwright:
        id = _grid(service, count, sample=20)
        path, page = f"/api/batches/{id}", _signed_in(playwright, service)
        sampled = service.get(f"{path}/rows", show="sample")["items"]
        opening = partial(_opening, page, f"{service.url}/#/batches/{id}", rounds)

        yield opening("at its sample", "", sampled[0]["file_row"])
        model.script(
            f"Sort T000001: {PROSE * 2}".strip(), error(400, "The maximum context length is 8192.")
        )
        service.post(f"{path}/resume")
        until(lambda: service.get(path)["counts"]["succeeded"] > min(count, 5000), timeout_s=600)
        service.post(f"{path}/pause")
        until(lambda: not service.get(path)["counts"]["running"], timeout_s=600)
        yield opening("at its first rows", "", 1)
        yield opening("there on a first visit", "", 1, is_cached=False)
        id, last = sampled[-width]["id"], sampled[-width]["file_row"]
        service.call("PUT", f"/api/runs/{id}/answer", 200, json={"answer": "Mine"})
        for show in ("outdated", "needs_review"):
            yield opening(f"at {show}, with one hit near the end", f"show={show}", last)


def answered_grid(scale: float, rounds: int) -> Iterator[Row]:
    count = round(100_000 * scale)
    with new_service() as (service, _, _), sync_playwright() as playwright:
        id, page = _grid(service, count), _signed_in(playwright, service)
        opening = partial(_opening, page, f"{service.url}/#/batches/{id}", rounds)
        yield opening("at its first rows", "", 1)
        yield opening("there on a first visit", "", 1, is_cached=False)
        yield opening("at its last row", f"at={count}", count)
        found = opening("at a search with a hit in its last row", f"search=T{count:06}", count)
        yield found._replace(target="")


def _grid(service: Service, count: int, **more: int) -> str:
    lines = ["id,body", *(f'T{n:06},"{PROSE * 2}"' for n in range(1, count + 1))]
    form = {"files": {"file": ("tickets.csv", "\n".join(lines))}, "data": {"ask": ASKS, **more}}
    return _ended(service, service.call("POST", "/api/batches", 202, timeout=600, **form)["id"])


def _signed_in(playwright: Playwright, service: Service) -> Page:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.goto(service.link)
    page.get_by_role("link", name="tickets.csv").wait_for()
    return page


def _opening(
    page: Page, address: str, rounds: int, name: str, query: str, row: int, is_cached: bool = True
) -> Row:
    seconds = [_opening_s(page, f"{address}?{query}", row, is_cached) for _ in range(rounds)]
    return Row(f"opening a grid {name}, s", spread(seconds), "at most 1")


def _opening_s(page: Page, address: str, row: int, is_cached: bool) -> float:
    """From a reload, with or without the page's files at hand, until that row is the first."""
    first = "n => document.querySelector('.cells tbody th')?.textContent === n.toLocaleString('en')"
    page.goto(address)
    page.wait_for_function(first, arg=row, polling=POLL_MS)
    if not is_cached:
        page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    started = time.perf_counter()
    page.reload()
    page.wait_for_function(first, arg=row, polling=POLL_MS)
    return time.perf_counter() - started


def _answered(service: Service, model: ModelServer, count: int) -> str:
    lines = [f'T{n:06},"{PROSE * 2}Is {n} due?",{n}' for n in range(1, count - 2)]
    lines += ["x,Wrong?,1", "y,Fails?,", f'T{count:06},"Call nothing {{}}",']
    model.script("Fails?", error(400, "The maximum context length is 8192."))
    form = {"files": {"file": ("tickets.csv", "\n".join(["id,question,due", *lines]))}}
    id = service.call("POST", "/api/batches", 202, data={"expected": "due"}, **form)["id"]
    return _ended(service, id)


def _ended(service: Service, id: str) -> str:
    while service.get(f"/api/batches/{id}", wait=30)["status"] == "running":
        pass
    return id


def _seconds(page: Page, address: str, act: Callable[[], object], row: int) -> float:
    """Until that row is the first to be shown."""
    first = "n => document.querySelector('.rows tbody')?.ariaLabel === `Row ${n}`"
    page.goto(address)
    page.reload()
    page.wait_for_function(first, arg=1, polling=POLL_MS)
    started = time.perf_counter()
    act()
    page.wait_for_function(first, arg=row, polling=POLL_MS)
    return time.perf_counter() - started


@contextmanager
def _lease_margins(crew: Crew) -> Generator[list[float]]:
    margins_s, done = list[float](), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            ends = crew.redis.client.pipeline().zrange("askq:workers", 0, -1, withscores=True)
            leases, (seconds, microseconds) = ends.time().execute()
            margins_s.extend(end_ms / 1000 - seconds - microseconds / 1e6 for _, end_ms in leases)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield margins_s
    finally:
        done.set()
        watcher.join()


if __name__ == "__main__":
    report(__doc__, [rows, grid, answered_grid])
