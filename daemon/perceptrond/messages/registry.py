"""A client of Confluent's schema-registry API. Its files are read for each request, so they may change."""

import base64
import re
import ssl
import urllib.error
import urllib.parse
import urllib.request
import uuid
from typing import TypeVar

import msgspec

from mistakebound.rejection import quoted
from perceptrond.errors import Unavailable, UsageError
from perceptrond.messages.schema import Schema
from perceptrond.settings import MessageSettings

T = TypeVar("T")

TIMEOUT_SECONDS = 10
MAX_SCHEMA_BYTES = 8 << 20  # With all that it imports.
MAX_REFERENCES = 500
_ABSENT = (40401, 40402, 40403)  # No such subject, version or schema.
_ACCEPT = "application/vnd.schemaregistry.v1+json, application/json"
_URL = re.compile(
    r"https?://(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?(/[\w.~%:/-]*)?", re.ASCII | re.IGNORECASE
)


class Absent(Exception):
    """The registry works, and has no such schema."""


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None


class _Error(msgspec.Struct):
    error_code: int = 0


def check(settings: MessageSettings) -> None:
    """Refuses settings that cannot work. It makes no request, and never repeats the URL."""
    url, username = settings.schema_registry, settings.schema_registry_username
    if url is None:
        if username or settings.schema_registry_password_file or settings.schema_registry_ca:
            raise UsageError("The --schema-registry-… settings need --schema-registry.")
        return
    if "@" in url:
        raise UsageError(
            "--schema-registry must not hold a user or a password. "
            "Give them with --schema-registry-username and --schema-registry-password-file."
        )
    if not (parts := _URL.fullmatch(url)) or int(parts[2] or 0) > 65535:
        raise UsageError("--schema-registry must be one URL, such as https://registry.example.com:8081.")
    if bool(username) != bool(settings.schema_registry_password_file or settings.schema_registry_password):
        raise UsageError(
            "--schema-registry-username goes with --schema-registry-password-file, "
            "or with PERCEPTROND_SCHEMA_REGISTRY_PASSWORD."
        )
    if settings.schema_registry_ca and not url.lower().startswith("https"):
        raise UsageError("--schema-registry-ca needs an https:// URL in --schema-registry.")
    _password(settings)
    if settings.schema_registry_ca:
        _tls_context(settings)


class Registry:
    def __init__(self, settings: MessageSettings) -> None:
        self._settings = settings
        self.url = (settings.schema_registry or "").rstrip("/")

    def schema(self, identity: int | uuid.UUID) -> Schema:
        """Raises Absent, Unavailable, or ValueError for a schema that is over the limits."""
        root = self._registered(f"schemas/{'ids' if type(identity) is int else 'guids'}/{identity}?")
        kind, size = root.schema_type or "AVRO", len(root.schema)
        texts: dict[str, str] = {}
        wanted = list(root.references or ()) if kind != "JSON" else []
        while wanted:
            if (reference := wanted.pop()).name in texts:
                continue
            subject = urllib.parse.quote(reference.subject, safe="")
            try:
                found = self._registered(f"subjects/{subject}/versions/{reference.version}?deleted=true&")
            except Absent:
                raise ValueError(f"the registry lacks its import {quoted(reference.name)}") from None
            texts[reference.name] = found.schema
            wanted += found.references or ()
            size += len(found.schema)
            if len(texts) > MAX_REFERENCES or size > MAX_SCHEMA_BYTES:
                raise ValueError(f"its imports are over the limit of {MAX_REFERENCES} schemas or 8 MiB")
        return Schema(kind, root.schema, texts)

    def _registered(self, path: str) -> _Registered:
        path += "format=serialized"
        status, body = self._get(path)
        if status in (400, 404, 422) and _error_code(body) not in _ABSENT:
            # A wrong URL, or a proxy with nothing behind it, answers so too. That must not cost records.
            self._decoded(*self._get("schemas/types"), list[str])
            status, body = self._get(path)
        if status in (400, 404, 422):
            raise Absent
        if len(body) > MAX_SCHEMA_BYTES:
            raise ValueError("it is over the limit of 8 MiB")
        return self._decoded(status, body, _Registered)

    def _decoded(self, status: int, body: bytes, shape: type[T]) -> T:
        if status in (401, 403):
            raise self._unavailable(
                f"refuses the login (HTTP {status})",
                "Check --schema-registry-username and its password, and that it may read the subjects.",
            )
        if status >= 500 or status in (408, 429):
            raise self._unavailable(f"is failing (HTTP {status})", "Look at its log.")
        try:
            if status == 200:
                return msgspec.json.decode(body, type=shape)
        except (ValueError, RecursionError):
            pass
        raise self._unavailable(
            f"does not answer as Confluent's API does (HTTP {status})",
            "Check the path in --schema-registry: Apicurio's ends in /apis/ccompat/v6 or v7.",
        )

    def _get(self, path: str) -> tuple[int, bytes]:
        request = urllib.request.Request(f"{self.url}/{path}", headers={"Accept": _ACCEPT})
        # With no handler of redirects, the password goes to no other address.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        try:
            if self.url.lower().startswith("https"):
                opener.add_handler(urllib.request.HTTPSHandler(context=_tls_context(self._settings)))
            if username := self._settings.schema_registry_username:
                login = f"{username}:{_password(self._settings)}".encode()
                request.add_header("Authorization", f"Basic {base64.b64encode(login).decode()}")
            with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                return response.status, response.read(MAX_SCHEMA_BYTES + 1)
        except UsageError as error:
            raise self._unavailable("cannot be asked", str(error)) from None
        except Exception as error:  # Whatever it is, it says nothing about the schema.
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            if isinstance(cause, ssl.SSLCertVerificationError):
                trouble = f"has a certificate that is not trusted ({cause.verify_message.rstrip('.')})"
                raise self._unavailable(trouble, "Give its authority with --schema-registry-ca.") from None
            why = getattr(cause, "strerror", None) or type(cause).__name__
            raise self._unavailable(
                f"does not answer ({why})", "Start it, or check --schema-registry."
            ) from None

    def _unavailable(self, trouble: str, mend: str) -> Unavailable:
        return Unavailable(f"The schema registry at {self.url} {trouble}, so learning waits. {mend}")


def _error_code(body: bytes) -> int:
    try:
        return msgspec.json.decode(body, type=_Error).error_code
    except (ValueError, RecursionError):
        return 0


def _tls_context(settings: MessageSettings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.schema_registry_ca)
    except OSError:
        raise UsageError(
            f"--schema-registry-ca {settings.schema_registry_ca} holds no PEM certificate."
        ) from None


def _password(settings: MessageSettings) -> str:
    path = settings.schema_registry_password_file
    if path is None:
        return settings.schema_registry_password or ""
    try:
        password = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        why = getattr(error, "strerror", "it is not UTF-8 text")
        raise UsageError(f"Cannot read --schema-registry-password-file {path}: {why}.") from None
    if not password:
        raise UsageError(f"--schema-registry-password-file {path} is empty. Put the password in it.")
    return password
