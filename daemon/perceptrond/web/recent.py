"""What running totals have gained over the last few records, however fast or slowly those came."""

from collections import Counter, deque
from collections.abc import Mapping

MAX_SAMPLES = 1000


class Lately:
    def __init__(self) -> None:
        self._samples = deque([(0, Counter[str]())], maxlen=MAX_SAMPLES)

    def add(self, records: int, totals: Mapping[str, int]) -> None:
        # A restore takes a model's totals back to its last commit.
        while self._samples and self._samples[-1][0] >= records:
            self._samples.pop()
        self._samples.append((records, Counter(totals)))

    def over(self, at_least: float) -> tuple[int, Counter[str]]:
        """The fewest last records that number so many, or all that are known, and their gains."""
        records, totals = self._samples[-1]
        far_enough = (sample for sample in reversed(self._samples) if records - sample[0] >= at_least)
        start, before = next(far_enough, self._samples[0])
        return records - start, totals - before
