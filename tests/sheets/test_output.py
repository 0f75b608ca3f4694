import errno
import os

import pytest

from askq.sheets import SheetError, check_output, format_of, replacing


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


def test_the_format_is_the_extension_in_any_case():
    assert format_of("a.b/Answers.XLSX") == "xlsx"
    with pytest.raises(SheetError, match=r"\.jsonl"):
        format_of("answers.txt")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_never_the_output_by_any_link(old, link):
    link(old, old.with_name("link.csv"))
    with pytest.raises(SheetError, match="never overwritten"):
        check_output(old.with_name("link.csv"), old)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        (".", "is a folder"),
        ("missing/a.csv", "folder does not exist"),
        ("old.csv/a.csv", "Not a directory"),
        ("a" * 300 + ".csv", "too long"),
        ("a.pdf", "which format"),
    ],
    ids=lambda value: value[:20],
)
def test_an_output_that_cannot_be_written_is_refused_beforehand(old, name, problem):
    with pytest.raises(SheetError, match=problem):
        check_output(old.parent / name, None)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(SheetError, match="Permission denied"):
        check_output(old, None)


def test_checking_changes_nothing(old):
    check_output(old, None)
    check_output(old.with_name("new.csv"), old)
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_the_old_file_stands_until_the_new_one_is_whole(old):
    old.chmod(0o600)
    link = old.with_name("link.csv")
    link.symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
        file.flush()
        assert old.read_text() == "old"
    assert (old.read_text(), old.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), SheetError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(old, error, seen):
    with pytest.raises(seen), replacing(old) as file:
        file.write(b"half")
        raise error
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")
