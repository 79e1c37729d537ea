"""Names, by their lines, the first few labels of a replay that reach no record."""

import logging
from collections.abc import Iterable

from mistakebound.model.model import Model
from perceptrond.messages.batch import Batch

_SHOWN = 5

log = logging.getLogger(__name__)


class Unmatched:
    def __init__(self, unit: str) -> None:
        self._unit, self._count = unit, 0

    def origin(self, batch: Batch, index: int) -> bytes:
        unit = batch.partitions[index].topic if batch.partitions else self._unit
        return f"{unit} {batch.positions[index]}".encode(errors="replace")

    def note(self, origins: Iterable[bytes]) -> None:
        for origin in origins:
            self._count += 1
            if self._count <= _SHOWN:
                log.warning("unmatched label on %s: no record with its id was waiting", origin.decode())
            elif self._count == _SHOWN + 1:
                log.warning("more labels are unmatched; they are counted and not shown")

    def end(self, model: Model) -> int:
        """Returns how many labels still wait for their records."""
        model.join.tidied()
        early = len(model.join.origins)
        self.note(model.join.origins.values())
        model.join.origins.clear()  # To a daemon that begins from this model, they would mean nothing.
        return early
