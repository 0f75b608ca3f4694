import pytest

from askq.agent.documents.formats import read_passages
from tests.agent.documents.pdf import write_pdf

PLANS = [["Feature", "Basic", "Team", "Large"], ["Exports", "yes", "", ""], ["SSO", "", "", "yes"]]
READ = "| Feature | Basic | Team | Large |\n| Exports | yes |  |  |\n| SSO |  |  | yes |"


def read(tmp_path, page, **options):
    write_pdf(path := tmp_path / "a.pdf", [page], **options)
    return "\n".join(text for _, text in read_passages(path, ".pdf"))


def grid(rows, height=14):
    return [
        (40 + 130 * x, 300 + height * y, text)
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    ]


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("order", [list, sorted, reversed])
def test_a_cell_stays_under_its_header_in_whatever_order_it_is_drawn(tmp_path, order, rotation):
    assert read(tmp_path, list(order(grid(PLANS))), rotation=rotation) == READ


def test_a_cell_that_wraps_is_one_cell_and_prose_stays_prose(tmp_path):
    prose = "These are the controls that apply to every one of our plans.\nThey are audited."
    rows = [["Control", "Detail", "Met"], ["Encryption of\nall disks", "Keys change\nyearly", "no"]]
    assert read(tmp_path, [(40, 274, prose), *grid(rows)]) == (
        f"{prose}\n| Control | Detail | Met |\n"
        "| Encryption of all disks | Keys change yearly | no |"
    )


def test_cells_set_at_the_foot_of_their_row_are_whole(tmp_path):
    page = [*grid([["Control", "Detail", "Met"]]), (40, 326, "Disks")]
    page += [(170, 314, "Keys change\nyearly"), (300, 326, "no")]
    assert read(tmp_path, page).endswith("| Met |\n| Disks | Keys change yearly | no |")


def test_an_empty_row_does_not_run_into_the_next(tmp_path):
    rows = [["Feature", "Basic"], ["Audit logging", ""], ["Single sign-on", "yes"]]
    assert "| Audit logging |  |\n| Single sign-on | yes |" in read(tmp_path, grid(rows, height=12))


def test_narrow_cells_and_numbers_set_to_the_right_keep_their_columns(tmp_path):
    page = [(40, 50, "Our plan"), (150, 50, "Min"), (171, 50, "Max"), (250, 50, "Fee")]
    page += [(40, 70, "Team"), (171, 70, "9"), (300, 70, "12")]
    assert read(tmp_path, page) == "| Our plan | Min | Max | Fee |\n| Team |  | 9 | 12 |"


def test_columns_of_prose_and_numbered_clauses_are_no_tables(tmp_path):
    left, right = (
        "\n".join(f"Line {n} of the {s} column of prose" for n in range(20)) for s in "AB"
    )
    assert read(tmp_path, [(40, 50, left), (300, 50, right)]) == f"{left}\n{right}"
    assert read(tmp_path, grid([["4.1", "Keys"], ["4.2", "Logs"]])) == "4.1 Keys\n4.2 Logs"
