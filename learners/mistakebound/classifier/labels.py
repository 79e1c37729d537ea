"""The caller's labels to the learner's, and its predictions back to them."""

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

    def read(self, labels: TwoLabels | ManyLabels, classes: ClassNames | None, y: Any) -> int:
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
        return label

    def or_boolean(self, prediction: bool) -> Any:
        """A label that has yet to come is a boolean, or 0 or 1, unless the other says that it is none."""
        if prediction in self.by_prediction:
            return self.by_prediction[prediction]
        other = self.by_prediction.get(not prediction, not prediction)
        return type(other)(prediction) if other == (not prediction) else None

    def positive_among_two(self, y: Any) -> Any:
        """For two labels that say nothing of which is positive: the first, unless it can only be negative."""
        if len(self.by_prediction) > 1 or y is None:
            return None
        return self.by_prediction.get(True, y)

    def third(self, y: Any) -> Rejection:
        first = " and ".join(map(quoted, self.by_prediction.values()))
        mend = "; name the positive label with {positive}, or learn each label as a class with {multiclass}"
        return Rejection(Reason.BAD_LABEL, f"the label {quoted(y)} is a third, after {first}", mend)
