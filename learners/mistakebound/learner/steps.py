"""The table of steps: what is done with each example, with which label, and against which forecast."""

import numpy as np

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.numerics.arrays import Ints, Records, layout
from mistakebound.numerics.compiler import entry_point

# The share of changes of label that may come after their record's turn. Waiting for the slowest too would
# leave the model far behind the stream, which costs more.
LABELS_MISSED = 0.05

STEP = layout(
    number=np.int64,  # Of the record, if the join keeps it, and else −1.
    round=np.int64,  # At which a kept record was first judged.
    prior=np.float64,  # If not 0, the probability to serve while no negative has been learned.
    event=np.int32,  # The message that brought the example, or −1 for a kept record's.
    served=np.int32,  # The forecast that its label is held against: its own, unless the label is late.
    label=np.int16,
    # The labels that this one replaces: for the predictors, for the figures, and for the promise.
    taught=np.int16,
    judged=np.int16,
    booked=np.int16,
    noted=np.int16,  # And for the entities' history.
    notes=np.bool_,
    repeats=np.bool_,  # Its record has come before.
    shown=np.int16,  # And for the decisions' precision and recall.
    predicts=np.bool_,
    serves=np.bool_,  # It is a record of the stream, and no mere question.
    answered=np.bool_,  # Another copy of the model has answered it, with the forecast at `served`.
    waits=np.bool_,  # The promise awaits its label.
    ends=np.bool_,  # And does so no more.
    learns=np.bool_,
    assumes=np.bool_,  # Its label is only taken for negative, and a positive one may yet come.
    judges=np.bool_,
    books=np.bool_,
    shows=np.bool_,
    # The promise's answer: what booking a kept record's label has added to its counts.
    bad=np.int8,
    counted=np.int8,
)


def at_once(labels: Ints, asking: bool = False) -> Records:
    """A step an example, as with a wait of length zero. When `asking`, one with no label changes nothing."""
    steps = np.zeros(len(labels), STEP)
    _fill(steps, labels, asking)
    return steps


@entry_point
def _fill(steps: Records, labels: Ints, asking: bool) -> None:
    for i in range(len(steps)):
        step, labelled = steps[i], labels[i] != UNLABELLED
        step.number, step.event, step.served = -1, i, i
        step.label, step.predicts, step.serves = labels[i], True, labelled or not asking
        step.learns = step.notes = step.judges = step.books = step.shows = step.ends = labelled
