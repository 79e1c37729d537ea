"""Tells a record's label and id from its features."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mistakebound.config import Roles
from mistakebound.encoding import columns, rows, values
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import Reason, Rejection, quoted

Id = str | int | float | None

MAX_ID_LENGTH = 1024
_LABELS: dict[float | str, int] = {1.0: 1, "yes": 1, 0.0: -1, -1.0: -1, "no": -1}


class Labels:
    """Reads a label as ±1, or as UNLABELLED if it is missing."""

    def __init__(self, name: str, positive: object) -> None:
        self._name = name
        self._positive = self._comparable(positive)
        if self._positive is None and positive is not None:
            raise ValueError(f"the positive label cannot be {quoted(positive)}, which means a missing value")

    def read(self, value: object) -> int:
        comparable = self._comparable(value)
        if comparable is None:
            return UNLABELLED
        if self._positive is not None:
            return 1 if comparable == self._positive else -1
        if comparable not in _LABELS:
            raise Rejection(
                Reason.BAD_LABEL,
                f"the label {quoted(value)} in field {quoted(self._name)} is not "
                "1, true, yes, 0, -1, false or no",
                "; name the positive label with {positive}",
            )
        return _LABELS[comparable]

    def _comparable(self, value: object) -> float | str | None:
        try:
            meant = values.meaning(self._name, value)
        except Rejection as rejection:
            raise Rejection(Reason.BAD_LABEL, f"the label in {rejection.cause}", rejection.mend) from None
        return meant.casefold() if isinstance(meant, str) else meant


class Fields:
    def __init__(self, roles: Roles) -> None:
        self._label, self._id, self._ignore = roles.label, roles.id, roles.ignore
        self._nested = "." in roles.label + (roles.id or "")
        self.labels = Labels(roles.label or "y", roles.positive)
        self.roles = {
            name: role for role in ("categorical", "text", "ignore") for name in getattr(roles, role)
        }

    def role_of(self, name: str) -> str | None:
        if name in self.roles or "." not in name:
            return self.roles.get(name)
        outer = [known for known in self.roles if name.startswith(known + ".")]
        return self.roles[max(outer, key=len)] if outer else None

    def split(self, record: dict[str, Any]) -> tuple[dict[str, Any], object, Id]:
        """The fields that give features, the label as it came, and the id."""
        fields = dict(rows.flatten(record) if self._nested else record)
        label = fields.pop(self._label, None) if self._label else None
        identity = self._checked(fields.pop(self._id, None)) if self._id else None
        for name in self._ignore:
            fields.pop(name, None)
        return fields, label, identity

    def split_columns(self, fields: Columns, size: int, read_labels: bool) -> tuple[Columns, Ints, list[Id]]:
        """The same for a run of records, with the labels read. Raises Irregular if any would be rejected."""
        fields = columns.flatten(fields) if self._nested else dict(fields)
        if self._nested and any(map(columns.is_nested, fields.values())):
            raise Irregular  # The label or the id may be in there.
        labels, cells = np.zeros(size, np.int8), fields.pop(self._label, None) if self._label else None
        if read_labels and cells is not None:
            distinct, places = columns.read_distinct(cells, self.labels.read)
            labels = np.array(distinct)[places]
        ids: Sequence[Id] = fields.pop(self._id, ()) if self._id else ()
        try:
            checked = list(map(self._checked, ids)) or [None] * size
        except Rejection:
            raise Irregular from None
        return {name: cells for name, cells in fields.items() if name not in self._ignore}, labels, checked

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
