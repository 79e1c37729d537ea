"""A cap on open connections, so that idle and slow clients cannot use up the file descriptors."""

import asyncio
import logging
import socket
from typing import cast

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler

MAX_CONNECTIONS = 512  # Half of the usual limit on a process's open files.
IDLE_SECONDS = 120


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs malformed requests with a traceback and their bytes, which may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


log = logging.getLogger(__name__)
log.addFilter(_is_our_fault)


class _Connection(web.RequestHandler):
    """At the cap, a new one replaces the quietest of those that are not waiting for an answer."""

    def __init__(self, server: web.Server, quietest_first: dict["_Connection", asyncio.Transport]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            logger=log,
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
            max_headers=64,
            read_bufsize=1 << 16,
        )
        self._open = quietest_first
        self.in_hand: web.Request | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if len(self._open) >= MAX_CONNECTIONS:
            stalled = (other for other in self._open if not other.awaits_answer())
            self._open.pop(next(stalled, next(iter(self._open)))).abort()
        self._open[self] = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self in self._open:
            self._open[self] = self._open.pop(self)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._open.pop(self, None)
        super().connection_lost(exc)

    def awaits_answer(self) -> bool:
        return self.in_hand is not None and self.in_hand.content.is_eof()


@web.middleware
async def note_request_in_hand(request: web.Request, handler: Handler) -> web.StreamResponse:
    connection = cast(_Connection, request.protocol)
    connection.in_hand = request
    try:
        return await handler(request)
    finally:
        connection.in_hand = None


async def listen(runner: web.AppRunner, listener: socket.socket) -> asyncio.Server:
    handlers, quietest_first = cast(web.Server, runner.server), dict[_Connection, asyncio.Transport]()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(handlers, quietest_first), sock=listener)
    # asyncio's queue holds 100. A probe that finds it full waits a second to try again.
    listener.listen(socket.SOMAXCONN)
    return server
