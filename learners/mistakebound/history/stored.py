"""The history as sections of a snapshot, so that a commit costs in proportion to what has changed.

Each commit adds a section: the entities that changed, and all those of the next stretch of keys. Read in
order, the sections give the table. One is dropped once later ones have swept every key.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from mistakebound.history import table as tables
from mistakebound.history.history import History
from mistakebound.history.table import DOUBT, ENTITY, MAX_NUMBERS
from mistakebound.numerics.arrays import Arrays, Ints
from mistakebound.numerics.storage import (
    Listing,
    load_listed,
    load_texts,
    require_all,
    save_listed,
    save_texts,
    stored,
)
from mistakebound.store.sections import Head, Section

_SWEEP = 1 << 16  # Stretches of keys.
_MOST_SECTIONS = 64
_IN_A_FILE = 1 << 16  # Entities a section.
_PREFIX = "entities."
_STATUS: Listing = {
    "history": {
        "i8": "records sightings evicted evictions timed labelled followed credits",
        "u8": "numbers candidates",
        "f8": "late_returns now base rating doubt",
    }
}
_RANGES: dict[str, tuple[float, float]] = {"followed": (0, MAX_NUMBERS), "base": (0, 1), "doubt": (0, 1e6)}
_COLUMNS = {
    "key": "u8",
    "sighting": "i8",
    "seen": "f8",
    "count": "i4",
    "last": "i2",
    "has": "u1",
} | dict.fromkeys(("hits", "labels", "rating", "doubt"), "f4")


class Journal:
    """A history's sections, each named by the stretches that had been swept by its end."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._sections: dict[int, Section] = {}
        self._latest: str | None = None  # The digest of the last one that was read.

    def save(self, afresh: bool) -> Iterator[tuple[str, Section]]:
        """With `afresh`, equal states give equal sections."""
        status, entities, _, _ = self.history.table
        count, names = int(status.entities), save_texts("history.names", self.history.followed)
        yield "history", Section(save_listed(SimpleNamespace(history=status), _STATUS) | names)
        changed = entities["changed"][:count]
        if afresh:
            ends = np.linspace(0, _SWEEP, count // _IN_A_FILE + 2).astype(int).tolist()
            yield from (
                (f"{_PREFIX}{end}", self._section(start, end, False)) for start, end in pairwise(ends)
            )
            return
        if changes := int(changed.sum()):
            start = max(self._sections, default=0)
            share = max(2 * changes / count, 1 / _MOST_SECTIONS) if self._sections else 1
            end = start + min(int(share * _SWEEP), _SWEEP)
            self._sections = {at: section for at, section in self._sections.items() if at > end - _SWEEP}
            self._sections[end], changed[:] = self._section(start, end, changed).packed(), False
        yield from ((f"{_PREFIX}{end}", section) for end, section in self._sections.items())

    def _section(self, start: int, end: int, changed: Ints | bool) -> Section:
        status, entities, usual, _ = self.history.table
        keys = entities["key"][: status.entities]
        stretches = (keys >> np.uint64(48)).astype(np.uint16) - np.uint16(start % _SWEEP)
        chosen = ((stretches <= end - start - 1) | changed).nonzero()[0]
        chosen = chosen[keys[chosen].argsort()]
        own = entities.take(chosen)
        has = own["has"] >> np.arange(status.followed, dtype=np.uint8)[:, None] & 1
        means = np.where(has, usual[: status.followed].take(chosen, axis=1), 0)
        return Section({name: own[name].copy() for name in _COLUMNS} | {"usual": means})

    def held(self, head: Head) -> Collection[str]:
        """The digests that it need not read again, to go on to that snapshot."""
        digests = [digest for name, digest in head.sections.items() if name.startswith(_PREFIX)]
        return digests[: digests.index(self._latest) + 1] if self._latest in digests else ()

    def load(self, head: Head, sections: Mapping[str, Arrays], whole: bool) -> None:
        """Raises ValueError or KeyError for what compiled code could not rely on."""
        history, status = self.history, self.history.table.status
        with history.lock:
            count, evicted = int(status.entities), int(status.evicted)
            load_listed(SimpleNamespace(history=status), sections["history"], _RANGES, _STATUS)
            history.followed = load_texts("history.names", sections["history"])
            require_all("history", {"names": len(history.followed) == status.followed})
            if count and status.evicted != evicted:
                history.refill(history.table)
            for name in filter(lambda name: name.startswith(_PREFIX), sections):
                self._put(sections[name])
                self._latest = head.sections[name]
                if whole:
                    self._sections[int(name.removeprefix(_PREFIX))] = Section(sections[name]).packed()

    def _put(self, saved: Arrays) -> None:
        history, known = self.history, stored(saved, "usual", "f4", 2)
        entities, usual = (
            np.zeros(known.shape[1], ENTITY),
            np.zeros((MAX_NUMBERS, known.shape[1]), np.float32),
        )
        usual[: len(known)] = known
        for name, kind in _COLUMNS.items():
            entities[name] = stored(saved, name, kind)
        facts = {
            "numbers": all(np.isfinite(entities[name]).all() for name in _COLUMNS)
            and np.isfinite(usual).all(),
            "counts": (entities["count"] > 0).all() and (entities["labels"] >= 0).all(),
            "doubts": ((entities["doubt"] >= 0) & (entities["doubt"] <= 2 * DOUBT)).all(),
        }
        require_all("entities", facts)
        history.grow(len(entities))
        tables.put(history.table, entities, usual, len(entities))
