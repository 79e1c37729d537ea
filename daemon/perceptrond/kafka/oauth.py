"""OAUTHBEARER's tokens: from a file that another program renews, or by OAuth's client credentials."""

import base64
import functools
import logging
import math
import re
import ssl
import threading
import time
import urllib.parse
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider

from mistakebound.rejection import quoted
from perceptrond import credentials
from perceptrond.errors import Failure, UsageError
from perceptrond.kafka.failures import Interrupted
from perceptrond.settings import Connection
from perceptrond.threads import spawn

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
RETRY_SECONDS = 2.0
ASSUMED_SECONDS = 60.0  # The life of a token that states none.
_BEARER = re.compile(r"[\x21-\x7e]+")
# RFC 6749, 5.2. An endpoint's other words are not shown, since some repeat what they were sent.
_MENDS = {
    "invalid_client": "Check --oauth-client-id and its secret.",
    "invalid_scope": "Check --oauth-scope.",
    "invalid_request": "Check --oauth-token-url, and whether it needs --oauth-scope.",
    **dict.fromkeys(
        ("invalid_grant", "unauthorized_client", "unsupported_grant_type"),
        "Allow this client the client-credentials grant.",
    ),
}


class Tokens(AbstractTokenProvider):
    """Any thread may use it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._latest = ""

    def current(self) -> str:
        """Raises Failure."""
        raise NotImplementedError

    def token(self) -> str:
        """For each login, and again before the broker ends a session."""
        try:
            self._latest = self.current()
        except Failure as failure:  # The library's thread copes only with its own errors.
            raise errors.KafkaConnectionError(str(failure)) from None
        return self._latest

    def extensions(self) -> dict[str, str]:
        return dict(each.split("=", 1) for each in self._connection.oauth_extension)

    def refused(self) -> str:
        """Why a broker may have refused the latest token. A broker tells only its own log."""
        claims = _claims(self._latest)
        if (left := _seconds_left(claims)) <= 0:
            return f"It expired {-left:,.0f} s ago. Check what renews it, and this machine's clock."
        if not claims:
            return "It is not a JWT, which most brokers ask for. The broker's log has the reason."
        issuer, audience = (quoted(claims.get(name), 200) for name in ("iss", "aud"))
        return (
            f"Its issuer is {issuer} and its audience {audience}. "
            "Check that the broker expects those, and knows the issuer's keys. Its log has the reason."
        )


class _FromFile(Tokens):
    def current(self) -> str:
        token = credentials.read_secret(self._connection, "oauth_token").strip()
        if not _BEARER.fullmatch(token):
            path = self._connection.oauth_token_file
            raise UsageError(f"--oauth-token-file {path} must hold the token alone, on one line.")
        return token


@dataclass
class _Granted:
    text: str = field(repr=False)
    asked_at: float
    life: float
    used: bool = False

    def until(self, part: float) -> float:
        """The seconds until this part of its life is over. The wall clock also counts a machine's sleep."""
        return self.asked_at + part * self.life - time.time()


class _FromEndpoint(Tokens):
    """A token in use is replaced halfway through its life, so that a login seldom waits for the endpoint."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._lock = threading.Lock()
        self._granted = _Granted("", 0, 0)
        self._failure: tuple[Failure, float] | None = None  # And until when it stands for a new request.

    def current(self) -> str:
        with self._lock:
            if self._granted.until(0.98) <= 0:
                self._granted = self._request_sparingly()
            if not (granted := self._granted).used:
                granted.used = True
                spawn("oauth", lambda: self._replace(granted))
            return granted.text

    def refused(self) -> str:
        self._granted = _Granted("", 0, 0)  # The issuer may have revoked it, or changed its keys.
        return super().refused()

    def _replace(self, old: _Granted) -> None:
        time.sleep(max(old.until(0.5), 0))
        warned = False
        while self._granted is old and old.until(1) > 0:
            try:
                self._granted = _request(self._connection)
            except Failure as failure:
                if not warned:
                    log.warning("cannot renew the token yet: %s", failure)
                warned = True
                time.sleep(max(old.life / 50, RETRY_SECONDS))

    def _request_sparingly(self) -> _Granted:
        """Each of a process's clients keeps trying to connect."""
        if not self._failure or time.monotonic() > self._failure[1]:
            try:
                return _request(self._connection)
            except Failure as failure:
                self._failure = failure, time.monotonic() + RETRY_SECONDS
        raise type(self._failure[0])(*self._failure[0].args)


