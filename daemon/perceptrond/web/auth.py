"""Who may ask for predictions, and who may see records' values."""

import hmac
import ipaddress
import logging
import time
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from perceptrond.errors import UsageError
from perceptrond.web.refusal import Refusal

log = logging.getLogger(__name__)

MAX_TOKEN_BYTES = 4096
REREAD_SECONDS = 1.0


class Access:
    def __init__(self, listening_on: str, token_file: Path | None) -> None:
        self._on_loopback = ipaddress.ip_address(listening_on).is_loopback
        self._token = _Token(token_file) if token_file else None
        if not (self._on_loopback or self._token):
            log.info("POST /predict is off: beyond loopback it needs --token-file")

    @property
    def takes_token(self) -> bool:
        return self._token is not None

    def has_token(self, request: web.Request) -> bool:
        return self._token is not None and self._token.is_in(request)

    def check_predict(self, request: web.Request) -> None:
        if self._token:
            if not self._token.is_in(request):
                raise Refusal(401, "The token is missing or wrong. Send 'Authorization: Bearer TOKEN'.")
        elif self._on_loopback:
            self.check_host(request)
        else:
            raise Refusal(403, "POST /predict is off. Beyond loopback, start the daemon with --token-file.")

    def check_writing(self, request: web.Request) -> None:
        if not self._token:
            raise Refusal(
                403, f"POST {request.path} is off. It writes to Kafka, so start the daemon with --token-file."
            )
        self.check_predict(request)

    def check_host(self, request: web.Request) -> None:
        """Keep out web pages that point their own domain at 127.0.0.1 (DNS rebinding)."""
        if self._on_loopback and not _names_no_domain(request.headers.get("Host", "localhost")):
            raise Refusal(
                403, "The daemon listens on loopback. Address it as localhost or by its IP address."
            )


def _names_no_domain(host_header: str) -> bool:
    try:
        host = urlsplit(f"//{host_header}").hostname or ""
        if not f".{host}".rstrip(".").endswith(".localhost"):
            ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


class _Token:
    """The token in a file, followed as it changes so that it can be rotated without a restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._value: bytes | None = self._read()
        self._read_at = time.monotonic()

    def is_in(self, request: web.Request) -> bool:
        self._refresh()
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if self._value is None or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(offered.strip().encode(errors="replace"), self._value)

    def _refresh(self) -> None:
        if time.monotonic() - self._read_at < REREAD_SECONDS:
            return
        self._read_at = time.monotonic()
        try:
            self._value = self._read()
        except UsageError as error:
            if self._value is not None:
                log.warning("POST /predict refuses every request", extra={"cause": str(error)})
            self._value = None

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                token = file.read(MAX_TOKEN_BYTES + 1).removeprefix(b"\xef\xbb\xbf").strip()
        except OSError as error:
            raise UsageError(
                f"Cannot read --token-file {str(self._path)!r}: {error.strerror}. Check its path and rights."
            ) from None
        if not (0 < len(token) <= MAX_TOKEN_BYTES and token.isascii() and token.decode().isprintable()):
            raise UsageError(
                f"--token-file {str(self._path)!r} must hold one line of 1 to {MAX_TOKEN_BYTES} ASCII "
                "characters. Make one with: openssl rand -hex 32"
            )
        return token
