"""A program that was written against the release keeps working."""

import pytest

from tests.upgrades.surface import SNAPSHOT, broken, loads, rewrite, survey

PROMISED = """\
f()
    a = position 1, required
    b = position 2
g()
"""


def test_nothing_public_is_gone_or_has_become_required(fleet):
    faults = [*broken(loads(SNAPSHOT.read_text()), survey(fleet))]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("g()\n", "", r"g\(\) is gone"),
        ("    b = position 2\n", "", "b is gone"),
        ("position 2", "position 3", r"b was \[position 2\], and is \[position 3\]"),
        ("position 2", "position 2, required", "b has become required"),
        ("g()\n", "g()\n    c = required\n", "c has become required"),
    ],
)
def test_the_snapshot_is_not_rewritten_with_a_break(tmp_path, old, new, fault):
    (snapshot := tmp_path / "surface.txt").write_text(PROMISED)
    with pytest.raises(SystemExit, match=fault):
        rewrite(snapshot, loads(PROMISED.replace(old, new)))
    assert snapshot.read_text() == PROMISED


def test_the_snapshot_grows(tmp_path):
    (snapshot := tmp_path / "surface.txt").write_text(PROMISED)
    grown = PROMISED.replace(", required", "") + "    c\nh()\n    d = required\n"
    rewrite(snapshot, loads(grown))
    assert snapshot.read_text() == grown
