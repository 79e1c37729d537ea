"""What every login needs: a secret from a file, whom to trust, and a request that gives no secret away."""

import base64
import re
import ssl
import urllib.error
import urllib.request
from pathlib import Path

from perceptrond.errors import Failure, UsageError
from perceptrond.settings import flag

MAX_SECRET_CHARACTERS = 1 << 16
# With no user and no query, so that it may be shown.
_URL = re.compile(
    r"https?://(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?(/[\w.~%:/-]*)?", re.ASCII | re.IGNORECASE
)


class Unanswered(Failure):
    """Its text completes "The server …"."""


class Untrusted(Unanswered):
    pass


def is_plain_url(url: str) -> bool:
    return bool((parts := _URL.fullmatch(url)) and int(parts[2] or 0) <= 65535)


def is_https(url: str | None) -> bool:
    return (url or "").lower().startswith("https")


def read_secret(settings: object, name: str) -> str:
    """From the file that the setting NAME_file names, as it is now. Without one, the setting NAME."""
    path: Path | None = getattr(settings, f"{name}_file")
    if path is None:
        return getattr(settings, name) or ""
    source = flag(f"{name}_file", str(path))
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_SECRET_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{source} is not UTF-8 text.") from None
    if len(text) > MAX_SECRET_CHARACTERS:
        raise UsageError(f"{source} is over the limit of 64 KiB. Is it the right file?")
    if not (secret := text.rstrip("\r\n")):
        raise UsageError(f"{source} is empty. Put the {name.rpartition('_')[2]} in it.")
    return secret


def trusting(settings: object, name: str) -> ssl.SSLContext:
    """Trusts the authorities in the file that this setting names, or else the system's."""
    path: Path | None = getattr(settings, name)
    try:
        context = ssl.create_default_context(cafile=path)
    except OSError as error:
        raise UsageError(f"{flag(name, str(path))} holds no PEM certificate ({why(error)}).") from None
    # Python 3.13 sets this, and so refuses an authority made by a plain `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def why(error: object) -> str:
    """In a few words, none of which a server chose."""
    reason = error.reason if isinstance(error, ssl.SSLError) else None
    return str(reason or getattr(error, "strerror", None) or type(error).__name__)


def basic_login(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def ask(
    request: urllib.request.Request, trust: ssl.SSLContext | None, seconds: float, limit: int
) -> tuple[int, bytes]:
    """The status, and the body up to one byte past `limit`. Raises Unanswered."""
    # With no handler of redirects, a secret goes to no other address.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    if trust:
        opener.add_handler(urllib.request.HTTPSHandler(context=trust))
    try:
        with opener.open(request, timeout=seconds) as response:
            return response.status, response.read(limit + 1)
    except Exception as error:  # http.client has errors of its own, which quote the answer.
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise Untrusted(
                f"has a certificate that is not trusted ({cause.verify_message.rstrip('.')})"
            ) from None
        raise Unanswered(f"does not answer ({why(cause)})") from None
