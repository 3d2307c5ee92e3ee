"""HTTP servers on loopback that record what they are asked.

with serve({"/": "<h1>Hi</h1>", "/old": redirect("/"), "/gone": Reply("No.", status=410)}) as site:
    async with Toolkit(allow=[site.rule]) as toolkit:
        await toolkit.call("web_fetch", {"url": site.url("/old")})
assert site.paths == ["/old", "/"]
"""

import json
import threading
from collections.abc import Iterable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: str | bytes | Iterable[bytes] = b""
    """An iterable is sent piece by piece, with no Content-Length but one in `headers`; then the connection closes."""
    content_type: str | None = "text/html; charset=utf-8"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def redirect(location, status=302, headers=None):
    return Reply(status=status, headers={"Location": location, **(headers or {})})


def json_reply(value, status=200, headers=None):
    return Reply(json.dumps(value), "application/json", status, headers or {})


class Site(ThreadingHTTPServer):
    """`routes` maps a path, or "*" for any other, to HTML, a Reply, or a function from a Request to either.

    A function that returns None hangs up without a reply. Routes can be changed while the site runs.
    """

    request_queue_size = 256

    def __init__(self, routes, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes = dict(routes)
        self.requests = []
        self.connections = 0
        self.closing = threading.Event()
        """Set when the site stops. A slow route waits on this instead of sleeping."""
        self.port = self.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.rule = f"web_fetch(127.0.0.1:{self.port})"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Clients hang up, and refuse certificates, on purpose.
            super().handle()

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        route = self.server.routes.get(request.path, self.server.routes.get("*", Reply("Not found", status=404)))
        reply = route(request) if callable(route) else route
        if reply is None:
            self.close_connection = True
        else:
            self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_GET = do_POST = do_PUT = do_OPTIONS = do_CONNECT = answer

    def send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": str(len(body))} if whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, **framing, **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        for piece in [body] if whole else body:
            if self.server.closing.is_set():
                break
            self.wfile.write(piece)

    def log_message(self, *_):
        pass


@contextmanager
def serve(routes=(), tls=None):
    """Runs a Site in a thread. `tls` is a server-side SSLContext."""
    with Site(routes, tls) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            site.shutdown()
