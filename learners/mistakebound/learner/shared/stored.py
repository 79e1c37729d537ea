"""A loop's state to arrays and back. Compiled code checks nothing, so what it relies on is checked here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.learner.shared.growth import Room, room_for
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Rules
from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import Arrays
from mistakebound.numerics.storage import (
    Listing,
    Ranges,
    load_listed,
    require,
    require_all,
    save_listed,
    stored,
)
from mistakebound.numerics.symmetric import Symmetric
from mistakebound.predictors import codes, linear
from mistakebound.settings import MAX_CLASSES
from mistakebound.store.names import POINTS
from mistakebound.support import points
from mistakebound.support.points import Packed

_ROUNDING = 1e-6
_LEAST_OF_Q = 1e-3  # Its true diagonal is over ½.
_RANGES: Ranges = {
    "previous_label": (-1, MAX_CLASSES),
    "mean_weight": (0, 1e31),
    "readout_errors": (0, 1e6),
    "codes.certainty": (0, codes.PRIOR + _ROUNDING),
    "certainty": (0, linear.PRIOR + _ROUNDING),
    "frozen": (-1, 1),
    "promise.kind": (0, 4),
    "promise.number": (0, 2**30),
    "promise.m": (-20, 20),
    **dict.fromkeys(("promise.Q", "promise.F", "promise.G", "promise.S"), (0, 1e18)),
    **dict.fromkeys(("moments.mean", "trial_mean", "fences.sample", "centre"), (-2e150, 2e150)),
    "spread": (0, 1e151),
    **dict.fromkeys(("variance", "trial_variance"), (0, 1e301)),
    **dict.fromkeys(
        ("quality.histograms", "negative_weight", "positive_weight", "spans.log_loss"), (0, 1e100)
    ),
    **dict.fromkeys(("classes.weight", "found", "mistaken", "scored", "memory.log_loss"), (0, 1e100)),
    **dict.fromkeys(("log_loss", "hinge", "mean_squared_norm"), (0, 1e18)),
}


def save(model: AnyModel, *listings: Listing) -> Arrays:
    saved = save_listed(model, *listings)
    for prefix, held in (("points", model.points), ("evicted_points", model.evicted_points)):
        packed = points.pack(held)
        saved |= {f"{prefix}.{name}": getattr(packed, name) for name in POINTS}
    return saved | {"kernel.coefficients": model.rules.kernel.coefficients.copy()}


def points_of(rules: Rules, saved: Arrays, names: int) -> tuple[Room, Packed, Packed]:
    """The room that the model needs, its support set, and the evicted points that its comparator has."""
    support, evicted = (
        Packed(**{name: stored(saved, f"{prefix}.{name}", kind) for name, kind in POINTS.items()})
        for prefix in ("points", "evicted_points")
    )
    first_width = int(stored(saved, "memory.status.first_width", "i8").sum())  # Empty if it is 0.
    room = room_for(rules, first_width, names - 1, len(support.squared_norms))
    _check_points(rules, room, names, support, evicted)
    return room, support, evicted


def _check_points(rules: Rules, room: Room, names: int, support: Packed, evicted: Packed) -> None:
    require(1 <= names <= MAX_SLOTS, "names.owners", "has too many names, or none")
    require(
        rules.budget == NO_BUDGET or len(support.squared_norms) <= rules.budget, "points", "exceed the budget"
    )
    for name, (starts, coordinates, values, norms) in (("points", support), ("evicted_points", evicted)):
        widths = np.diff(starts)
        require(len(widths) == len(norms) <= room.capacity, name, "are miscounted")
        whole = len(starts) and starts[0] == 0 and starts[-1] == len(coordinates) == len(values)
        require(whole and _within(starts, len(values)) and _within(widths, 2 * names), name, "overlap")
        require(_within(coordinates, 2 * names - 1), name, "have a coordinate with no name")
        squares = np.bincount(np.repeat(np.arange(len(norms)), widths), values.clip(-2, 2) ** 2, len(norms))
        inside = _within(norms, 1 + _ROUNDING) and (squares <= norms + _ROUNDING).all()
        require(inside, name, "are outside the unit ball")


def fill(model: AnyModel, saved: Arrays, names: int, *listings: Listing) -> None:
    load_listed(model, saved, _RANGES, *listings)
    memory, tally, n = model.memory, model.memory.tally, model.points.counts.points
    features, epoch, support, promise = memory.features, memory.epoch, memory.support, memory.promise
    known, covariance = features.vocabulary, memory.blend["covariance"]
    compared: Any = np.atleast_2d(support.comparator).any(axis=0)
    facts = {
        "tally": tally.mistakes <= tally.rounds,
        "marks": all((memory.marks[name] <= tally[name]).all() for name in ("rounds", "mistakes")),
        "epoch": epoch.start + epoch.rounds == tally.rounds < epoch.end,
        "features.totals": features.totals.records == tally.rounds,
        "features.moments": features.moments["records"].max() <= tally.rounds,
        "features.fences": features.moments["fence"].max() <= features.totals.fenced < len(features.fences),
        "features.vocabulary": known.counts.hand <= known.counts.names == names - 1,
        "support.comparator": not compared[n:].any()
        and compared.sum() + model.evicted_points.counts.points <= len(compared),
        "support.inverse": _is_usable(support.inverse.Q)
        and (
            model.rules.budget == NO_BUDGET or (symmetric.diagonal(support.inverse.Q, n) > _LEAST_OF_Q).all()
        ),
        "support.readout": _is_usable(support.readout.covariance),
        "blend": np.allclose(covariance, covariance.T) and np.linalg.eigvalsh(covariance).min() > -_ROUNDING,
        "promise": not promise.kind
        or (0 < promise.epsilon < 1 <= promise.S and promise.k >= 1 and promise.waiting >= promise.W),
    }
    require_all("memory", facts)


def _is_usable(matrix: Symmetric) -> bool:
    """No entry of Q or Σ can pass their prior over λ, which is 3e7."""
    _, factors, pending = matrix
    waiting = pending["products"] < len(factors) and not factors[pending["products"] :].any()
    products = abs(pending["weights"])[:, None] * factors**2
    return bool(waiting and pending["size"] <= factors.shape[1] and _within(products, 1e12))


def _within(array: NDArray[Any], most: float) -> bool:
    return bool(((array >= 0) & (array <= most)).all())
