"""When a message happened, where its own fields say so."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mistakebound.encoding import columns, times
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.events import UNDATED
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings


class Stamps:
    def __init__(self, settings: Settings) -> None:
        self._own, self._late = settings.event_time or "", settings.label_time or settings.event_time or ""
        self._names = tuple(self._own + mark for mark in "=:.#") if self._own else ()
        self._order = settings.date_order

    def is_feature(self, name: str) -> bool:
        """Whether the event time gave this name."""
        return name == self._own or name.startswith(self._names)

    def of_row(self, flat: dict[str, Any], labelled: bool, only_label: bool) -> tuple[int, bool]:
        """Its time, and whether it can only be a label, as it can if it has a label's time and no other."""
        own = flat.get(self._own) if self._own else None
        return self._read(own, flat.get(self._late), labelled, only_label)

    def of_columns(
        self, flat: Columns, labelled: list[bool], only_label: list[bool]
    ) -> tuple[Sequence[int], Sequence[bool]]:
        own, late = (
            _cells(flat.get(name) if name else None, len(labelled)) for name in (self._own, self._late)
        )
        try:
            stamps, verdicts = zip(*map(self._read, own, late, labelled, only_label), strict=True)
        except Rejection:
            raise Irregular from None
        return stamps, verdicts

    def _read(self, own: object, late: object, labelled: bool, only_label: bool) -> tuple[int, bool]:
        if not only_label and (stamp := times.instant(self._own, own, self._order)):
            return stamp, False
        if stamp := times.instant(self._late, late, self._order):
            return stamp, only_label or (labelled and bool(self._own))
        # A record should have a time, so the clock counts one without as wrong. A label need not.
        lacking = UNDATED if labelled or only_label or not self._own else 0
        return times.instant(self._own, own, self._order) or lacking, only_label


def _cells(cells: Sequence[Any] | None, size: int) -> list[Any]:
    if cells is None:
        return [None] * size
    distinct, places = columns.read_distinct(cells, lambda cell: cell)
    return list(map(distinct.__getitem__, np.asarray(places).tolist()))
