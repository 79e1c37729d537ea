"""The caller's labels to the learner's, and its predictions back to them."""

import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.labels import ClassNames, ManyLabels, TwoLabels
from mistakebound.rejection import Reason, Rejection, quoted


class OwnLabels:
    def __init__(self, by_prediction: Iterable[tuple[Any, Any]] = ()) -> None:
        self.by_prediction = dict(by_prediction)  # The first label that was given for each.
        self.warned = False

    def read(self, labels: TwoLabels | ManyLabels, classes: ClassNames | None, y: Any, own: bool) -> int:
        """`own` is whether predictions are to be the caller's labels."""
        y = y.item() if isinstance(y, np.generic) else y
        if classes:
            value = y if isinstance(y, str | Real) or y is None or type(y).__name__ == "NAType" else str(y)
            labels.read(value)
            prediction: Any = next(iter(labels.take_names()), None)
            label = UNLABELLED if prediction is None else classes.number(prediction)
        else:
            prediction = (label := labels.read(y)) > 0
        if label == UNLABELLED:
            raise Rejection(Reason.NO_LABEL, "the label y is missing")
        self.by_prediction.setdefault(prediction, y)
        if not (own or self.warned or y == prediction):
            self.warned = True
            message = f"predictions are True or False, never the label {quoted(y)}; pass own_labels=True"
            warnings.warn(message, stacklevel=4)
        return label

    def positive_among_two(self, y: Any) -> Any:
        """For two labels that say nothing of which is positive: the first, unless it can only be negative."""
        if len(self.by_prediction) > 1 or y is None:
            return None
        return self.by_prediction.get(True, y)

    def third(self, y: Any) -> Rejection:
        first = " and ".join(map(quoted, self.by_prediction.values()))
        mend = "; name the positive label with {positive}, or learn each label as a class with {multiclass}"
        return Rejection(Reason.BAD_LABEL, f"the label {quoted(y)} is a third, after {first}", mend)
