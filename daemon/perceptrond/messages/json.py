"""One JSON message into a record."""

import codecs
import json
import math
from typing import Any

import msgspec

from mistakebound.engine import Record
from mistakebound.rejection import MAX_DEPTH, MAX_RECORD_BYTES, Reason, Rejection, quoted
from perceptrond.messages.batch import Payload

ENVELOPE = {"schema", "payload"}  # Kafka Connect's.
_FLOAT_DIGITS = 310
_decode = msgspec.json.Decoder().decode


def parse(message: bytes) -> Any:
    """A message's JSON value."""
    if len(message) > MAX_RECORD_BYTES:
        raise Rejection(Reason.TOO_LARGE, f"the record has {len(message):,} bytes, over the limit of 1 MiB")
    try:
        try:
            return _decode(message)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _parse_leniently(message)
    except RecursionError:
        raise Rejection(Reason.TOO_DEEP, f"the record is over the limit of {MAX_DEPTH} levels deep") from None


def _parse_leniently(message: bytes) -> Any:
    """What producers write though JSON forbids it, such as NaN. Otherwise, why the message is not JSON."""
    if message.startswith(b"\0"):
        raise Rejection(
            Reason.SCHEMA_REGISTRY,
            "the first byte is zero, which is schema-registry framing (Avro or Protobuf); send plain JSON",
        )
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


def as_record(payload: Payload) -> Record:
    try:
        record = parse(payload) if isinstance(payload, bytes) else payload
    except Rejection as rejection:
        return rejection.with_traceback(None)
    if type(record) is dict and len(record) == 2 and record.keys() == ENVELOPE:
        record = payload = record["payload"]
    if type(record) is dict or isinstance(record, Rejection):
        return record
    if payload is None:
        return Rejection(Reason.TOMBSTONE, "the message is a tombstone")
    return Rejection(Reason.NOT_OBJECT, f"the record is {quoted(record)}, not a JSON object")
