"""The entry of the service's process and of Flower's."""

import socket
from typing import Any

from ..core.errors import Refusal
from ..local.children import play, start_logging


def _serve(fd: int, url: str, config: dict[str, Any], log_json: bool) -> None:
    import uvloop

    from ..api import server
    from ..api.config import ServiceConfig

    start_logging("service", log_json)
    uvloop.run(server.serve(socket.socket(fileno=fd), url, ServiceConfig.model_validate(config)))


def _flower(fd: int, url: str, password: str, page_url: str | None, log_json: bool) -> None:
    from ..workers.flower import server

    start_logging("flower", log_json)
    try:
        server.serve(socket.socket(fileno=fd), url, password, page_url)
    except ValueError as error:
        raise Refusal(error) from None


if __name__ == "__main__":
    play({"service": _serve, "flower": _flower})
