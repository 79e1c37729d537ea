"""What compiled code relies on and never checks. A stored model that breaks any of it is refused."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.model.growth import Room
from mistakebound.model.state import NO_BUDGET, Model, Rules
from mistakebound.numerics.symmetric import Symmetric
from mistakebound.predictors import linear
from mistakebound.support.points import Packed

_ROUNDING = 1e-6
_RANGES: dict[str, tuple[float, float]] = {
    "key": (0, np.inf),
    "previous_label": (-1, 1),
    "certainty": (0, linear.PRIOR + _ROUNDING),
    "frozen": (-1, 1),
    "promise.kind": (0, 4),
    "promise.number": (0, 2**30),
    "promise.m": (-20, 20),
    **dict.fromkeys(("promise.Q", "promise.F", "promise.S"), (0, 1e18)),
    **dict.fromkeys(("moments.mean", "trial_mean"), (-2e150, 2e150)),
    **dict.fromkeys(("variance", "trial_variance"), (0, 1e301)),
    **dict.fromkeys(("log_loss", "hinge", "mean_squared_norm"), (0, 1e18)),
}


def require(holds: Any, name: str, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"{name} {otherwise}")


def check_range(name: str, array: NDArray[Any]) -> None:
    """Unless it is listed, a whole number counts something, and any other is far from overflowing."""
    usual = (-1e18, 1e18) if array.dtype.kind == "f" else (0, 2 ** (8 * array.itemsize - 2))
    least, most = next((limits for end, limits in _RANGES.items() if name.endswith(f".{end}")), usual)
    require(not array.size or least <= array.min() <= array.max() <= most, name, "is out of range")


def check_points(rules: Rules, room: Room, names: int, support: Packed, evicted: Packed) -> None:
    require(names <= MAX_SLOTS, "names.lengths", "has too many names")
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


def check_counts(model: Model, names: int) -> None:
    memory, tally, n = model.memory, model.memory.tally, model.points.counts.points
    known, epoch, pool, support = memory.features.vocabulary, memory.epoch, memory.witnesses, memory.support
    outcomes = sum(int(tally[name]) for name in tally.dtype.names if name.endswith(("positive", "negative")))
    counted = [name for name in tally.dtype.names if name.endswith("mistakes")]
    frozen, covariance, promise = pool.frozen_at > 0, memory.blend["covariance"], memory.promise
    facts = {
        "tally": outcomes == tally.rounds and all(tally[name] <= tally.rounds for name in counted),
        "marks": all((memory.marks[name] <= tally[name]).all() for name in ("rounds", *counted)),
        "epoch": epoch.start + epoch.rounds == tally.rounds < epoch.end,
        "features.totals": memory.features.totals.records == tally.rounds,
        "features.moments": memory.features.moments["records"].max() <= tally.rounds,
        "features.vocabulary": known.counts.hand <= known.counts.names == names - 1,
        "support.comparator": not support.comparator[n:].any()
        and np.count_nonzero(support.comparator) + model.evicted_points.counts.points <= len(support.a),
        "support.inverse": _is_usable(support.inverse.Q),
        "support.readout": _is_usable(support.readout.covariance),
        "blend": np.allclose(covariance, covariance.T) and np.linalg.eigvalsh(covariance).min() > -_ROUNDING,
        "promise": not promise.kind
        or (0 < promise.epsilon < 1 <= promise.S and promise.k >= 1 and promise.waiting >= promise.W),
        "sums": (memory.sums.unsummed <= pool.histograms).all(),
        "witnesses": not pool.frozen[2 * names :].any()
        and (len(model.rules.gammas) or not frozen.any())
        and (pool.frozen_at + pool.histograms.sum(axis=1) == frozen * tally.rounds).all(),
        "witnesses.weights": not any(
            pool.weights[part][2 * names :].any() for part in ("current", "average")
        ),
    }
    for name, holds in facts.items():
        require(holds, f"memory.{name}", "disagrees with the rest of the model")


def _is_usable(matrix: Symmetric) -> bool:
    """No entry of Q or Σ can pass their prior over λ, which is 3e7."""
    _, factors, pending = matrix
    waiting = pending["products"] < len(factors) and not factors[pending["products"] :].any()
    products = abs(pending["weights"])[:, None] * factors**2
    return bool(waiting and pending["size"] <= factors.shape[1] and _within(products, 1e12))


def _within(array: NDArray[Any], most: float) -> bool:
    return bool(((array >= 0) & (array <= most)).all())
