"""Named sets of documents, as every surface sees them. docs/documents.md has the rules."""

from collections.abc import Sequence
from datetime import datetime

from .record import Record
from .words import count

NONE, OF_THE_OPERATOR = "none", "operator"
"""What the setting `documents` may hold besides a set. The second is the workers' own folder."""
OF_THE_ROWS = "rows"

NO_FILE = "inode/symlink"
"""The media type of an uploaded part that names what its sender will not read, as a link."""

MOST_SETS, MOST_FILES = 100, 10_000
MOST_SET_BYTES = 100 * 10**6
"""Of text. A worker indexes it before the first row that needs it."""
USUAL_ROOM_BYTES = 200 * 10**6


def is_a_set(documents: str | None) -> bool:
    """For a value of that setting."""
    return documents not in (None, NONE, OF_THE_OPERATOR)


class SetFile(Record):
    name: str
    """Its path in the set, as it is cited."""
    passages: int = 0
    text_bytes: int = 0
    digest: str = ""
    """Of its passages."""
    unread: str = ""
    """Its pages that are only pictures, as in "pages 2-4"."""
    problem: str = ""
    """Why it was skipped, if it was."""


class DocumentSet(Record):
    id: str
    name: str
    key: str | None = None
    """Whose it is. Null for the operator's."""
    version: str = ""
    """Differs whenever what can be searched does."""
    file_count: int = 0
    """Of those that were read."""
    skipped_count: int = 0
    text_bytes: int = 0
    changed_at: datetime | None = None
    shared: list[str] = []  # noqa: RUF012
    """The other keys that may read it and use it."""
    agents: list[str] = []  # noqa: RUF012
    """For the set `operator`, the agents whose workers have it."""


class SetWithFiles(DocumentSet):
    files: list[SetFile] = []  # noqa: RUF012
    skipped: list[SetFile] = []  # noqa: RUF012
    changes: list[str] = []  # noqa: RUF012
    """In the reply to an upload, what that did to the files which the set had."""


class SetPassage(Record):
    number: int
    place: str
    text: str


class Used(Record):
    """Documents that a batch is answered from. A set stays as it was when that was submitted."""

    id: str
    """A set's, or `operator`, or `rows` for each row's own files."""
    name: str = ""
    key: str | None = None
    version: str = ""
    file_count: int = 0
    skipped_count: int = 0
    columns: list[str] = []  # noqa: RUF012
    """Those of a grid that use it, unless all do."""
    snapshot: str = ""
    """Where that version is kept."""
    folders: list[str] = []  # noqa: RUF012
    """For `operator`, where its workers had them. No key is told."""

    @property
    def label(self) -> str:
        """The same for a set that is deleted and made again."""
        return f"{self.key or ''}/{self.name}"

    def __str__(self) -> str:
        where = f", for {' and '.join(self.columns)}" * bool(self.columns)
        if self.id == OF_THE_ROWS:
            return "each row's own files"
        if self.id == OF_THE_OPERATOR:
            paths = " and ".join(f"the folder {each}" for each in self.folders)
            return (paths or "the operator's folder") + where
        skipped = f", {self.skipped_count:,} skipped" * bool(self.skipped_count)
        extent = f"{count(self.file_count, 'file')}{skipped}, version {self.version[:8]}"
        return f'"{self.name}" of {self.key or "the operator"} ({extent}){where}'


def in_words(used: Sequence[Used] | None) -> str:
    said = "not recorded" if used is None else "; ".join(map(str, used)) or "none"
    return f"Documents: {said}."
