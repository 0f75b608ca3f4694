"""Tells whether two processes would answer alike, without sending their code anywhere.

Imports are found without running any file, so one inside a function counts before it is called.
"""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic_core import to_json

from ..plan import Plan
from .reach import OURS, has_type, instructions, is_installed, reached_from
from .signatures import definition_of
from .tool import Tool

Namespace = dict[str, Any]
_BY_NAME = ("import_module", "__import__")


def digest_of(tools: Iterable[Tool]) -> str:
    """Covers what the model is told, a user's function, and the files of theirs that it needs."""
    digest, tools = hashlib.sha256(), sorted(tools, key=lambda each: each.name)
    for tool in tools:
        digest.update(to_json(tool.to_openai_schema(), fallback=str))
        with suppress(OSError, TypeError):
            digest.update(b"" if tool.builtin else inspect.getsource(tool.fn).encode())
    codes = [UserCode(tool) for tool in tools if not tool.builtin]
    homes = {file for code in codes for file in code.homes()}
    named = {file for code in codes for file in code.modules()} - homes
    scripts = {file for tool in tools for file in tool.scripts}
    for text in texts_of(named | scripts | imported_by(homes | named)):
        digest.update(text)
    return digest.hexdigest()[:12]


def helpers_digest(tools: Iterable[Tool]) -> str:
    """Covers the functions, classes and constants that they use in their own files."""
    texts = {text for tool in tools if not tool.builtin for text in UserCode(tool).helpers()}
    return hashlib.sha256("\0".join(sorted(texts)).encode(errors="replace")).hexdigest()[:12]


def texts_of(files: Iterable[Path]) -> list[bytes]:
    """In an order that does not depend on where they are."""
    texts: list[bytes] = []
    for file in files:
        with suppress(OSError):
            texts.append(file.read_bytes())
    return sorted(texts)


def documents_of(tools: Iterable[Tool]) -> str:
    """Covers the passages that they search. Empty if they search none."""
    return next((tool.documents.fingerprint() for tool in tools if tool.documents), "")


def prompt_digest(plan: Plan) -> str:
    told = [plan.system, plan.answer_type and plan.answer_type.schema, plan.settings.params]
    return hashlib.sha256(to_json(told)).hexdigest()[:12]


class UserCode:
    """The code of the user's that a tool depends on, besides its own function."""

    def __init__(self, tool: Tool) -> None:
        made = inspect.unwrap(definition_of(tool.fn))
        module = sys.modules.get(getattr(made, "__module__", ""))
        self._home: Namespace = getattr(made, "__globals__", getattr(module, "__dict__", {}))
        self._given_in: Namespace = getattr(sys.modules.get(tool.module), "__dict__", {})
        reached = reached_from(tool.fn) if _is_users(self._home) else []
        self._functions = [each for each in reached if has_type(each, FunctionType)]
        self._own = [each for each in self._functions if each.__globals__ is self._home]
        self._classes = [each for each in reached if has_type(each, type)]
        self._steps = [step for each in self._own for step in instructions(each.__code__)]

    def homes(self) -> set[Path]:
        """The files that define the tool and give it to askq. A notebook is none."""
        return {file for space in (self._home, self._given_in) if (file := _file_of(space))}

    def modules(self) -> set[Path]:
        """The files of those that it names itself, which is all that a notebook tells."""
        values = [self._home.get(name) for name in self._names("LOAD_GLOBAL")]
        spaces = [vars(each) for each in values if type(each) is ModuleType]
        spaces += [each.__globals__ for each in self._functions]
        lazy = {file for name in self._names("IMPORT_NAME") for file in files_of(name)}
        return lazy | {file for space in spaces if (file := _file_of(space))}

    def helpers(self) -> Iterator[str]:
        """What it uses of its own file. The rest of a script may change, as its questions do."""
        yield from map(_source, self._own)
        for each in self._classes:
            if each.__module__ == self._home.get("__name__"):
                with suppress(OSError, TypeError):
                    yield inspect.getsource(each)
        names = self._names("LOAD_GLOBAL")
        if file := _file_of(self._home):
            yield from _definitions(parsed(file), names)
            return
        for name in names - self._names("STORE_GLOBAL"):
            if has_type(value := self._home.get(name), str, int, float):
                yield f"{name} = {value!r}"

    def _names(self, operation: str) -> set[str]:
        return {step.argval for step in self._steps if step.opname == operation}


def _is_users(space: Namespace) -> bool:
    is_ours = str(space.get("__name__")).partition(".")[0] == OURS
    return not (is_ours or is_installed(space.get("__file__") or ""))


def _file_of(space: Namespace) -> Path | None:
    file = Path(space.get("__file__") or "")
    return file.resolve() if _is_users(space) and file.is_file() else None


def _source(function: FunctionType) -> str:
    """One that was typed at a prompt has only its instructions."""
    with suppress(OSError, TypeError):
        return inspect.getsource(function)
    steps = instructions(function.__code__)
    return repr([(s.opname, s.argrepr) for s in steps if not isinstance(s.argval, CodeType)])


def _definitions(module: ast.Module, names: set[str]) -> Iterator[str]:
    """The statements that give these names their values, and those that they need in turn."""
    left: list[ast.AST] = [*_statements(module)]
    while needed := [each for each in left if _sets(each) & names]:
        left = [each for each in left if each not in needed]
        names = names.union(*map(_names_in, needed))
        yield from map(ast.unparse, needed)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if _sets(child) else _statements(child)


def _sets(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.Assign(targets):
            return set[str]().union(*map(_names_in, targets))
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return _names_in(target)
        case _:
            return set()


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def imported_by(files: Iterable[Path]) -> set[Path]:
    """The user's own files that these import, directly or through each other."""
    found, unread = set[Path](), [*files]
    while unread:
        new = {*_imports_of(unread.pop())} - found
        found |= new
        unread += new
    return found


def files_of(module: str, beside: Path | None = None) -> Iterator[Path]:
    """With those of its packages. Nothing for one that is installed."""
    top, *rest = module.split(".")
    if top == OURS or not top:
        return
    places = [beside / top] if beside else []
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            places += map(Path, spec.submodule_search_locations or ())
            places += (
                [Path(spec.origin).with_suffix("")] if spec.has_location and spec.origin else []
            )
    for place in places:
        yield from _along(place, rest)


def parsed(file: Path) -> ast.Module:
    """Empty if it is not Python."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        return ast.parse(file.read_bytes())
    return ast.Module([], [])


def _imports_of(file: Path) -> Iterator[Path]:
    for node in ast.walk(parsed(file)):
        match node:
            case ast.Import(names):
                for each in names:
                    yield from files_of(each.name, file.parent)
            case ast.ImportFrom(module, names, level):
                for each in names:
                    name = f"{module}.{each.name}" if module else each.name
                    if not level:
                        yield from files_of(name, file.parent)
                    elif level <= len(file.parents):
                        yield from _along(file.parents[level - 1], name.split("."))
            case ast.Call(
                ast.Name(id=how) | ast.Attribute(attr=how), [ast.Constant(str(name)), *_]
            ):
                yield from files_of(name, file.parent) if how in _BY_NAME else ()
            case _:
                pass


def _along(place: Path, names: list[str]) -> Iterator[Path]:
    for depth in range(len(names) + 1):
        here = place.joinpath(*names[:depth])
        for file in (here / "__init__.py", Path(f"{here}.py")):
            if not is_installed(str(file)) and file.is_file():
                yield file.resolve()
