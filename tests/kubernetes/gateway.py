"""An HTTP proxy before the real API server, for the answers that it cannot be made to give."""

import contextlib
import email.utils
import http.client
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from harness.process import PATIENCE, free_port, now


def failure(code):
    return {"kind": "Status", "status": "Failure", "code": code, "message": "injected"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _serve(self):
        gateway = self.server.gateway
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        method = "WATCH" if "watch=true" in self.path else self.command
        request = SimpleNamespace(method=method, path=self.path, at=now(), body=body)
        request.token = (self.headers["Authorization"] or "").removeprefix("Bearer ")
        gateway.requests.append(request)
        with contextlib.suppress(OSError, http.client.HTTPException):
            if answer := gateway.intercept(request):
                code, headers = answer
                self._begin(code, headers)
                self._chunk(json.dumps(failure(code)).encode())
            else:
                self._forward(gateway, request)
            self._chunk(b"")

    do_GET = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815 (the base class's names)

    def _begin(self, code, headers):
        self.send_response_only(code)
        date = email.utils.formatdate(time.time() + self.server.gateway.skew, usegmt=True)
        for pair in {**headers, "Date": date, "Transfer-Encoding": "chunked"}.items():
            self.send_header(*pair)
        self.end_headers()

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _forward(self, gateway, request):
        server = http.client.HTTPConnection("127.0.0.1", gateway.target, timeout=PATIENCE)
        with contextlib.closing(server):
            server.request(self.command, self.path, request.body or None, dict(self.headers))
            reply = server.getresponse()
            self._begin(reply.status, {})
            request.answered = True
            while line := reply.readline():
                if request.method == "WATCH":
                    line = gateway.edit_event(line)
                if line is None:
                    return
                if line:
                    self._chunk(line)


class Gateway:
    """`intercept(request)` may give a code and headers in the server's place. `edit_event(line)`
    gives what a watch gets instead, or None to end it. `skew` is added to the Date."""

    def __init__(self, target):
        self.target, self.port = target, free_port()
        self.requests = []
        self.skew = 0
        self.intercept = lambda _: None
        self.edit_event = lambda line: line
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.gateway = self
        self._server.handle_error = lambda *_: None  # a client has hung up
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def seen(self, method):
        return [request for request in self.requests if request.method == method]

    def watches(self):
        """Those that the server has begun."""
        return [request for request in self.seen("WATCH") if hasattr(request, "answered")]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
