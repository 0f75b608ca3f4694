"""`askq submit`."""

from pathlib import Path

from ..api.tables import questions_in
from ..store.submitting import Submission
from . import given
from .options import Columns, Limits, Place, Recipe
from .session import session
from .summary import unserved
from .terminal import show, tell


async def submit(
    file: str,
    columns: Columns,
    recipe: Recipe,
    limits: Limits,
    place: Place,
    keep_days: float | None,
) -> None:
    settings = given.settings(limits, recipe)
    sheet = given.sheet(file, columns)
    submission = Submission(
        agent=recipe.agent,
        settings=settings,
        name=Path(file).name,
        layout=sheet.layout.dumps(),
        graded=bool(columns.expected),
        keep_days=keep_days,
    )
    async with session(place, starts_work=True) as here:
        batch = await here.store.submit(questions_in(sheet), submission)
        show(batch.id)
        if warning := await unserved(here, batch):
            tell(f"Warning: {warning}")
