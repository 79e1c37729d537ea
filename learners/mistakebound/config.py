"""A learner's settings, with the only copy of their defaults. It imports no numpy, so --help is quick."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

MAX_BUDGET = 4096
MAX_CLASSES = 1024
SCALES = ("standard", "none")
KERNELS = ("theorem10", "designed", "rbf")
PROMISES = ("error", "precision", "recall", "flags")
MAX_SLACK = 1e9
LEAST_TARGET = 1e-6  # And as far from 1.
# What was learned under one value of these would mean something else under another.
FIXED = ("scale", "kernel", "gamma", "alpha", "multiclass")
# How values are read. A saved model keeps the reading that it learned under.
FIRST_READING, READING = 1, 2


class Conflict(ValueError):
    """Settings that are each valid, but not together. `template` names each as {name}."""

    def __init__(self, template: str) -> None:
        self.template = template
        super().__init__(template.replace("{", "").replace("}", ""))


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
    weight: str | None = None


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
    promise: str | None = None
    promise_slack: float = 20.0
    trees: bool = True
    multiclass: bool = False
    max_classes: int = 256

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
        if self.promise is not None:
            read_promise(self.promise)
        if not (isinstance(self.promise_slack, Real) and 1 <= self.promise_slack <= MAX_SLACK):
            raise ValueError(
                f"promise_slack must be a number from 1 to {MAX_SLACK:g}, not {self.promise_slack!r}"
            )
        if not _is_count(self.max_classes, MAX_CLASSES) or self.max_classes < 2:
            raise ValueError(f"max_classes must be from 2 to {MAX_CLASSES}, not {self.max_classes!r}")
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold!r}")
        if self.multiclass:
            self._check_classes()

    def _check_classes(self) -> None:
        if self.budget is None:
            raise Conflict("{multiclass} needs a {budget}: the classes share one bounded support set")
        if self.threshold != Config.threshold:
            raise Conflict("{threshold} needs two classes: with {multiclass} the likeliest is predicted")
        if self.promise and (kind := read_promise(self.promise)[0]) != "error":
            raise Conflict(
                f"a {{promise}} of {kind} needs two classes: with {{multiclass}}, promise an error rate"
            )


def read_promise(text: str) -> tuple[str, float]:
    """The kind and the target of a promise such as "error=0.05"."""
    kind, _, value = (part.strip() for part in str(text).lower().partition("="))
    if kind not in PROMISES:
        raise ValueError(
            f"a promise is one of error=0.05, precision=0.9, recall=0.9 and flags=0.01, not {text!r}"
        )
    try:
        target = float(value)
    except ValueError:
        target = math.nan
    if not LEAST_TARGET <= target <= 1 - LEAST_TARGET:
        raise ValueError(
            f"a promise's target is a share from {LEAST_TARGET:f} to {1 - LEAST_TARGET:f}, "
            f"such as {kind}=0.05 for 5 %, not {value!r}"
        )
    return kind, target


def _is_count(value: object, most: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most
