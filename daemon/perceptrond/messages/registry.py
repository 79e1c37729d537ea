"""A client of Confluent's schema-registry API. Its files are read for each request, so they may change."""

import re
import urllib.parse
import urllib.request
import uuid
from typing import TypeVar

import msgspec

from mistakebound.rejection import quoted
from perceptrond import credentials
from perceptrond.errors import Unavailable, UsageError
from perceptrond.messages.schema import Schema
from perceptrond.settings import MessageSettings

T = TypeVar("T")

TIMEOUT_SECONDS = 10
MAX_SCHEMA_BYTES = 8 << 20  # With all that it imports.
MAX_REFERENCES = 500
_ABSENT = (40401, 40402, 40403)  # No such subject, version or schema.
_CONTEXT = re.compile(r"^:\.[^:]*:")
_PASSWORD = "schema_registry_password"
_ACCEPT = "application/vnd.schemaregistry.v1+json, application/json"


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
    subject: str | None = None

    def imports(self) -> list[_Reference]:
        """A subject that names no context is in this schema's."""
        context = "".join(_CONTEXT.findall(self.subject or ""))
        return [
            each
            if _CONTEXT.match(each.subject)
            else _Reference(each.name, context + each.subject, each.version)
            for each in self.references or ()
        ]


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
    if not credentials.is_plain_url(url):
        raise UsageError("--schema-registry must be one URL, such as https://registry.example.com:8081.")
    if bool(username) != bool(settings.schema_registry_password_file or settings.schema_registry_password):
        raise UsageError(
            "--schema-registry-username goes with --schema-registry-password-file, "
            "or with PERCEPTROND_SCHEMA_REGISTRY_PASSWORD."
        )
    if settings.schema_registry_ca and not credentials.is_https(url):
        raise UsageError("--schema-registry-ca needs an https:// URL in --schema-registry.")
    credentials.read_secret(settings, _PASSWORD)
    if settings.schema_registry_ca:
        credentials.trusting(settings, "schema_registry_ca")


class Registry:
    def __init__(self, settings: MessageSettings) -> None:
        self._settings = settings
        self.url = (settings.schema_registry or "").rstrip("/")

    def schema(self, identity: int | uuid.UUID, topic: str | None = None) -> Schema:
        """Raises Absent, Unavailable, or ValueError for a schema that is over the limits."""
        path = f"schemas/{'ids' if type(identity) is int else 'guids'}/{identity}"
        # Each context numbers its own schemas, and the subject tells the registry which is meant.
        query = {"subject": f"{topic}-value"} if topic and type(identity) is int else {}
        root = self._registered(path, query)
        kind = root.schema_type or "AVRO"
        # Only Protobuf has this form, and registries refuse it for any other.
        form = {"format": "serialized"} if kind == "PROTOBUF" else {}
        text = self._registered(path, query | form).schema if form else root.schema
        texts: dict[str, str] = {}
        wanted, size = root.imports() if kind != "JSON" else [], len(text)
        while wanted:  # Depth first, and the first to have a name keeps it.
            if (reference := wanted.pop(0)).name in texts:
                continue
            path = f"subjects/{urllib.parse.quote(reference.subject, safe='')}/versions/{reference.version}"
            try:
                found = self._registered(path, {"deleted": "true"} | form)
            except Absent:
                raise ValueError(f"the registry lacks its import {quoted(reference.name)}") from None
            texts[reference.name] = found.schema
            wanted[:0] = found.imports()
            size += len(found.schema)
            if len(texts) > MAX_REFERENCES or size > MAX_SCHEMA_BYTES:
                raise ValueError(f"its imports are over the limit of {MAX_REFERENCES} schemas or 8 MiB")
        return Schema(kind, text, texts)

    def _registered(self, path: str, query: dict[str, str]) -> _Registered:
        """A subject that is of no use is taken out of `query`."""
        status, body = self._get(path, query)
        if "subject" in query and status in (403, 404):  # The producer names its subjects in another way.
            del query["subject"]
            status, body = self._get(path, query)
        if status == 404 and _error_code(body) not in _ABSENT:
            # A wrong URL, or a proxy with nothing behind it, answers so too. That must not cost records.
            self._decoded(*self._get("schemas/types", {}), list[str])
            status, body = self._get(path, query)
        if status == 404:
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

    def _get(self, path: str, query: dict[str, str]) -> tuple[int, bytes]:
        settings, headers = self._settings, {"Accept": _ACCEPT}
        url = f"{self.url}/{path}?{urllib.parse.urlencode(query)}".removesuffix("?")
        try:
            trust = (
                credentials.trusting(settings, "schema_registry_ca")
                if credentials.is_https(self.url)
                else None
            )
            if username := settings.schema_registry_username:
                headers |= credentials.basic_login(username, credentials.read_secret(settings, _PASSWORD))
            request = urllib.request.Request(url, headers=headers)
            return credentials.ask(request, trust, TIMEOUT_SECONDS, MAX_SCHEMA_BYTES)
        except UsageError as error:
            raise self._unavailable("cannot be asked", str(error)) from None
        except credentials.Untrusted as error:
            raise self._unavailable(str(error), "Give its authority with --schema-registry-ca.") from None
        except credentials.Unanswered as error:
            raise self._unavailable(str(error), "Start it, or check --schema-registry.") from None

    def _unavailable(self, trouble: str, mend: str) -> Unavailable:
        return Unavailable(f"The schema registry at {self.url} {trouble}, so learning waits. {mend}")


def _error_code(body: bytes) -> int:
    try:
        return msgspec.json.decode(body, type=_Error).error_code
    except (ValueError, RecursionError):
        return 0
