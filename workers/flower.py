"""Flower, on the workers' broker and behind a password."""

# Neither Flower nor Celery has type annotations.
# pyright: reportMissingTypeStubs=false

import socket
from typing import Any

import flower.app
import flower.command
import flower.urls
from tornado.httpserver import HTTPServer
from tornado.options import options

from .celery_app import celery_app

USER = "askq"
MAX_TASKS = 10_000
"""Flower keeps about 5 KB for each."""
FORGET_WORKER_S = 300
"""A worker that is started again has a new name."""


def serve(listener: socket.socket, redis_url: str, password: str) -> None:
    """For ever. FLOWER_… variables override our options, FLOWER_BASIC_AUTH the password too."""
    options.max_tasks, options.purge_offline_workers = MAX_TASKS, FORGET_WORKER_S
    flower.command.apply_env_options()
    options.basic_auth = [*filter(None, options.basic_auth or ())] or [f"{USER}:{password}"]
    flower.command.extract_settings()
    app: Any = flower.app.Flower(options, celery_app(redis_url), **flower.urls.settings)
    listener.setblocking(False)
    HTTPServer(app, ssl_options=app.ssl_options, xheaders=options.xheaders).add_socket(listener)
    app.start()
