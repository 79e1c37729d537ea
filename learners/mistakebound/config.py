"""A learner's settings, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mistakebound import kernels
from mistakebound.bounds.witnesses import GAMMAS
from mistakebound.kernels import Kernel
from mistakebound.model.state import NO_BUDGET, Rules

MAX_BUDGET = 4096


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

    def __post_init__(self) -> None:
        if self.budget is not None and not _is_count(self.budget, MAX_BUDGET):
            raise ValueError(
                f"budget must be None or a whole number from 1 to {MAX_BUDGET}, not {self.budget!r}"
            )
        if self.scale not in ("standard", "none"):
            raise ValueError(f"scale must be 'standard' or 'none', not {self.scale!r}")
        if not _is_count(self.window, math.inf):
            raise ValueError(f"window must be a whole number, at least 1, not {self.window!r}")
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold!r}")

    def rules(self, kernel: Kernel | None = None) -> Rules:
        """The settings as compiled code reads them. A saved kernel is passed in, not designed again."""
        kernel = kernel or kernels.new_kernel(self.kernel, self.gamma, self.alpha)
        gammas = {"theorem10": GAMMAS, "designed": [self.gamma], "rbf": []}[self.kernel]
        return Rules(
            kernel=kernel,
            standard=self.scale == "standard",
            budget=int(self.budget or NO_BUDGET),
            readout=bool(self.readout) and self.budget is not None,
            window=min(int(self.window), 1 << 60),
            threshold=float(self.threshold),
            gammas=np.array(gammas, dtype=float),
        )


def _is_count(value: object, most: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most
