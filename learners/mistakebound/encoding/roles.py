"""Tells a record's label, id and weight from its features."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding import columns, rows, values
from mistakebound.encoding.amounts import amount
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.labels import ManyLabels, TwoLabels
from mistakebound.encoding.readings import Reading
from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings

Id = str | int | float | None

MAX_ID_LENGTH = 1024
_MAX_WEIGHT = 1e30  # A greater one counts as this, so that no sum of them overflows.


class LabelOnly(dict[str, Any]):
    """A record that can only be a late label for its id, whatever other fields it has."""


class Unsaid(dict[str, Any]):
    """Its format cannot tell its label from none. So as a record's own, a negative is only assumed."""


class Fields:
    def __init__(self, settings: Settings) -> None:
        self._label, self._id, self._ignore, self._weight = (
            settings.label,
            settings.id,
            set(settings.ignore) - {settings.event_time},  # Ages are counted from it.
            settings.weight,
        )
        self._times = settings.time_fields()
        self._nested = "." in "".join(
            (settings.label, settings.id or "", settings.weight or "", *self._times)
        )
        self.reading, name = Reading(settings), settings.label or "y"
        self.labels = ManyLabels(name) if settings.multiclass else TwoLabels(name, settings.positive)
        self.role_of = self.reading.role_of

    def is_a_category(self, value: object) -> bool:
        """Whether it is the same category in a categorical field as in any other."""
        with suppress(Rejection):
            read = partial(self.reading.features, "", value=value)
            return self.reading.opened("x", value) is value and read(None)[:1] == read("categorical")
        return False

    def flat(self, record: dict[str, Any]) -> dict[str, Any]:
        """With the label, id, weight and times under their own names. It may be the record itself."""
        return rows.flatten(record, self.reading) if self._nested else record

    def flat_columns(self, fields: Columns) -> Columns:
        return columns.flatten(fields, self.reading) if self._nested else fields

    def split(self, record: dict[str, Any]) -> tuple[dict[str, Any], object, Id]:
        """The fields that give features or the weight, the label as it came, and the id."""
        fields = dict(self.flat(record))
        label = fields.pop(self._label, None) if self._label else None
        identity = checked_id(self._id, fields.pop(self._id, None)) if self._id else None
        for name in self._ignore:
            fields.pop(name, None)
        return fields, label, identity

    def split_columns(self, fields: Columns, size: int, read_labels: bool) -> tuple[Columns, Ints, list[Id]]:
        """The same for a run of records, with the labels read. Raises Irregular if any would be rejected."""
        fields = dict(self.flat_columns(fields))
        if self._nested and any(map(columns.is_nested, fields.values())):
            raise Irregular  # The label or the id may be in there.
        labels, cells = np.zeros(size, np.int32), fields.pop(self._label, None) if self._label else None
        ids: Sequence[Id] = fields.pop(self._id, ()) if self._id else ()
        try:
            checked = _checked_ids(self._id, ids) or [None] * size
        except Rejection:
            raise Irregular from None
        if read_labels and cells is not None:
            if isinstance(self.labels, ManyLabels) and not _is_uniform(cells):
                raise Irregular
            distinct, places = columns.read_distinct(cells, self.labels.spelled)
            labels = np.array(distinct)[places]
        return {name: cells for name, cells in fields.items() if name not in self._ignore}, labels, checked

    def id_or_key(self, identity: Id, key: bytes | None) -> Id:
        """A key is text, or JSON as Kafka Connect writes it: a string, or an object with the id's field."""
        if identity is not None or not key:
            return identity
        with suppress(UnicodeDecodeError, Rejection):
            value = text = key.decode()
            if text[0] in '"{':
                with suppress(msgspec.DecodeError, RecursionError):
                    value = msgspec.json.decode(text)
            if text.isprintable():
                return checked_id(self._id, value.get(self._id, text) if isinstance(value, dict) else value)
        return None

    def is_only_a_label(self, record: dict[str, Any]) -> bool:
        """Whether it has the label's field, even as null, and nothing else but its id and time."""
        fields = self.flat(record)
        return self._label in fields and (
            type(record) is LabelOnly or fields.keys() - self._times <= {self._label, self._id}
        )

    def weight(self, fields: dict[str, Any]) -> float:
        return read_weight(self._weight, fields.get(self._weight)) if self._weight else 1.0

    def weights(self, fields: Columns, size: int) -> Floats:
        if (name := self._weight) is None or name not in fields:
            return np.ones(size)
        distinct, places = columns.read_distinct(fields[name], lambda cell: read_weight(name, cell))
        return np.array(distinct)[places]


def checked_id(name: str | None, identity: object) -> Id:
    if isinstance(identity, str):
        if len(identity) <= MAX_ID_LENGTH:
            return identity.strip() or None
    elif identity is None or type(identity) is int:
        return identity
    elif isinstance(identity, float) and not math.isinf(identity):
        return None if math.isnan(identity) else identity
    message = f"the id in field {quoted(name)} must be a number, or at most {MAX_ID_LENGTH:,} characters"
    if isinstance(identity, dict) and identity:  # Such as MongoDB's {"$oid": …}.
        message += f"; it is an object, so name a field in it, such as {quoted(f'{name}.{min(identity)}')}"
    raise Rejection(Reason.BAD_ID, message)


def _checked_ids(name: str | None, cells: Sequence[Any]) -> list[Id]:
    """The usual kinds take no step of Python each."""
    ids = list(cells)
    kinds = set(map(type, ids))
    if kinds <= {int, type(None)}:
        return ids
    if kinds == {str} and max(map(len, ids)) <= MAX_ID_LENGTH and all(stripped := list(map(str.strip, ids))):
        return list(stripped)
    return list(map(checked_id, repeat(name), ids))


def _is_uniform(cells: Sequence[Any]) -> bool:
    """To a dict true is 1, and as classes they differ."""
    return not isinstance(cells, np.ndarray) and (
        bool not in (kinds := set(map(type, cells))) or len(kinds) == 1
    )


def read_weight(name: str, value: object) -> float:
    try:
        weight = values.meaning(name, value)
        if isinstance(weight, str) and len(weight) <= values.SHORT:
            weight = (amount(weight) or [weight])[0]
    except Rejection:
        weight = math.inf
    if weight is None:
        return 1.0
    if not (isinstance(weight, float) and 0 <= weight < math.inf):
        message = f"the weight {quoted(value)} in field {quoted(name)} is not a finite number of at least 0"
        raise Rejection(Reason.BAD_VALUE, message, field=name)
    return min(weight, _MAX_WEIGHT)


def id_text(identity: Id) -> str | None:
    """17, 17.0 and "17" are one id."""
    return str(identity) if type(identity) in (str, int) else values.category("id", identity)


def id_texts(identities: list[Id]) -> list[str]:
    """With "" for a missing one."""
    if set(map(type, identities)) <= {str, int}:
        return list(map(str, identities))
    return ["" if identity is None else id_text(identity) or "" for identity in identities]
