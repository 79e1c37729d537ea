"""The promise on the served decision, in the letters of docs/internals/promise.md, which has the proof.

Each record gets a bold action or a safe one. A guard keeps the promise, whatever the probabilities are. A
tracker only steers, so none of its constants can break the proof.
"""

import math

import numpy as np

from mistakebound.numerics.arrays import Record, layout
from mistakebound.numerics.compiler import compiled

NONE, ERROR, PRECISION, RECALL, FLAGS = range(5)  # After NONE, in the order of config.PROMISES.
FIRST_AGE = 4.0
_SUREST = 1e-9
# A bad stretch is forgiven so much at the full rate, which then falls by a factor e for each further _FADE.
_FREE, _FADE = 10.0, 3.0
_MOST_DOUBT = 4.0

PROMISE = layout(
    number=np.int64,  # Of the promises that this model has made. A new one ignores the last one's labels.
    kind=np.int64,
    of_classes=np.int64,  # Then p is the likeliest class's, and a label of 1 means that it was the one.
    target=np.float64,
    epsilon=np.float64,
    S=np.float64,  # The allowance.
    Q=np.float64,  # The debt.
    W=np.int64,  # Bold records that await their labels.
    waiting=np.int64,  # All that do.
    U=np.int64,
    most_U=np.int64,
    peak=np.int64,
    K=np.float64,  # The most by which a copy's bold decision has overdrawn the guard.
    F=np.float64,  # Debt forgiven.
    G=np.float64,  # The part of it from this bad stretch.
    surplus=np.float64,  # The most by which a stretch that ends now is under the target.
    doubt=np.float64,  # Like Q, but capped, and as if there were no guard.
    m=np.float64,  # The tracker's threshold on z.
    k=np.float64,  # And its age.
    window_debt=np.float64,  # Like Q, but begun at 0 and never forgiven. `Windows` has the join's records.
    worst_window=np.float64,
    records=np.int64,
    bold=np.int64,
    counted=np.int64,
    bad=np.int64,
    vetoes=np.int64,
    unverified=np.int64,
    # Of the labelled records: those decided positive, the positives, and those that are both.
    flagged=np.int64,
    positives=np.int64,
    caught=np.int64,
)


@compiled
def logit(p: float) -> float:
    p = min(max(p, _SUREST), 1.0 - _SUREST)
    return math.log(p / (1.0 - p))


@compiled
def z_of(promise: Record, probability: float) -> float:
    """The logit of the chance that a bold action is bad. It is 0 from a model that has learned nothing."""
    z = logit(probability)
    return -abs(z) if answers_either_way(promise) else z if promise.kind == RECALL else -z


@compiled
def limit(promise: Record) -> float:
    """A record is bold if its z is under this. Debt lowers it, so that the guard is seldom needed."""
    return promise.m - min(1.0, (2.0 * promise.Q - promise.S) / (promise.S + promise.U / 5.0))


@compiled
def wants(promise: Record, z: float) -> bool:
    return z < limit(promise) and z != 0.0


@compiled
def guard(promise: Record) -> bool:
    """Whether the promise would survive one more bold action, were it and all that are awaited bad."""
    return promise.Q + (1.0 - promise.epsilon) * (promise.W + 1 - 2 * promise.U) <= promise.S


@compiled
def decide(promise: Record, z: float, window: int) -> bool:
    """Whether a record is bold. It then awaits `end_wait`."""
    _arrive(promise, window)
    if not wants(promise, z):
        return False
    if guard(promise):
        promise.W += 1
        promise.bold += 1
        return True
    _veto(promise)
    return False


@compiled
def accept(promise: Record, z: float, window: int, bold: bool) -> None:
    """As `decide`, for a record that a copy of the model has decided already."""
    _arrive(promise, window)
    if bold:
        exposure = promise.Q + (1.0 - promise.epsilon) * (promise.W + 1 - 2 * promise.U)
        promise.K = max(promise.K, exposure - promise.S)
        promise.W += 1
        promise.bold += 1
    elif wants(promise, z) and not guard(promise):
        _veto(promise)


@compiled
def _arrive(promise: Record, window: int) -> None:
    promise.records += 1
    if promise.records % window == 0:
        if promise.Q <= promise.S:
            promise.U = promise.peak
        promise.peak = 0
    promise.peak = max(promise.peak, promise.waiting if promise.kind == RECALL else promise.W)
    promise.U = max(promise.U, promise.peak)
    promise.most_U = max(promise.most_U, promise.U)
    promise.waiting += 1


