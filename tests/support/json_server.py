"""What the stand-ins for a schema registry and a token endpoint share."""

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


class JsonServer(ThreadingHTTPServer):
    """Set `answer` to a status and a body to have every request answered so, or clear `awake` to hang."""

    daemon_threads = True

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.answer, self.awake = [], None, threading.Event()
        self.awake.set()
        if certificate:
            self.socket = server_context(certificate).wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()

    def respond(self, request):
        """A status and a body."""
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append((time.monotonic(), self.path))
        self.server.awake.wait()
        status, body = self.server.answer or self.server.respond(self)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
