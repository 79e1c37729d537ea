"""A cap on open connections, so that idle and slow clients cannot use up the file descriptors."""

import asyncio
import logging
import socket
from typing import cast

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

MAX_CONNECTIONS = 512  # Half of the usual limit on a process's open files.
IDLE_SECONDS = 120


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs malformed requests with a traceback and their bytes, which may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


log = logging.getLogger(__name__)
log.addFilter(_is_our_fault)


async def listen(runner: web.AppRunner, listener: socket.socket) -> asyncio.Server:
    """Accept connections. At the cap a new one replaces the quietest, so a probe always gets in."""
    loop = asyncio.get_running_loop()
    quietest_first: dict[web.RequestHandler, asyncio.Transport] = {}

    class Connection(web.RequestHandler):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            super().connection_made(transport)
            quietest_first[self] = cast(asyncio.Transport, transport)
            if len(quietest_first) > MAX_CONNECTIONS:
                quietest_first.pop(next(iter(quietest_first))).abort()

        def data_received(self, data: bytes) -> None:
            if self in quietest_first:
                quietest_first[self] = quietest_first.pop(self)
            super().data_received(data)

        def connection_lost(self, exc: BaseException | None) -> None:
            quietest_first.pop(self, None)
            super().connection_lost(exc)

    def connection() -> Connection:
        assert runner.server is not None
        return Connection(
            runner.server,
            loop=loop,
            logger=log,
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
            max_headers=64,
            read_bufsize=1 << 16,
        )

    server = await loop.create_server(connection, sock=listener)
    # asyncio's queue holds 100. A probe that finds it full waits a second to try again.
    listener.listen(socket.SOMAXCONN)
    return server
