"""`askq submit`."""

from ...actions.submit import submit_sheet
from .. import option_values
from ..options import Columns, Limits, Place, Recipe
from ..session import session
from ..summary import duplicates, unserved
from ..terminal import show, tell


async def submit(
    file: str,
    columns: Columns,
    recipe: Recipe,
    limits: Limits,
    place: Place,
    keep_days: float | None,
) -> None:
    submission = option_values.submission(recipe, limits, keep_days, file, columns)
    sheet = option_values.sheet(file, columns)
    async with session(place, starts_work=True) as here:
        batch = await submit_sheet(here.store, sheet, submission)
        show(batch.id)
        if batch.duplicates:
            tell(duplicates(batch).strip())
        if warning := await unserved(here, batch):
            tell(f"Warning: {warning}")
