"""A reader for each schema that messages name. Schemas are fetched beside the loop, at a bounded rate."""

import functools
import time
from collections import OrderedDict
from concurrent.futures import Future, wait
from typing import NamedTuple

from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.errors import Unavailable
from perceptrond.messages.framing import id_of
from perceptrond.messages.registry import Absent, Registry
from perceptrond.messages.schema import Reader, Schema
from perceptrond.settings import MessageSettings
from perceptrond.threads import spawn

PATIENCE_SECONDS = 1.0  # How long the loop may be held.
LOOKUPS_A_SECOND, BURST = 20, 100
RETRY_SECONDS = 1.0
REFUSAL_SECONDS = 60.0
ABANDON_SECONDS = 300.0  # An answer that trickles in meets no timeout.
MAX_READERS, MAX_REFUSALS = 1000, 10_000


class Key(NamedTuple):
    """An id may mean another schema on another topic."""

    prefix: bytes
    topic: str | None


class _Lookup(NamedTuple):
    result: Future[Reader | str]  # Or why there is no reader.
    began: float
    held_back: bool


class Readers:
    """One thread uses it."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._readers: OrderedDict[Key, Reader] = OrderedDict()
        self._refusals: OrderedDict[Key, tuple[str, float]] = OrderedDict()  # Why, and until when.
        self._lookups: dict[Key, _Lookup] = {}
        self._next_lookup = -float("inf")
        self._trouble: str | None = None  # The latest lookup's.

    def get(self, key: Key, deadline: float) -> Reader:
        """Raises a Rejection if there can be none, or Unavailable if that is not known by the deadline."""
        if key not in self._readers and not self._refusal(key):
            self._look_up(key, deadline)
        if reader := self._readers.get(key):
            self._readers.move_to_end(key)
            return reader
        raise Rejection(Reason.UNKNOWN_SCHEMA, self._refusals[key][0])

    def _refusal(self, key: Key) -> bool:
        return key in self._refusals and time.monotonic() < self._refusals[key][1]

    def _look_up(self, key: Key, deadline: float) -> None:
        lookup = self._lookups.get(key) or self._start(key)
        if not self._trouble:
            wait([lookup.result], max(min(deadline, lookup.began + PATIENCE_SECONDS) - time.monotonic(), 0))
        self._collect()
        if key not in self._readers and not self._refusal(key):
            raise Unavailable(self._trouble or self._delay(key, lookup))

    def _start(self, key: Key) -> _Lookup:
        now = time.monotonic()
        self._next_lookup = max(self._next_lookup, now - BURST / LOOKUPS_A_SECOND) + 1 / LOOKUPS_A_SECOND
        pause = max(self._next_lookup - now, RETRY_SECONDS if self._trouble else 0)
        result = spawn("registry", lambda: self._fetch(key, pause))
        return self._lookups.setdefault(key, _Lookup(result, now, held_back=pause > 0))

    def _fetch(self, key: Key, pause: float) -> Reader | str:
        time.sleep(pause)
        try:
            return _reader_of(self._registry.schema(id_of(key.prefix), key.topic))
        except Absent:
            return (
                f"the registry has no schema with the id {id_of(key.prefix)}; is it the producer's registry?"
            )
        except (Unavailable, ImportError, MemoryError, OSError):  # None is the schema's fault.
            raise
        except Exception as error:  # Each library has errors of its own.
            return (
                f"the schema with the id {id_of(key.prefix)} cannot be used: {quoted(described(error), 200)}"
            )

    def _collect(self) -> None:
        now = time.monotonic()
        for key, lookup in list(self._lookups.items()):
            if lookup.result.done():
                del self._lookups[key]
                try:
                    self._keep(key, lookup.result.result())
                    self._trouble = None
                except Unavailable as error:
                    self._trouble = str(error)
            elif now - lookup.began > ABANDON_SECONDS:
                del self._lookups[key]

    def _keep(self, key: Key, found: Reader | str) -> None:
        self._refusals.pop(key, None)
        if isinstance(found, Reader):
            self._readers[key] = found
        else:
            self._refusals[key] = found, time.monotonic() + REFUSAL_SECONDS
        for kept, limit in ((self._readers, MAX_READERS), (self._refusals, MAX_REFUSALS)):
            if len(kept) > limit:
                kept.popitem(last=False)

    def _delay(self, key: Key, lookup: _Lookup) -> str:
        registry = f"The schema registry at {self._registry.url}"
        if lookup.held_back:
            return (
                f"{registry} is asked about {LOOKUPS_A_SECOND} new ids a second, and messages name more, "
                "so learning waits. Look at the rejections, and at their producer."
            )
        return f"{registry} has not yet given schema {id_of(key.prefix)}, so learning waits."


@functools.lru_cache(maxsize=1)
def shared_readers(settings: MessageSettings) -> Readers:
    """All of a process's models have one cache, and one rate."""
    return Readers(Registry(settings))


def described(error: Exception) -> str:
    return str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}".removesuffix(": ")


def _reader_of(schema: Schema) -> Reader:
    """A format's libraries are loaded only where it is used."""
    match schema.kind:
        case "AVRO":
            from perceptrond.messages.avro import AvroReader

            return AvroReader(schema)
        case "PROTOBUF":
            from perceptrond.messages.protobuf import ProtobufReader

            return ProtobufReader(schema)
        case "JSON":
            from perceptrond.messages.json_schema import JsonSchemaReader

            return JsonSchemaReader(schema)
    raise ValueError(f"its type is {schema.kind}, not AVRO, PROTOBUF or JSON")