@compiled
def _veto(promise: Record) -> None:
    promise.vetoes += 1
    promise.k = FIRST_AGE
    if is_selective(promise):  # Or a run of wrong answers would force it to abstain for ever.
        _forgive(promise)


@compiled
def _forgive(promise: Record) -> None:
    """Ever less while a bad stretch lasts, and nothing while the vetoed records show that it does."""
    rate = promise.epsilon / 10.0
    if promise.G > _FREE and promise.doubt > _MOST_DOUBT - 1.0:
        promise.doubt -= rate  # They may get no labels.
        return
    forgiven = min(promise.Q, rate * math.exp(-max(promise.G - _FREE, 0.0) / _FADE))
    promise.Q -= forgiven
    promise.F += forgiven
    promise.G += forgiven


@compiled
def book(promise: Record, step: Record, bold: bool, probability: float, label: int, earlier: int) -> None:
    """A record's cost under its label, less its cost under an earlier one. With no label it has none."""
    bad, counted = _change(promise, bold, probability, label, earlier)
    cost = bad - promise.epsilon * counted
    promise.bad += bad
    promise.counted += counted
    promise.Q = max(0.0, promise.Q + cost)
    promise.surplus = max(0.0, promise.surplus - cost)
    if promise.surplus >= _FREE:
        promise.G = promise.surplus = 0.0
    if step.number >= 0 and promise.kind != FLAGS:
        step.bad, step.counted = bad, counted
    else:  # It is final, and in the records' order.
        promise.window_debt = max(0.0, promise.window_debt + cost)
        promise.worst_window = max(promise.worst_window, promise.window_debt)


@compiled
def count_outcome(promise: Record, flagged: bool, label: int, earlier: int) -> None:
    positives = int(label > 0) - int(earlier > 0)
    promise.flagged += flagged * (int(label != 0) - int(earlier != 0))
    promise.positives += positives
    promise.caught += flagged * positives


@compiled
def track(promise: Record, probability: float, label: int, earlier: int) -> None:
    """Move m by what the record would have cost under it. An earlier label's move is taken back."""
    z, epsilon = z_of(promise, probability), promise.epsilon
    if z == 0.0:
        return
    bad, counted = _change(promise, z < promise.m, probability, label, earlier)
    cost = bad - epsilon * counted
    promise.doubt = min(max(promise.doubt + cost, 0.0), _MOST_DOUBT)
    if earlier:
        counted = 0
    elif is_selective(promise) and not counted:
        cost = -epsilon / 50.0
    low = logit(epsilon) - 3.0 if is_selective(promise) else -16.0
    high = 16.0 if promise.kind == FLAGS else 3.0 + max(0.0, logit(epsilon))
    promise.m = min(max(promise.m - cost * max(0.02, 0.5 / math.sqrt(promise.k)), low), high)
    promise.k += counted * epsilon * (1.0 - epsilon)


@compiled
def action(promise: Record, bold: bool, probability: float) -> int:
    """The label to act on, or 0 to abstain."""
    if answers_either_way(promise):
        return (1 if probability > 0.5 else -1) if bold else 0
    return 1 if bold != (promise.kind == RECALL) else -1


@compiled
def answers_either_way(promise: Record) -> bool:
    """With many classes, an answer is a flag of the likeliest."""
    return promise.kind == ERROR and not promise.of_classes


@compiled
def is_selective(promise: Record) -> bool:
    return promise.kind in (ERROR, PRECISION)


@compiled
def _change(promise: Record, bold: bool, probability: float, label: int, earlier: int) -> tuple[int, int]:
    now, then = _judged(promise, bold, probability, label), _judged(promise, bold, probability, earlier)
    return int(now[0]) - int(then[0]), int(now[1]) - int(then[1])


@compiled
def _judged(promise: Record, bold: bool, probability: float, label: int) -> tuple[bool, bool]:
    """Whether the record is bad, and whether it is counted."""
    if not label:
        return False, False
    if promise.kind == FLAGS:
        return bold, True
    return bold and action(promise, bold, probability) != label, label > 0 if promise.kind == RECALL else bold


@compiled
def end_wait(promise: Record, bold: bool) -> None:
    promise.waiting = max(promise.waiting - 1, 0)
    promise.W = max(promise.W - bold, 0)
