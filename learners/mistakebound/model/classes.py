"""Classes get their numbers as the model takes their labels, so a rejected record takes none."""

from dataclasses import replace

import numpy as np

from mistakebound.encoding.events import LABEL_OR_REJECTED, Events
from mistakebound.encoding.labels import ClassNames
from mistakebound.rejection import Rejection


def numbered(events: Events, classes: ClassNames) -> Events:
    """With the model's numbers as labels, and without the events for whose class there is no room."""
    numbers = np.array([0, *(classes.numbers.get(name, 0) for name in events.classes)])
    own, rejected = events.examples.labels, {}
    labels = numbers[own]
    for event in ((own > 0) & (labels == 0)).nonzero()[0].tolist():
        name = events.classes[own[event] - 1]
        try:
            if (
                events.kinds is not None
                and events.kinds[event] == LABEL_OR_REJECTED
                and name not in classes.numbers
            ):
                raise events.doubts[events.positions[event]]
            labels[event] = classes.number(name)
        except Rejection as rejection:
            rejected[event] = rejection.with_traceback(None)
    events = replace(events, examples=events.examples.with_labels(labels))
    return events.without(rejected) if rejected else events
