"""A function's parameters as a pydantic model, which gives their schema and checks them."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from .context import Context


def arguments_model(fn: Callable[..., Any], described: Mapping[str, str | None]) -> type[BaseModel]:
    hints = get_type_hints(fn, include_extras=True)
    fields: dict[str, Any] = {}
    for param in _named_parameters(fn):
        if hints.get(param.name) is not Context:
            default = ... if param.default is param.empty else param.default
            about: dict[str, Any] = {"description": d} if (d := described.get(param.name)) else {}
            # The prefix frees names that pydantic keeps for itself, such as `json` and `schema`.
            info = Field(default, alias=param.name, **about)
            fields[f"p_{param.name}"] = (hints.get(param.name, Any), info)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(fn.__name__, __config__=config, **fields)


def keywords(arguments: BaseModel) -> dict[str, Any]:
    return {name.removeprefix("p_"): value for name, value in arguments}


def _named_parameters(fn: Callable[..., Any]) -> list[inspect.Parameter]:
    every = inspect.signature(fn).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if unnamed := [each for each in named if each.kind is each.POSITIONAL_ONLY]:
        raise TypeError(
            f"{fn.__name__}: a tool's parameters need names, and {unnamed[0]} has none."
        )
    if len(every) > 1 and not named and inspect.isfunction(inner := inspect.unwrap(fn)):
        # Such a tool would be offered with no parameters, and fail in every call.
        wrapped = filter(inspect.isfunction, inspect.getclosurevars(inner).nonlocals.values())
        if any(inspect.signature(each).parameters for each in wrapped):
            raise TypeError("Its decorator hides its parameters: give that functools.wraps.")
    return named


def schema_problem(schema: dict[str, Any], arguments: dict[str, Any]) -> str | None:
    """For a tool that has only a JSON Schema. One that cannot be used finds no fault."""
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    with suppress(Exception):
        dialect: Any = validator_for(schema, default=Draft202012Validator)
        for error in dialect(schema, registry=Registry[Any]()).iter_errors(arguments):
            return f"{'.'.join(map(str, error.path))}: {error.message}".removeprefix(": ")
    return None
