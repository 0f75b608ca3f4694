"""The options of `askq serve`, `up` and `flower`."""

from dataclasses import dataclass
from typing import Annotated

from .flags import flag


@dataclass
class Listening:
    """Access"""

    host: Annotated[str, flag("The address to listen on. Default: 127.0.0.1", "HOST")] = "127.0.0.1"
    token: Annotated[
        str | None, flag("What clients must send. Default: one that is kept in the home.", "TOKEN")
    ] = None


@dataclass
class Serving:
    """Service"""

    port: Annotated[int, flag("Default: 8000", "PORT", min=0, max=65_535)] = 8000
    allow_models: Annotated[
        list[str] | None, flag("The only models that a request may use.", "NAME,NAME")
    ] = None
    ceiling: Annotated[
        list[str] | None,
        flag("The most that a request may ask for, as max_cost=5 or timeout=300.", "NAME=VALUE"),
    ] = None
    max_body_mb: Annotated[
        int, flag("The largest request or upload. Default: 64", "MB", min=1, max=4000)
    ] = 64
    flower_url: Annotated[str | None, flag("Where the page's link to Flower leads.", "URL")] = None


@dataclass
class Watching:
    """Flower"""

    flower_port: Annotated[int, flag("Default: 5555", "PORT", min=0, max=65_535)] = 5555
    page_url: Annotated[
        str | None, flag("The address of askq's page, for Flower's links to runs.", "URL")
    ] = None
