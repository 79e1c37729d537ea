"""From a message or a file's row to a record, its label and its id."""

import codecs
import json
import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding import columns, values
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.encoder import Encoder
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import MAX_DEPTH, MAX_RECORD_BYTES, Reason, Rejection, quoted
from perceptrond.errors import UsageError
from perceptrond.settings import ModelSettings

# A message's JSON, a row that is parsed already, a reader's refusal of one, or a tombstone.
Raw = bytes | dict[str, Any] | Rejection | None
Id = str | int | float | None

MAX_ID_LENGTH = 1024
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


def as_record(raw: Raw) -> dict[str, Any]:
    record = parse(raw) if isinstance(raw, bytes) else raw
    if type(record) is dict and len(record) == 2 and record.keys() == ENVELOPE:
        record = raw = record["payload"]
    if type(record) is dict:
        return record
    if isinstance(raw, Rejection):
        raise raw
    if raw is None:
        raise Rejection(Reason.TOMBSTONE, "the message is a tombstone")
    raise Rejection(Reason.NOT_OBJECT, f"the record is {quoted(record)}, not a JSON object")


class Fields:
    """Takes the label and the id out of records, which leaves their features."""

    def __init__(self, settings: ModelSettings) -> None:
        self._label, self._id = settings.label, settings.id
        self._nested = "." in settings.label + (settings.id or "")
        try:
            self._labels = values.Labels(settings.label, settings.positive)
        except ValueError as error:
            raise UsageError(f"--positive: {error}") from None

    def split(self, raw: Raw) -> tuple[dict[str, Any], int, Id]:
        record, label, identity = self.split_unread(raw)
        return record, self._labels.read(label), identity

    def split_unread(self, raw: Raw) -> tuple[dict[str, Any], object, Id]:
        """The same, with the label as it came."""
        record = as_record(raw)
        if self._nested:
            record = values.flatten(record)
        label = record.pop(self._label, None)
        return record, label, self._checked(record.pop(self._id, None)) if self._id else None

    def split_columns(self, fields: Columns) -> tuple[Columns, Ints, Sequence[Id]]:
        """The same for a run of records. Raises Irregular if any would be rejected."""
        absent = [None] * len(next(iter(fields.values())))
        if self._nested:
            fields = columns.flatten(fields)
            if any(map(columns.is_nested, fields.values())):
                raise Irregular  # The label or the id may be in there.
        labels, places = columns.read_distinct(fields.pop(self._label, absent), self._labels.read)
        try:
            ids = list(map(self._checked, fields.pop(self._id, absent))) if self._id else absent
        except Rejection:
            raise Irregular from None
        return fields, np.array(labels)[places], ids

    def _checked(self, identity: object) -> Id:
        if isinstance(identity, str):
            if len(identity) <= MAX_ID_LENGTH:
                return identity.strip() or None
        elif identity is None or type(identity) is int:
            return identity
        elif isinstance(identity, float) and not math.isinf(identity):
            return None if math.isnan(identity) else identity
        message = (
            f"the id in field {quoted(self._id)} must be a number, or at most {MAX_ID_LENGTH:,} characters"
        )
        raise Rejection(Reason.BAD_ID, message)


def id_text(identity: Id) -> str | None:
    """17, 17.0 and "17" are one id."""
    return identity if isinstance(identity, str) else values.category("id", identity)


def record_id(record: Raw, settings: ModelSettings) -> str | None:
    """A record's id as text, or None if it has none that can be read."""
    try:
        return id_text(Fields(settings).split_unread(dict(record) if isinstance(record, dict) else record)[2])
    except Rejection:
        return None


def new_encoder(settings: ModelSettings) -> Encoder:
    return Encoder(settings.ignore, settings.categorical, settings.text, settings.scale)
