"""`askq submit`."""

from pathlib import Path

from ..actions.export import questions_in
from ..local.session import session
from ..store.submitting import Submission
from . import option_values
from .options import Columns, Limits, Place, Recipe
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
    settings = option_values.settings(limits, recipe)
    sheet = option_values.sheet(file, columns)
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
