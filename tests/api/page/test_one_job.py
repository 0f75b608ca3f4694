"""The command, `run(df)`, HTTP and the page share one plan, one submit and one export."""

import csv
import subprocess
import sys

from playwright.sync_api import expect

from askq.api import Client
from tests.model_server import standard_question
from tests.stack import Askq

from .hands import box, choose, expect_status, press

ROWS, TEMPLATE, SYSTEM = 3, "{text}", "Be exact."
OF_ONE_RUN = ("seconds", "run_id", "tokens", "cost_usd")
"""The last two count the ids that the model gives to its calls."""
FRAME = f"""
import sys, pandas
from askq.local import run
frame = pandas.read_csv(sys.argv[1], dtype=str)
run(frame, out=sys.argv[2], template={TEMPLATE!r}, system={SYSTEM!r}, fresh=sys.argv[3] == "True")
"""


def test_a_job_gives_the_same_file_through_every_surface_and_is_paid_for_once(
    page, service, model, tmp_path
):
    source = tmp_path / "sums.csv"
    with source.open("w", newline="") as file:
        lines = [[f"n{i}", standard_question(i)] for i in range(ROWS)]
        csv.writer(file).writerows([["ref", "text"], *lines])
    askq = Askq(tmp_path, warm=True, ASKQ_REDIS=service.redis.url)

    def by_command(out, fresh):
        options = ["--template", TEMPLATE, "--system", SYSTEM, *["--fresh"] * fresh]
        askq("run", source, "-o", out, *options)

    def by_frame(out, fresh):
        words = [sys.executable, "-c", FRAME, source, out, str(fresh)]
        subprocess.run(words, cwd=tmp_path, env=askq.env, check=True, timeout=120)

    def by_http(out, fresh):
        with Client(service.url, service.token) as client:
            batch = client.submit_file(source, template=TEMPLATE, system=SYSTEM, fresh=fresh)
            client.export(client.wait(batch), out)

    def by_page(out, fresh):
        choose(page, source.name, source.read_bytes())
        box(page, "Template").fill(TEMPLATE)
        page.get_by_text("More settings").click()
        box(page, "System prompt").fill(SYSTEM)
        preview = page.get_by_role("region", name="Preview")
        expect(preview).to_contain_text(f"{ROWS} answers will be kept, and 0 asked for")
        if fresh:
            box(page, "Ask all again").check()
            expect(preview).to_contain_text(f"{ROWS} questions will be asked")
        press(page, f"Run all {ROWS}")
        expect_status(page, "Finished")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download", exact=True).click()
        download.value.save_as(out)

    files = []
    for fresh in (True, False):
        for send in (by_command, by_frame, by_http, by_page):
            calls, out = model.stats().calls, tmp_path / f"{send.__name__}.csv"
            send(out, fresh)
            assert model.stats().calls - calls == 3 * ROWS * fresh, send.__name__
            files.append([row | dict.fromkeys(OF_ONE_RUN) for row in askq.rows(out.name)])
            assert [*files[-1][0]] == [*files[0][0]], "the columns, in their order"
    assert [row["status"] for row in files[0]] == ["succeeded"] * ROWS
    assert files == [files[0]] * 8
