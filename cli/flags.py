"""Lets typer commands share groups of options, and gives each option its ASKQ_ variable."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

import typer
from typer.models import OptionInfo


def flag(help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    option: Any = typer.Option  # pyright: ignore[reportUnknownMemberType]
    return option(*names, help=help, metavar=metavar, show_default=False, show_envvar=False, **more)


def argument(help: str, metavar: str) -> Any:
    make: Any = typer.Argument  # pyright: ignore[reportUnknownMemberType]
    return make(help=help, metavar=metavar, show_default=False)


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Each parameter that is a dataclass becomes one option for each of its fields."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(group := parameter.annotation):
            groups[name] = group
            members = inspect.signature(groups[name]).parameters.values()
            flat += [_as_option(member, group.__doc__) for member in members]
        else:
            flat.append(_as_option(parameter, None))

    @functools.wraps(command)
    def gather(**given: Any) -> Any:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        return command(**given)

    flat.sort(key=lambda each: each.annotation.__metadata__[0].rich_help_panel == "Store")
    gather.__annotations__ = {each.name: each.annotation for each in flat}
    vars(gather)["__signature__"] = inspect.Signature(flat)
    return gather


def _as_option(parameter: inspect.Parameter, panel: str | None) -> inspect.Parameter:
    kind, info = get_args(parameter.annotation)
    if isinstance(info, OptionInfo):
        info.envvar, info.rich_help_panel = f"ASKQ_{parameter.name.upper()}", panel
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=Annotated[kind, info])
