"""A learner's settings, with the only copy of their defaults. It imports no numpy, so --help is quick."""

import math
from dataclasses import dataclass
from numbers import Integral

MAX_BUDGET = 4096
SCALES = ("standard", "none")
KERNELS = ("theorem10", "designed", "rbf")
# What was learned under one value of these would mean something else under another.
FIXED = ("scale", "kernel", "gamma", "alpha")
# How values are read. A saved model keeps the reading that it learned under.
FIRST_READING, READING = 1, 2


@dataclass(frozen=True)
class Roles:
    """What a record's fields are for. A role that is given to a field holds for those nested in it too."""

    label: str = "label"  # Empty where labels are passed beside the records.
    positive: object = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    id: str | None = None
    time: tuple[str, ...] = ()


@dataclass(frozen=True)
class Config:
    budget: int | None = 256
    scale: str = "standard"
    window: int = 16384
    kernel: str = "theorem10"
    gamma: float | None = None
    alpha: float | None = None
    threshold: float = 0.5
    readout: bool = True
    reading: int = READING

    def __post_init__(self) -> None:
        if self.budget is not None and not _is_count(self.budget, MAX_BUDGET):
            raise ValueError(
                f"budget must be None or a whole number from 1 to {MAX_BUDGET}, not {self.budget!r}"
            )
        if self.scale not in SCALES:
            raise ValueError(f"scale must be 'standard' or 'none', not {self.scale!r}")
        if not _is_count(self.window, math.inf):
            raise ValueError(f"window must be a whole number, at least 1, not {self.window!r}")
        if not FIRST_READING <= self.reading <= READING:
            raise ValueError(f"reading must be from 1 to {READING}, not {self.reading!r}")
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold!r}")


def _is_count(value: object, most: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most
