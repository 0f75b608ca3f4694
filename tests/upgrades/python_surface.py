"""Prints, as JSON, what Python and the command line offer: [owner, member, facts] for each thing.

It is run as a script, so that it can look at the release as well as at today's askq.
"""

import dis
import inspect
import json
import sys
from importlib import import_module
from itertools import pairwise
from typing import Unpack, get_args, get_origin

import typer
from pydantic import BaseModel

from askq.cli.main import app

MODULES = ("askq.agent", "askq.api", "askq.sheets")
ONLY_RETURNED = ("askq.sheets.Sheet",)
"""Their constructors take types that are not exported, so only askq can call them."""
PROTOCOLS = ("__call__", "__enter__", "__aenter__", "__iter__", "__aiter__", "__len__")


def of_module(module):
    for name in module.__all__:
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if inspect.isclass(value):
            bases = [b for b in value.__mro__[1:-1] if b.__name__ in module.__all__]
            bases += [b for b in (BaseModel, ValueError, Exception, tuple) if issubclass(value, b)]
            yield module.__name__, name, [f"is a {base.__name__}" for base in bases]
            yield from of_class(path, value)
        elif get_args(value):
            yield module.__name__, name, [f"takes {each}" for each in get_args(value)]
        else:
            yield from of_value(module.__name__, name, value)


def of_class(path, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("askq.")]
    names = {name for base in ours for name in [*vars(base), *_set_on_self(base)]}
    names |= {name for base in ours for name in inspect.get_annotations(base)}
    for name in sorted(names):
        if name in PROTOCOLS or not name.startswith(("_", "model_config")):
            yield from of_value(path, name, getattr(cls, name, None))
    if issubclass(cls, BaseModel):
        for name, field in cls.model_fields.items():
            yield f"{path}()", name, ["required"] * field.is_required()
    elif path not in ONLY_RETURNED and any(
        {"__init__", "__new__"} & vars(base).keys() for base in ours
    ):
        yield from of_signature(path, inspect.signature(cls).parameters.values())


def of_value(owner, name, value):
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        yield owner, name, []
        return
    is_async = inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value)
    yield owner, name, ["async" if is_async else "blocking"]
    parameters = inspect.signature(value).parameters.values()
    yield from of_signature(f"{owner}.{name}", [p for p in parameters if p.name != "self"])


def of_signature(path, parameters):
    owner = f"{path}()"
    yield owner, "", []  # So that a first parameter is seen to be new.
    for position, each in enumerate(parameters, 1):
        if get_origin(each.annotation) is Unpack:
            [keywords] = get_args(each.annotation)
            for name in keywords.__annotations__:
                yield owner, name, ["by name", *["required"] * (name in keywords.__required_keys__)]
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield owner, "*" if each.kind == each.VAR_POSITIONAL else "**", []
        else:
            facts = ["by name"] * (each.kind != each.POSITIONAL_ONLY)
            facts += [f"position {position}"] * (each.kind != each.KEYWORD_ONLY)
            yield owner, each.name, facts + ["required"] * (each.default is each.empty)


def of_command(path, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, each in enumerate(arguments, 1):
        yield path, f"argument {position}", ["required"] * each.required
    for each in (each for each in command.params if each not in arguments):
        variables = [each.envvar] if isinstance(each.envvar, str) else each.envvar or []
        facts = ["alone" if each.is_flag else "with a value", *variables]
        facts += ["repeats"] * each.multiple + ["required"] * each.required
        for spelling in [*each.opts, *each.secondary_opts]:
            yield path, spelling, facts
    for name, inner in getattr(command, "commands", {}).items():
        yield path, name, []
        yield from of_command(f"{path} {name}", inner)


def _set_on_self(cls):
    for method in filter(inspect.isfunction, vars(cls).values()):
        for subject, step in pairwise(dis.get_instructions(method)):
            if step.opname == "STORE_ATTR" and "self" in subject.argrepr:
                yield step.argval


if __name__ == "__main__":
    found = [each for name in MODULES for each in of_module(import_module(name))]
    json.dump([*found, *of_command("askq", typer.main.get_command(app))], sys.stdout)
