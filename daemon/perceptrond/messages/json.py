"""One JSON message into a record."""

import codecs
import json
import math
import re
from contextlib import suppress
from typing import Any

import msgspec

from mistakebound.encoding.encoder import Record
from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection, quoted
from perceptrond.messages.batch import Payload
from perceptrond.messages.connect import payload_of
from perceptrond.messages.framing import ID_PREFIX_SIZE
from perceptrond.messages.schema import too_deep

ENVELOPE = {"schema", "payload"}  # Kafka Connect's.
_FLOAT_DIGITS = 310
_OBJECT = re.compile(r'\s*\{\s*["}]')
_decode = msgspec.json.Decoder().decode


def too_large(message: bytes) -> Rejection:
    return Rejection(Reason.TOO_LARGE, f"the record has {len(message):,} bytes, over the limit of 1 MiB")


def parse(message: bytes) -> Any:
    """A message's JSON value."""
    if len(message) > MAX_RECORD_BYTES:
        raise too_large(message)
    try:
        try:
            return _decode(message)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _parse_leniently(message)
    except RecursionError:
        raise too_deep() from None


def _parse_leniently(message: bytes) -> Any:
    """What producers write though JSON forbids it, such as NaN. Otherwise, why the message is not JSON."""
    if message.startswith(b"\0"):
        return unregistered(message[ID_PREFIX_SIZE:])
    try:
        text = message.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError as error:
        raise Rejection(Reason.NOT_UTF8, f"the record is not UTF-8, at byte {error.start}") from None
    try:
        value = json.loads(
            text, parse_int=lambda digits: int(digits) if len(digits) < _FLOAT_DIGITS else math.inf
        )
    except json.JSONDecodeError as error:
        raise Rejection(
            Reason.NOT_JSON, f"the record is not JSON: {error.msg}, at character {error.pos}"
        ) from None
    if "\\ud" in text.lower():  # Half an emoji, from a text cut short, could not be written out again.
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def unregistered(body: bytes) -> Any:
    """A framed message's value where there is no registry, which only JSON can do without."""
    if body.lstrip().startswith(b"{"):
        with suppress(Rejection):
            return parse(body)
    raise Rejection(
        Reason.SCHEMA_REGISTRY,
        "the message has schema-registry framing and is not JSON, so it is Avro or Protobuf",
        "; pass {schema_registry}",
    )


def as_record(payload: Payload) -> Record:
    if not isinstance(payload, bytes):
        return record_of(payload)
    try:
        value = parse(payload)
    except Rejection as rejection:
        return rejection.with_traceback(None)
    return _not_object(value) if value is None else record_of(value)


def record_of(value: Any) -> Record:
    if type(value) is dict and len(value) == 2 and value.keys() == ENVELOPE:
        try:
            value = payload_of(value)
        except Rejection as rejection:
            return rejection.with_traceback(None)
    if type(value) is dict or isinstance(value, Rejection):
        return value
    return Rejection(Reason.TOMBSTONE, "the message is a tombstone") if value is None else _not_object(value)


def _not_object(value: object) -> Rejection:
    cause = f"the record is {quoted(value)}, not a JSON object"
    if type(value) is str and _OBJECT.match(value):
        cause += ": its JSON was encoded twice. Have the producer write the object, and not its text"
    return Rejection(Reason.NOT_OBJECT, cause)
