"""The `mcpServers` file that MCP clients have in common."""

import os
import re
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..digest import files_of, imported_by
from ..masking import mask
from ..tool import explain

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_CODE = re.compile(r"\.(py|[cm]?[jt]s|sh|rb|php|go|jar)$")


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name not in os.environ and default is None:
            raise ValueError(f"the environment variable {name} is not set")
        return os.environ.get(name, default)

    return _VARIABLE.sub(value, text)


Text = Annotated[str, AfterValidator(_expand)]


class Server(BaseModel):
    """Fields that only other clients know are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: Text = ""
    args: list[Text] = []
    env: dict[str, Text] = {}
    cwd: Text | None = None
    url: Text = ""
    headers: dict[str, Text] = {}
    disabled: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either a "command" or a "url"')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("the url must begin with http:// or https://")
        if not all(value.isascii() and value.isprintable() for value in self.headers.values()):
            raise ValueError("a header holds a line break, or a character that is not ASCII")
        return self

    @cached_property
    def scripts(self) -> list[Path]:
        """The user's files of code that its command names, and what those import."""
        cwd, words = Path(self.cwd or ""), [self.command, *self.args]
        # `uv --directory DIR run server.py` looks for its script there.
        folders = [cwd, *(cwd / word for word in self.args if os.path.isdir(cwd / word))]  # noqa: PTH112
        named = [folder / word for folder in folders for word in words if _CODE.search(word)]
        files = {file.resolve() for file in named if os.path.isfile(file)}  # noqa: PTH113
        for option, module in pairwise(words):
            if option == "-m":
                files.update(*(files_of(f"{module}.__main__", folder) for folder in folders))
        return [*files | imported_by(files)]

    def redact(self, text: str) -> str:
        values = [*self.env.values(), *self.headers.values(), self.url]
        tokens = [value.rpartition(" ")[2] for value in self.headers.values()]  # After "Bearer".
        return mask(text, values + tokens)


class _File(BaseModel):
    servers: dict[str, Server] = Field(alias="mcpServers")


def read_servers(path: str | Path) -> dict[str, Server]:
    if not find_spec("mcp"):
        raise ValueError("MCP servers need an extra. In askq's folder: pip install '.[mcp]'")
    try:
        servers = _File.model_validate_json(Path(path).expanduser().read_text("utf-8-sig")).servers
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValidationError, UnicodeDecodeError) as error:
        raise ValueError(
            f"{path}: {explain(error)}. The form is"
            ' {"mcpServers": {"NAME": {"command": "…", "args": […]}}}.'
        ) from None
    if enabled := {name: server for name, server in servers.items() if not server.disabled}:
        return enabled
    raise ValueError(f"{path} names no server that is enabled.")
