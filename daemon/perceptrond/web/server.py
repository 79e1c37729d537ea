"""The HTTP server's life: its socket and its thread."""

import asyncio
import errno
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from aiohttp import web

from perceptrond.errors import UsageError
from perceptrond.settings import WebSettings
from perceptrond.web.auth import Access
from perceptrond.web.connections import listen
from perceptrond.web.published import Board
from perceptrond.web.routes import application

# A request gives up the GIL at each system call, and a busy learning thread hands it back only
# after this long. At Python's default of 5 ms, those waits are nearly all of a request's time.
SWITCH_SECONDS = 50e-6
SHUTDOWN_SECONDS = 1.0


@contextmanager
def serve(board: Board, settings: WebSettings) -> Iterator[str]:
    """Answer requests from a thread of its own, and give the URL to reach it at."""
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(settings.listen))
        host, port = listener.getsockname()[:2]
        app = application(board, Access(host, settings.token_file))

        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_SECONDS)

        loop = stack.enter_context(_event_loop_on_a_thread())
        runner = web.AppRunner(app, shutdown_timeout=SHUTDOWN_SECONDS)
        asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
        server = asyncio.run_coroutine_threadsafe(listen(runner, listener), loop).result()
        stack.callback(lambda: asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result())
        stack.callback(loop.call_soon_threadsafe, server.close)
        yield _url(host, port)


@contextmanager
def _event_loop_on_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="web", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _bind(address: str) -> socket.socket:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise UsageError(f"--listen {address!r} is not HOST:PORT. Give one such as 127.0.0.1:8710.")
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", int(port), type=socket.SOCK_STREAM)
        family, _, _, _, where = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(where, family=family, dualstack_ipv6=where[0] == "::")
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            cause = "the address is already in use. Stop the program that has it, or choose another port"
        else:
            cause = f"{getattr(error, 'strerror', None) or error}. Choose an address of this machine"
        raise UsageError(f"Cannot listen on {address!r}: {cause} with --listen.") from None


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
