"""Which cell of an edited grid is which of the one before."""

from askq.core.columns import Column
from askq.store.questions import Question
from askq.store.row_keys import RowKeys

COLUMNS = [
    Column(name="id", ask="{id}"),
    Column(name="reply", ask="{body}"),
    Column(name="french", ask="French: {reply}", needs=[1]),
]


def keys_of(*rows):
    """A row with no body is skipped in `reply`."""
    keys, french = RowKeys(1, COLUMNS), Question("", parts=["French: ", "reply", ""])
    for id, body in rows:
        keys.add([Question(id, id + body), Question(body, is_skipped=not body), french])
    return keys


def test_a_cell_is_known_by_what_leads_up_to_it_unless_that_is_skipped_or_not_unique():
    before = keys_of(("1", "a"), ("2", ""), ("3", "c"))
    after = keys_of(("4", ""), ("5", "a"), ("6", "c"), ("7", "c"))
    assert [after.find(before.key(number)) for number in (3, 6, 9)] == [6, None, None]
