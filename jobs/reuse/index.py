"""Where a job's answers are: for each question that it has had with one Recipe, the last batch."""

from io import BytesIO
from typing import NamedTuple, Self

from pydantic_core import from_json, to_json

from ...store.questions import Question
from ...store.store import Store

_FILE = "left behind"


def key_of(question: Question) -> str:
    """It only says where to look, so it may be short, and need not wait for a cell's inputs."""
    known = question._replace(text="".join(question.parts)) if question.parts else question
    return known.digest[:6].hex()


class Index(NamedTuple):
    """The job's last batch keeps it, without its own rows. So it is deleted with the job."""

    last_id: str
    holders: dict[str, str]

    @classmethod
    async def of(cls, store: Store, last_id: str) -> Self:
        holders: dict[str, str] = from_json(await store.files.get(last_id, _FILE) or b"{}")
        async for page in store.runs.all(last_id):
            for run, question in page:
                key = key_of(question)
                is_answered = run.status == "succeeded" and not run.reason
                if run.iterations or is_answered or key not in holders:
                    holders[key] = last_id
        return cls(last_id, holders)

    def batches_with(self, keys: set[str]) -> list[str]:
        """The one that knows best first."""
        ids = {id for key, id in self.holders.items() if key in keys}
        return sorted(ids, key=lambda id: (id == self.last_id, id), reverse=True)

    async def hand_on(self, store: Store, id: str, keys: set[str]) -> None:
        """To the job's next batch, which has these questions."""
        rest = {key: holder for key, holder in self.holders.items() if key not in keys}
        await store.files.put(self.last_id, _FILE, BytesIO())
        await store.files.put(id, _FILE, BytesIO(to_json(rest)))
