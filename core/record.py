"""The base of all that is stored or sent as JSON."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, SerializationInfo

from .words import worded

TO_STORE = "to store"
"""The context of a dump that keeps its messages for any surface to word later."""


class Record(BaseModel):
    # Building validators on first use keeps them out of the start-up of short commands.
    model_config = ConfigDict(defer_build=True)

    def worded(self) -> Self:
        """A copy to hand to a user's program, whose attributes they read."""
        return self.model_validate(self.model_dump())


def _dumped(message: str, dump: SerializationInfo) -> str:
    return message if dump.context == TO_STORE else worded(message)


Message = Annotated[str, PlainSerializer(_dumped)]
"""Text that may name settings. It is worded as the record is dumped."""
