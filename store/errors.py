"""What the store refuses."""

from ..core.errors import Problem

UNREADABLE = "The run's log holds a step that this askq cannot read. Upgrade askq, and retry."


class StoreError(Problem):
    code = "unavailable"


class NotFound(StoreError):
    code = "not_found"

    def __init__(self, id: str) -> None:
        super().__init__(f"There is no run or batch {id[:100]!r}. It may have been deleted.")


class Conflict(StoreError):
    """It cannot be done as things stand."""

    code = "conflict"


class Unavailable(StoreError):
    """Redis cannot be reached."""


class Unwritable(Unavailable):
    """Redis cannot write to its disk. It can still be read."""


class Full(StoreError):
    """Redis has no room for a submission."""

    code = "full"
