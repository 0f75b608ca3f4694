"""A job file, and the columns that `ask` adds to it. docs/columns.md is the manual.

It is parsed here for every surface. jobs/grid.py then binds its columns to a file of rows.
"""

import re
import tomllib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from .columns import OF_THE_BATCH, Column
from .conditions import Condition
from .errors import Refusal
from .field_list import slip_in
from .file_options import FileOptions
from .keywords import checked, settings_of
from .own_prices import BARE, by_model
from .setting_list import LIMITS, SETTINGS
from .settings import Settings
from .words import PAGE, at_box, mention, only, the

MAX_COLUMNS = 100
MAX_CHARS = 1_000_000
MAX_STORED_CHARS = 10_000_000
"""Each column is stored with its own copy of the settings that they share."""

_OF_A_COLUMN = ("ask", "when", "type", "into", "expected")
_SETTINGS = (*SETTINGS, "critique_threshold")
_OPTIONS = (
    *(each.name for each in fields(FileOptions) if each.name not in ("job", "ask", "dry_run")),
    *("agent", "name", "metadata", "sample", "attach", "attach_root", "keep_days", "scorer"),
)
OF_THE_WORKER = (
    "docs",
    "agents",
    "mcp",
    "approve",
    "web_allow",
    "concurrency",
    "rpm",
    "tpm",
    "grace",
)
_OF_THE_COMMAND = ("out", "fresh", "dry_run", "home", "redis", "webhook", "processes", "job")
_PATHS = ("schema", "attach_root", "scorer", "tools", "docs", "agents", "mcp")
_NOT_IN_A_REQUEST = (*OF_THE_WORKER, "attach_root", "keep_days", "scorer")
_TYPES = {"fields", "answer_schema"}
_NAME = re.compile(r"\w(?:[^{}`,:;|?=\"\x00-\x1f]{0,98}[^{}`,:;|?=\"\s\x00-\x1f])?")
_TEXT_OR_REMARK = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|\'\'\'.*?(?:'{3,5}|\Z)'''
    r"""|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|\#[^\n]*""",
    re.DOTALL,
)
_LONG_KEY = re.compile(r"\.(?:[^.=,\n]*+\.){64}")
"""tomllib takes the square of such a key's length, in time and memory."""
_SAME_NAME = "Two columns have this name. Rename one."
_HOW_TO_ADD = 'Start each column with a line such as [columns.kind], and give it ask = "…".'


class JobFile:
    """Raises Refusal, which names the line. Without a `folder`, it may name no file."""

    def __init__(
        self,
        content: str | Mapping[str, Any] = "",
        ask: Any = None,
        name: str = the.job,
        folder: Path | None = None,
    ) -> None:
        self._name, self._folder = name, folder
        self._text = content.removeprefix("\ufeff") if isinstance(content, str) else ""
        self._is_json = not folder and self._text.startswith("{")
        """As the page sends its form. No TOML begins in this way."""
        self._names: list[str] = []
        self._asked: list[str] = []
        top = {**(self._parsed() if isinstance(content, str) else content)}
        self._columns = self._tables(top.pop("columns", {}), ask)
        top = {key: self._of_the_top(key, value) for key, value in top.items() if value is not None}
        its_worker = (*OF_THE_WORKER, *["tools"] * isinstance(top.get("tools"), str))
        self.worker = {key: top.pop(key) for key in its_worker if key in top}
        self.options = {key: top.pop(key) for key in _OPTIONS if key in top}
        """All that are no setting, and not the worker's. They are not checked yet."""
        self._settings = self._settings_in(top)

    @classmethod
    def of(cls, job: Any, ask: Any = None) -> "JobFile":
        """From a path, or a mapping of what the file would hold."""
        if isinstance(job, JobFile):
            return job
        if not job or hasattr(job, "items"):
            return cls(job or {}, ask, folder=Path())
        path = Path(job).expanduser()
        try:
            return cls(path.read_text("utf-8"), ask, str(job), path.parent)
        except OSError as error:
            raise Refusal(f"{str(job)[:200]} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise Refusal(f"{job} is not UTF-8 text. Save it as that.") from None

    def under(self, given: Settings) -> Settings:
        """The settings of its top level, under those that are given beside it."""
        return _over(given, self._settings)

    def columns(self, of_the_job: Settings) -> list[Column]:
        shared = of_the_job.given().items()
        outer = Settings(**{n: v for n, v in shared if n not in (*LIMITS, *OF_THE_BATCH)})
        if len(outer.model_dump_json()) * len(self._columns) > MAX_STORED_CHARS:
            raise Refusal(
                f"The settings of all columns come to over {MAX_STORED_CHARS // 10**6} MB."
                f" Shorten {the.system}, or give it only to the columns that need it."
            )
        columns = [self._column(name, table) for name, table in self._columns.items()]
        models = [column.settings.given().get("model") for column in columns]
        is_unclear = BARE in by_model(outer.price) and "model" not in outer.given()
        if (is_unclear := is_unclear and len({*models}) > 1) and all(models):
            raise Refusal(
                f"The columns have different models, so {the.price} must say whose it is,"
                f" as in {models[0]}=0.75,4.50."
            )
        for column, model in zip(columns, models, strict=True):
            under = outer.for_model(model) if model and is_unclear else outer
            column.settings = _over(column.settings, under)
        return columns

    def tables(self) -> dict[str, dict[str, Any]]:
        """Each column's own keys, checked, and with its settings as a request spells them."""
        found: dict[str, dict[str, Any]] = {}
        for name, table in self._columns.items():
            own = {key: table[key] for key in _OF_A_COLUMN if table.get(key)}
            settings = self._column(name, table).settings
            given = settings.given().items()
            found[name] = own | {n: v for n, v in given if n != "fields" or "type" not in own}
            if "critique" in settings.model_fields_set and not settings.critique:
                found[name]["critique"] = False
        return found

    def mistake(self, said: str, *keys: str) -> Refusal:
        """At a key of the top level, or at "columns", a name, and perhaps a key of that column."""
        column = keys[1][:100] if keys[0] == "columns" and keys[1:] else None
        if column in self._asked:
            return Refusal(f"{the.ask} {column}: {said}")
        if self._is_json:
            return Refusal(self._in_json(said, *keys))
        starts = (keys[:length] for length in range(len(keys), 0, -1))
        line = next(filter(None, map(self._lines.get, starts)), None)
        where = f", line {line}" if line else f', column "{column}"' if column else ""
        return Refusal(f"{self._name}{where}: {said.replace(mention(keys[-1]), keys[-1])}")

    @contextmanager
    def blaming(self, *keys: str) -> Generator[None]:
        try:
            yield
        except Refusal as refusal:
            raise self.mistake(refusal.message, *keys) from None

    def _in_json(self, said: str, key: str, name: str | None = None, own: str = "") -> str:
        box = [key] if key in (*_SETTINGS, *_OPTIONS) else ["columns"]
        if name in self._names:
            box += [self._names.index(name), own if own in (*_OF_A_COLUMN, *SETTINGS) else "name"]
        where = f', column "{name[:100]}"' if name else ""
        return at_box(*box) + only(~PAGE, f"{self._name}{where}: ") + said

    def _from_json(self) -> dict[str, Any]:
        """Its columns are a list, each with its `name`, since an object may lose its order."""
        try:
            top: dict[str, Any] = from_json(self._text, allow_inf_nan=False)
            tables = [{**each} for each in top.get("columns", ())]
            self._names = [str(each.pop("name")) for each in tables]
        except (ValueError, TypeError, KeyError):
            raise Refusal(
                f"{self._name} is neither TOML, nor JSON with a list of `columns`"
                " that each have a `name`."
            ) from None
        for name in self._names[: MAX_COLUMNS + 1]:
            if self._names.count(name) > 1:
                raise self.mistake(_SAME_NAME, "columns", name)
        return top | {"columns": dict(zip(self._names, tables, strict=True))}

    def _parsed(self) -> dict[str, Any]:
        if len(self._text) > MAX_CHARS:
            raise Refusal(f"{self._name} has over {MAX_CHARS:,} characters. Shorten it.")
        if self._is_json:
            return self._from_json()
        try:
            if _LONG_KEY.search(_without_texts(self._text)):
                raise RecursionError
            return tomllib.loads(self._text)
        except RecursionError:
            raise Refusal(f"{self._name} is nested too deeply.") from None
        except ValueError as error:
            said, _, place = str(error).partition(" (at ")
            line = re.match(r"line \d+", place)
            raise Refusal(
                f"{self._name}, {line[0] if line else 'at its end'}: This is not TOML: {said}.\n"
                'Write each key once, and put text in quotation marks: ask = "…". Text with'
                " line breaks, quotation marks or backslashes goes between ''' and '''."
                + f" {the.job} is the file's text, and not its name."
                * (not self._folder)
            ) from None

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        """Where each key first stands, which tomllib does not tell."""
        lines, table = dict[tuple[str, ...], int](), tuple[str, ...]()
        for number, statement in _statements(self._text):
            paths = [*_paths(tomllib.loads(statement))]
            if statement.lstrip().startswith("["):
                table = paths[-1]
            else:
                paths = [table + path for path in paths]
            for path in paths:
                lines.setdefault(path, number)
        return lines

    def _tables(self, given: Any, ask: Any) -> dict[str, Mapping[str, Any]]:
        if not hasattr(given, "items"):
            raise self.mistake(_HOW_TO_ADD, "columns")
        tables = {str(name): table for name, table in given.items()}
        for name, text in _asks_in(ask):
            self._asked.append(name[:100])
            if name in tables:
                raise self.mistake(_SAME_NAME, "columns", name)
            tables[name] = {"ask": text}
        for number, (name, table) in enumerate(tables.items()):
            with self.blaming("columns", name):
                if number == MAX_COLUMNS:
                    raise Refusal(f"A job may have {MAX_COLUMNS} columns. Split it.")
                if not hasattr(table, "items"):
                    raise Refusal(_HOW_TO_ADD)
                if not _NAME.fullmatch(name):
                    raise Refusal(
                        "A column's name begins with a letter or digit, has at most 100"
                        ' characters, and none of { } ` , : ; | ? = ". Rename it.'
                    )
        return tables

    def _of_the_top(self, key: str, value: Any) -> Any:
        with self.blaming(key):
            if key in _OF_THE_COMMAND:
                raise Refusal(f"A job file does not hold {key}. Give it beside the file.")
            if key in ("ask", "type") or (key == "column" and hasattr(value, "items")):
                raise Refusal(_HOW_TO_ADD)
            if key == "when":
                raise Refusal("when is a column's. To pick rows for all columns, write where.")
            _check_known(key, (*_SETTINGS, *_OPTIONS, *OF_THE_WORKER, "columns"))
            if key == "where" and isinstance(value, str) and value:
                Condition(value)
            return self._located(key, value)

    def _located(self, key: str, value: Any) -> Any:
        is_path = key in _PATHS and isinstance(value, str | Path)
        if self._folder:
            return str(self._folder / Path(value).expanduser()) if is_path else value
        if is_path and key in ("schema", "tools"):
            raise Refusal(f"A request names no file. Write {key} out, as a table or a list.")
        if key in _NOT_IN_A_REQUEST:
            raise Refusal(
                f"A request cannot set {key}. Code, paths and addresses, and how the workers run,"
                " are up to whoever runs the service. Leave it out."
            )
        return value

    def _settings_in(self, table: Mapping[str, Any], *keys: str) -> Settings:
        found = Settings()
        for key, value in table.items():
            with self.blaming(*keys, key):
                if key == "params" and not hasattr(value, "items"):
                    raise Refusal("Write params as a table: params = { temperature = 0 }")
                given = {key: value}
                own = checked(Settings, given) if key == "tools" else settings_of(given)
                if slip := slip_in(own.fields or ""):
                    raise Refusal(slip)
                if _TYPES & own.model_fields_set and _TYPES & found.model_fields_set:
                    raise Refusal("Give only one of type, fields and schema.")
                found = _over(own, found)
        return found

    def _column(self, name: str, table: Mapping[str, Any]) -> Column:
        keys, own, settings = ("columns", name), dict[str, Any](), dict[str, Any]()
        for key, value in table.items():
            with self.blaming(*keys, key):
                if key not in _OF_A_COLUMN and key in (*OF_THE_BATCH, *_OPTIONS, *OF_THE_WORKER):
                    hint = " A column's condition is `when`." * (key == "where")
                    raise Refusal(f"{key} is the whole job's. Move it above all columns.{hint}")
                _check_known(key, (*_OF_A_COLUMN, *_SETTINGS))
                if key == "tools" and isinstance(value, str):
                    raise Refusal('List those of the agent\'s to offer: tools = ["calculate"]')
                if value is None:
                    continue
                if key not in _OF_A_COLUMN:
                    settings[key] = self._located(key, value)
                elif not (isinstance(value, str) and value.strip()):
                    raise Refusal(f'{key} takes text, as in {key} = "…".')
                else:
                    own[key] = value
                if key == "when":
                    Condition(value)
        if "ask" not in own:
            raise self.mistake(f'"{name}" asks nothing. Give it ask = "…".', *keys)
        found = self._settings_in(settings, *keys)
        if kind := own.pop("type", None):
            with self.blaming(*keys, "type"):
                found = _over(_of_type(name, kind, found), found)
        return Column(name=name, settings=found, **own)


def _of_type(name: str, kind: str, others: Settings) -> Settings:
    if _TYPES & others.model_fields_set:
        raise Refusal("Give only one of type, fields and schema.")
    if re.search("[,;\n]", kind):
        raise Refusal('Put | between choices, as in "low|high". For several values, give fields.')
    if slip := slip_in(field := f"{name}: {kind}"):
        raise Refusal(slip)
    try:
        return checked(Settings, {"fields": field})
    except Refusal as refusal:
        raise Refusal(refusal.message.removeprefix(f"{the.fields}: ")) from None


def _over(own: Settings, outer: Settings) -> Settings:
    """Unlike `overlaid`, `critique = false` counts, and a type takes the place of a schema."""
    kept = outer.model_fields_set - (_TYPES if _TYPES & own.model_fields_set else set())
    values = {name: getattr(outer, name) for name in kept}
    values |= {name: getattr(own, name) for name in own.model_fields_set}
    if outer.price:
        values["price"] = outer.overlaid(own).price
    return Settings.model_construct(**values)


def _check_known(key: object, known: Sequence[str]) -> None:
    if key not in known:
        usual = {"prompt": "ask", "question": "ask", "template": "ask", "if": "when"}.get(str(key))
        [nearest] = get_close_matches(str(key)[:100].lower(), known, 1, 0)
        raise Refusal(
            f'There is no key "{str(key)[:100]}". The nearest is'
            f' "{usual if usual in known else nearest}".'
        )


def _asks_in(given: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(given, "items"):
        yield from ((str(name), text) for name, text in given.items())
        return
    each: Any
    for each in [given] if isinstance(given, str) else given or ():
        name, equals, text = str(each).partition("=")
        if not (equals and text.strip() and _NAME.fullmatch(name.strip())):
            raise Refusal(
                f'{the.ask} takes NAME=TEXT, as in "kind=Classify {{body}}",'
                f' and not "{str(each)[:100]}".'
            )
        yield name.strip(), text


def _without_texts(toml: str) -> str:
    """With the same lines."""
    return _TEXT_OR_REMARK.sub(lambda found: "(" + "\n" * found[0].count("\n") + ")", toml)


def _statements(toml: str) -> Iterator[tuple[int, str]]:
    """Of a file that parses, each header and each key with its value, after its line's number."""
    lines, start, depth = toml.split("\n"), 0, 0
    for end, bare in enumerate(_without_texts(toml).split("\n"), 1):
        depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        if not depth:
            yield start + 1, "\n".join(lines[start:end]) + "\n"
            start = end


def _paths(table: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, value in table.items():
        yield (*above, key)
        if hasattr(value, "items"):
            yield from _paths(value, (*above, key))
