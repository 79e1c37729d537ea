"""Classes get their numbers as the model takes their labels, so a rejected record takes none."""

from dataclasses import replace

import numpy as np

from mistakebound.encoding.events import LABEL_OR_REJECTED, Events
from mistakebound.encoding.labels import ClassNames
from mistakebound.rejection import Reason, Rejection


def numbered(events: Events, classes: ClassNames) -> Events:
    """With the model's numbers as labels, and without the events for whose class there is no room."""
    numbers = np.array([0, *map(classes.find, events.classes)])
    own, rejected = events.examples.labels, {}
    labels = numbers[own]
    for event in ((own > 0) & (labels == 0)).nonzero()[0].tolist():
        name = events.classes[own[event] - 1]
        try:
            if (
                events.kinds is not None
                and events.kinds[event] == LABEL_OR_REJECTED
                and not classes.find(name)
            ):
                raise events.doubts[events.positions[event]]
            labels[event] = classes.number(name)
        except Rejection as rejection:
            rejected[event] = rejection.with_traceback(None)
    events = replace(events, examples=events.examples.with_labels(labels))
    return events.without(rejected) if rejected else events


def with_one_negative(events: Events, negative: int | None) -> tuple[Events, int | None]:
    """The first of −1 and 0 to come is the `negative` label. The other would be a third, and is rejected."""
    if events.minus_ones is None or not (negatives := events.examples.labels < 0).any():
        return events, negative
    if negative is None:
        negative = -int(events.minus_ones[negatives.argmax()])
    thirds = (negatives & (events.minus_ones != bool(negative))).nonzero()[0].tolist()
    if not thirds:
        return events, negative
    return events.without(dict.fromkeys(thirds, third_label(negative))), negative


def third_label(negative: int) -> Rejection:
    cause = f"the label {-1 - negative} is a third, since the negative label is {negative}"
    return Rejection(Reason.BAD_LABEL, cause, "; if each is a class, pass {multiclass}")
