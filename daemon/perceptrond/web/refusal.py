"""A request that is turned down, answered as JSON that names the cause."""

from typing import Any

import msgspec
from aiohttp import web


def json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(body), status=status, headers=headers, content_type="application/json"
    )


class Refusal(Exception):
    HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}  # noqa: RUF012

    def __init__(self, status: int, message: str, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self._details = details

    def response(self) -> web.Response:
        return json_response(
            {"error": str(self), **self._details}, self.status, self.HEADERS.get(self.status)
        )
