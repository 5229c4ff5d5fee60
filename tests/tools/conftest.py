import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.tools.calling import call_tool


class Site(ThreadingHTTPServer):
    """A web server on loopback. A route is a function of the request that gives (status, headers, body or chunks)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requests = {}, []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def put(self, body, content_type="text/html", *, path="/", status=200, **headers):
        headers = {"Content-Type": content_type} | {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes[path] = lambda request: (status, headers, body)

    async def get(self, path="/", **arguments):
        return await call_tool("web_get", {"url": self.url + path, **arguments}, allow_hosts=self.host)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        status, headers, body = self.server.routes[self.path.partition("?")[0]](self)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for chunk in [body] if isinstance(body, str | bytes) else body:
                self.wfile.write(chunk.encode() if isinstance(chunk, str) else chunk)

    def log_message(self, *args):
        pass


@pytest.fixture
def new_site():
    with contextlib.ExitStack() as stack:

        def start(tls=None):
            site = stack.enter_context(Site())
            if tls:
                site.socket = tls.wrap_socket(site.socket, server_side=True)
            threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(site.shutdown)
            return site

        yield start


@pytest.fixture
def site(new_site):
    return new_site()
