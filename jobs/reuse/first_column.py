"""A batch that asked one question a row lends its answers to the job that adds columns to it."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import NamedTuple

from ...core.settings import Settings
from ...store.store import Store
from ...store.submitting import Submission
from .recipe import Recipe


class Alone(NamedTuple):
    """A column that needs no other, as a batch without columns would have asked it."""

    recipe: Recipe
    in_the_grid: str
    """The digest of the column's own recipe."""


def lending_name(recipe: Recipe, submission: Submission) -> str:
    """Unlike a job's name, it leaves out the file's columns, which depend on what is asked."""
    return f"{recipe.digest} lends {[submission.name, submission.metadata or None]}"


async def each_alone(store: Store, submission: Submission, grid: Recipe) -> AsyncIterator[Alone]:
    for place, column in enumerate(submission.columns):
        for settings in () if column.needs else _spellings(column.settings):
            plain = replace(submission, settings=settings, columns=())
            recipe = grid.alone[place] if grid.alone else await Recipe.of_fleet(store, plain)
            yield Alone(recipe.with_documents(plain), grid.of_columns[place])


def _spellings(settings: Settings) -> list[Settings]:
    """The targets of `into` give a plain batch its type as a schema, and not as fields."""
    if not (typed := settings.fields and settings.answer_type()):
        return [settings]
    as_schema = settings.given() | {"fields": None, "schema": typed.schema}
    return [settings, Settings.model_validate(as_schema)]
