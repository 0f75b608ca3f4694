"""The page does not take a grid's cells for rows."""

from playwright.sync_api import expect

from askq.api import Client

from .hands import expect_status, press


def test_a_grids_sample_is_shown_in_rows_and_the_rest_is_run(page, service, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("x\n" + "".join(f"{n}\n" for n in range(20)))
    with Client(service.url, service.token) as client:
        batch = client.submit_file(rows, ask={"a": "{x}", "b": "{a}"}, where="x < 10", sample=3)
    page.evaluate(f"location.hash = '#/batches/{batch.id}'")
    expect_status(page, "Sample done")
    expect(page.get_by_text("From the 3 rows below")).to_be_visible()
    expect(page.get_by_text("Cost and time for all 10")).to_be_visible()
    expect(page.get_by_text("of a sample of 6, from 20 cells")).to_be_visible()
    expect(page.get_by_text("did not succeed")).to_have_count(0)
    press(page, "Run the rest")
    expect_status(page, "Finished")
