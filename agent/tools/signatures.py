"""A function as a model sees it: its parameters as a checked schema, and its result as text."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping, MappingView
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, cast, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticInvalidForJsonSchema,
    PydanticSchemaGenerationError,
    TypeAdapter,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from .context import Context

MAX_RESULT_CHARS = 20_000


def definition_of(fn: Any) -> Any:
    """What has the name and the docstring of a partial, or of an object that can be called."""
    if fn.__class__ is partial:
        return definition_of(fn.func)
    return fn if hasattr(fn, "__name__") else fn.__class__


def arguments_model(fn: Callable[..., Any], described: Mapping[str, str | None]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for param in _named_parameters(fn):
        hint, default = _hint(fn, param), ... if param.default is param.empty else param.default
        if _is_context(hint) or not (default is ... or _can_be_json(hint)):
            continue
        about: dict[str, Any] = {"description": d} if (d := described.get(param.name)) else {}
        if isinstance(default, FieldInfo):
            field = Annotated[hint, Field(alias=param.name, **about)], default
        else:
            field = hint, Field(default, alias=param.name, **about)
        # The prefix frees names that pydantic keeps for itself, such as `json` and `schema`.
        fields[f"p_{param.name}"] = field
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(definition_of(fn).__name__, __config__=config, **fields)


def caller_of(fn: Callable[..., Any]) -> Callable[[dict[str, Any], Context], Any]:
    """Calls it with arguments that come by name, and with the context if it takes one."""
    try:
        every = inspect.signature(fn).parameters.values()
    except ValueError:  # A Tool made by hand may be of a built-in function that has none.
        every = ()
    by_position = [each for each in every if each.kind is each.POSITIONAL_ONLY]
    for_context = [each.name for each in every if _takes_context(fn, each)]

    def call(arguments: dict[str, Any], context: Context) -> Any:
        named = {each.name: each.default for each in by_position if each.default is not each.empty}
        named |= arguments | dict.fromkeys(for_context, context)
        return fn(*[named.pop(each.name) for each in by_position if each.name in named], **named)

    return call


def keywords(arguments: BaseModel) -> dict[str, Any]:
    return {name.removeprefix("p_"): value for name, value in arguments}


def _hint(fn: Callable[..., Any], param: inspect.Parameter) -> Any:
    """By itself, since the others and the result's may name what only a type checker imports."""
    if param.annotation is param.empty:
        return Any
    made = inspect.unwrap(definition_of(fn))
    names = getattr(made, "__globals__", None) or vars(sys.modules[made.__module__])
    generics = {each.__name__: each for each in getattr(made, "__type_params__", ())}
    alone = SimpleNamespace(__annotations__={"it": param.annotation})
    return get_type_hints(alone, names, generics, include_extras=True)["it"]


def _is_context(hint: Any) -> bool:
    return hint in (Context, Context | None)


def _takes_context(fn: Callable[..., Any], param: inspect.Parameter) -> bool:
    try:
        return _is_context(_hint(fn, param))
    except (NameError, TypeError):  # A Tool made by hand need not have hints that resolve.
        return param.annotation == "Context"


def _can_be_json(hint: Any) -> bool:
    try:
        TypeAdapter(hint).json_schema()
    except (PydanticSchemaGenerationError, PydanticInvalidForJsonSchema):
        return False
    return True


def _named_parameters(fn: Callable[..., Any]) -> list[inspect.Parameter]:
    every = inspect.signature(fn).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if len(every) > 1 and not named and inspect.isfunction(inner := inspect.unwrap(fn)):
        # Such a tool would be offered with no parameters, and fail in every call.
        wrapped = filter(inspect.isfunction, inspect.getclosurevars(inner).nonlocals.values())
        if any(inspect.signature(each).parameters for each in wrapped):
            raise TypeError("Its decorator hides its parameters: give that functools.wraps.")
    # What a partial has fixed, such as a key, is not for the model to see or to change.
    return [each for each in named if each.name not in getattr(fn, "keywords", ())]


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


def as_text(result: object) -> str:
    """Arrays and tables are known by their methods, so that no library of theirs is imported."""
    if not isinstance(result, str):
        result = to_json(_plain(result), fallback=_converted, inf_nan_mode="strings").decode()
    return shorten(result)


def shorten(text: str) -> str:
    if (over := len(text) - MAX_RESULT_CHARS) > 100:
        text = f"{text[:MAX_RESULT_CHARS]}\n[truncated: {over:,} more characters were cut]"
    return text.encode(errors="replace").decode()


def _plain(value: object) -> object:
    """Missing values become null. Left alone, pandas' NaT would pass for a date."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in cast(dict[object, object], value).items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in cast(list[object], value)]
    if isinstance(value, float) and math.isnan(value):
        return None
    return None if type(value).__name__ in ("NaTType", "NAType") else value


def _converted(value: Any) -> object:
    """For whatever JSON has no form for. Its `str` is the last resort: that leaves rows out."""
    kind: object = value.__class__
    if hasattr(kind, "iloc"):
        return _plain(_frame(value) if value.ndim == 2 else _series(value))
    if hasattr(kind, "dtype") and hasattr(kind, "tolist"):
        return _plain(_array(value))
    for method in ("to_dicts", "to_pylist", "to_list", "tolist"):
        if hasattr(kind, method):
            return _plain(getattr(value, method)())
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # Such as a database's row.
        return _plain(dict(value))
    return _plain([*cast(Any, value)]) if isinstance(value, MappingView) else str(value)


def _array(array: Any) -> Any:
    dtype = str(array.dtype)
    if dtype in ("float16", "float32"):  # Or 0.1 would read 0.10000000149011612.
        return array.astype(str).astype(float).tolist()
    if dtype.startswith(("datetime64", "timedelta64")) and hasattr(array, "flat"):
        # numpy would give a bare count of nanoseconds.
        return array.astype(str).tolist()
    return array.tolist()


def _series(series: Any) -> object:
    if not _is_labelled(series):
        return _array(series)
    pairs = [*zip(map(_label, series.index), _array(series), strict=True)]
    return by_label if len(by_label := dict(pairs)) == len(pairs) else pairs


def _frame(frame: Any) -> object:
    if _is_labelled(frame):
        frame = frame.reset_index(allow_duplicates=True)
    names = [_label(name) for name in frame.columns]
    rows = zip(*(_array(column) for _, column in frame.items()), strict=True)
    if len(set(names)) < len(names):
        return [names, *rows]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _is_labelled(table: Any) -> bool:
    """Whether its index says more than 0, 1, 2…"""
    return any(table.index.names) or [*table.index] != [*range(len(table))]


def _label(label: Any) -> str:
    levels = cast(tuple[object, ...], label) if isinstance(label, tuple) else [label]
    return " ".join(map(str, levels)).strip()
