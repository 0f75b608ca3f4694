"""A loopback HTTP server that keeps what is posted to it: a webhook's end, or an OTLP collector."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes


class Receiver:
    """`replies` are the (status, headers) of the next requests. After those, each gets 200."""

    def __init__(self):
        self.posts, self.replies = posts, replies = [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                posts.append(Post(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                status, headers = replies.pop(0) if replies else (200, {})
                self.send_response(status)
                for header in (headers | {"content-length": "0"}).items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 128
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