@functools.lru_cache(maxsize=1)
def tokens_for(connection: Connection) -> Tokens:
    """All of a process's clients share a token."""
    return (_FromFile if connection.oauth_token_file else _FromEndpoint)(connection)


def _request(connection: Connection) -> _Granted:
    endpoint, asked_at = f"The token endpoint {connection.oauth_token_url}", time.time()
    try:
        status, answer = _post(connection, in_header=True)
        if status in (400, 401):  # RFC 6749 has two places for the secret, and some endpoints know only one.
            again = _post(connection, in_header=False)
            if again[0] == 200 or answer.get("error") in (None, "invalid_client", "invalid_request"):
                status, answer = again
    except credentials.Untrusted as error:
        raise UsageError(f"{endpoint} {error}. Add its authority to --tls-ca.") from None
    except credentials.Unanswered as error:
        raise Interrupted(f"{endpoint} {error}. Check that it runs, and --oauth-token-url.") from None
    if status >= 500 or status in (408, 429):
        raise Interrupted(f"{endpoint} is failing (HTTP {status}). Look at its log.")
    if (code := str(answer.get("error"))) in _MENDS or status in (400, 401, 403):
        code, mend = (code, _MENDS[code]) if code in _MENDS else (f"HTTP {status}", _MENDS["invalid_client"])
        raise UsageError(f"{endpoint} refused the client {connection.oauth_client_id!r} ({code}). {mend}")
    token = answer.get("access_token")
    if status != 200 or type(token) is not str or not _BEARER.fullmatch(token):
        raise UsageError(f"{endpoint} gave no access_token (HTTP {status}). Check --oauth-token-url.")
    return _Granted(token, asked_at, _life(answer.get("expires_in"), token))


def _post(connection: Connection, *, in_header: bool) -> tuple[int, dict[str, Any]]:
    url, client = connection.oauth_token_url or "", connection.oauth_client_id or ""
    secret = credentials.read_secret(connection, "oauth_client_secret")
    form, headers = {"grant_type": "client_credentials"}, {"Accept": "application/json"}
    if connection.oauth_scope:
        form["scope"] = connection.oauth_scope
    if in_header:
        headers |= credentials.basic_login(urllib.parse.quote_plus(client), urllib.parse.quote_plus(secret))
    else:
        form |= {"client_id": client, "client_secret": secret}
    request = urllib.request.Request(url, urllib.parse.urlencode(form).encode(), headers)
    trust = _trust(connection) if credentials.is_https(url) else None
    status, body = credentials.ask(request, trust, TIMEOUT_SECONDS, 1 << 20)
    return status, _object(body)


def _trust(connection: Connection) -> ssl.SSLContext:
    """Brokers with a private authority often have a public issuer."""
    context = credentials.trusting(connection, "tls_ca")
    context.load_default_certs()
    return context


def _life(expires_in: Any, token: str) -> float:
    """A broker goes by the token's own expiry. If that seems past, this machine's clock is wrong."""
    lives = [_seconds_left(_claims(token))]
    with suppress(TypeError, ValueError, OverflowError):
        lives.append(float(expires_in))  # Some endpoints write it as text.
    life = min((each for each in lives if 0 < each < math.inf), default=ASSUMED_SECONDS)
    return min(max(life, 1), 86_400)


def _claims(token: str) -> dict[str, Any]:
    """A JWT's, unverified."""
    try:
        return _object(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}


def _seconds_left(claims: dict[str, Any]) -> float:
    try:
        return float(claims["exp"] - time.time())
    except (KeyError, TypeError, OverflowError):
        return math.inf


def _object(text: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict)
    except (ValueError, RecursionError):
        return {}
