"""Writing OUT, whole or not at all."""

from pathlib import Path

from ..actions.export import export
from ..local.session import Session
from ..sheets import format_of, replacing
from .exit_codes import Refusal


async def write_answers(here: Session, batch_id: str, out: Path) -> None:
    try:
        with replacing(out) as file:
            async for _ in export(here.store, batch_id, file, format_of(out.name)):
                pass
    except (OSError, ValueError) as error:
        rescue = here.command(f"results {batch_id} -o FILE")
        raise Refusal(f"{out} was not written: {error}\nThe answers are safe: {rescue}") from None
