"""A small HTTP server on loopback, whose routes are functions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = object()
"""In a stream: drop the connection."""


@dataclass
class Reply(Exception):
    """Return or raise it for anything but a 200 with JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Hosted:
    url: str
    routes: dict
    """By path. A route takes the request's JSON, and gives a value, a `Reply` or an iterator of events."""
    requests: list
    """The path with its query, the headers and the JSON of each request so far."""

    def bodies(self, path):
        return [body for seen, _, body in self.requests if seen == path]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        hosted = self.server.hosted
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        hosted.requests.append((self.path, self.headers, body))
        route = hosted.routes.get(self.path.partition("?")[0], lambda _: Reply(404, {"detail": "Not Found"}))
        try:
            answer = route(body)
        except Reply as reply:
            answer = reply
        with suppress(ConnectionError):
            if isinstance(answer, Iterator):
                self._stream(answer)
            else:
                self._send(answer if isinstance(answer, Reply) else Reply(200, answer))

    do_GET = do_POST

    def _send(self, reply):
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"content-length": len(data), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in events:
            if event is HANG_UP:
                self.close_connection = True
                return
            data = event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def hosting(routes):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.handle_error = lambda *_: None
        server.hosted = Hosted(f"http://127.0.0.1:{server.server_port}", dict(routes), [])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.hosted
        finally:
            server.shutdown()
