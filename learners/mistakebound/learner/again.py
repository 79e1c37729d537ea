"""A batch that is used again for each record of a caller who asks one at a time. Making it costs a round."""

from functools import lru_cache

import numpy as np

from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.steps import at_once


class Again:
    def __init__(self, batch: Batch, forecasts: Forecasts) -> None:
        self.batch, self.forecasts = batch, forecasts
        self._steps, self._records, self._beside = (
            array.reshape(-1).view(np.uint8).data for array in (batch.steps, batch.forecasts, batch.beside)
        )
        self._no_records, self._nothing_beside = bytes(len(self._records)), bytes(len(self._beside))

    def renew(self) -> None:
        """As a new batch would be, for the labels that its rows have now."""
        self._steps[:] = _steps_for(self.batch.rows.labels.tobytes())
        self._records[:], self._beside[:] = self._no_records, self._nothing_beside


@lru_cache(maxsize=1024)
def _steps_for(labels: bytes) -> bytes:
    return at_once(np.frombuffer(labels, np.int32).copy(), True).view(np.uint8).tobytes()
