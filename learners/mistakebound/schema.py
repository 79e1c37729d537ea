"""What a model stores, written out, so that the code can change shape and stored models still open.

A stored name, its type, and what shapes its array never change within a version. To change one, raise
VERSION and add a migration. The forest, the watch on fields and a model of many classes list their own.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistakebound.learner.binary.state import Model, new_model
from mistakebound.learner.shared import growth, soundness
from mistakebound.learner.shared.growth import Room
from mistakebound.learner.shared.state import Rules
from mistakebound.numerics.arrays import Arrays, Records, layout
from mistakebound.numerics.storage import Listing, all_zero, load_listed, require, save_listed, stored
from mistakebound.predictors.blend import FORECAST
from mistakebound.support import points
from mistakebound.support.points import Packed

VERSION = 2

_TALLY = {
    "i8": "rounds mistakes majority_mistakes previous_mistakes true_positive false_positive true_negative "
    "false_negative evictions restarts",
    "f8": "log_loss evicted_weight",
}
_PENDING = {"i8": "products size", "f8": "weights"}
_WEIGHTS = {"f8": "mean certainty"}
# What every model has, however many its classes.
COMMON: Listing = {
    "memory.status": {
        "i8": "first_width overflowed previous_label rounds_averaged",
        "f8": "average_handicap readout_handicap",
    },
    "memory.tally": _TALLY,
    "memory.marks": _TALLY,
    "memory.features.totals": {"i8": "records", "f8": "mean_squared_norm"},
    "memory.features.vocabulary.counts": {"i8": "names hand recycled"},
    "memory.features.vocabulary.slots": {"u8": "key", "i8": "last_round", "i4": "credit"},
    "memory.features.moments": {
        "i8": "records",
        "i4": "weight trial_weight trial_strays",
        "f8": "mean variance trial_mean trial_variance",
    },
    "memory.support": {"f8": "a average comparator"},
    "memory.support.inverse": {"f8": "diagonal"},
    "memory.support.inverse.Q": {"f8": "tiles factors"},
    "memory.support.inverse.Q.pending": _PENDING,
    "memory.support.readout": {"f8": "g"},
    "memory.support.readout.covariance": {"f8": "tiles factors"},
    "memory.support.readout.covariance.pending": _PENDING,
    "memory.blend": {"f8": "mean covariance"},
    "memory.epoch": {
        "i8": "start end rounds",
        "f8": "N u_squared_norm u_dot_f0 u_on_mistakes hinge closed last_closed",
    },
    "memory": {"f8": "evicted_comparator"},
}
# In a model of version 1, what was added starts from zero, unless its migration knows better.
COMMON_ADDED_IN_2: Listing = {
    "memory.status": {"f8": "mean_weight", "i8": "forest_at"},
    "memory.features.totals": {"i8": "fenced"},
    "memory.features.moments": {"i4": "fence"},
    "memory.features.fences": {"i8": "taken due", "f8": "sample centre spread"},
    "memory.epoch": {"f8": "growth"},
    "memory.budget_mark": _TALLY,
    "memory.promise": {
        "i8": "number kind of_classes W waiting U peak records bold counted bad vetoes unverified",
        "f8": "target epsilon S Q F m k window_debt worst_window",
    },
}
_BINARY: Listing = {
    "memory.support": {"f8": "u"},
    "memory.linear": _WEIGHTS,
    "memory.steady_curves": _WEIGHTS,
    "memory.quick_curves": _WEIGHTS,
    "memory.witnesses.training": {"i8": "rounds rounds_since_sweep work_since_sweep"},
    "memory.witnesses.weights": {"f8": "current average"},
    "memory.witnesses": {"f4": "frozen", "i8": "frozen_at histograms"},
}
_BINARY_ADDED_IN_2: Listing = {
    "memory.sums": {"f8": "powers", "i8": "unsummed"},
    "memory.quality": {"f8": "histograms"},
    "memory.quality.spans": {"i8": "positives", "f8": "negative_weight positive_weight log_loss"},
    "memory.codes": {"f4": "mean certainty"},
}
LISTINGS = COMMON, COMMON_ADDED_IN_2, _BINARY, _BINARY_ADDED_IN_2
_POINTS = {"starts": "i8", "coordinates": "i4", "values": "f8", "squared_norms": "f8"}
_FOREST_GROWS = 1024  # Rounds before a saved model's blend begins to weigh its new forest.

# A receipt holds what was served for a record that waits for its label. Its length tells its version.
_RECEIPT_1: dict[str, Any] = {
    "inputs": ("<f8", 7),
    "score": "<f8",
    "probability": "<f8",
    "positive": "<i4",
    "previous_label": "<i4",
}
_RECEIPT_2 = _RECEIPT_1 | {
    "inputs": ("<f8", 9),
    "decision": "<i2",
    "bold": "<i2",
    "promise": "<i4",
    "age": "<i8",
}
_RECEIPTS = [layout(**_RECEIPT_1), layout(**_RECEIPT_2)]


def save(model: Any, *listings: Listing) -> Arrays:
    saved = save_listed(model, *listings)
    for prefix, held in (("points", model.points), ("evicted_points", model.evicted_points)):
        packed = points.pack(held)
        saved |= {f"{prefix}.{name}": getattr(packed, name) for name in _POINTS}
    return saved | {"kernel.coefficients": model.rules.kernel.coefficients}


def load(rules: Rules, saved: Arrays, names: int) -> Model:
    """Raises ValueError for arrays that compiled code could not rely on."""
    model = new_model(rules, *load_points(rules, saved, names))
    load_listed(model, saved, soundness.RANGES, *LISTINGS)
    soundness.check_common(model, names)
    return model


def load_points(rules: Rules, saved: Arrays, names: int) -> tuple[Room, Packed, Packed]:
    """The room that the model needs, its support set, and the evicted points that its comparator has."""
    support, evicted = (
        Packed(**{name: stored(saved, f"{prefix}.{name}", kind) for name, kind in _POINTS.items()})
        for prefix in ("points", "evicted_points")
    )
    first_width = int(stored(saved, "memory.status.first_width", "i8").sum())  # Empty if it is 0.
    room = growth.room_for(rules, first_width, names - 1, len(support.squared_norms))
    soundness.check_points(rules, room, names, support, evicted)
    return room, support, evicted


def _from_1(saved: Arrays) -> Arrays:
    mistakes = (
        stored(saved, "memory.tally.mistakes", "i8").sum()
        - stored(saved, "memory.marks.mistakes", "i8")[1:].sum()
    )
    return {
        **saved,
        **all_zero(COMMON_ADDED_IN_2, _BINARY_ADDED_IN_2),
        "memory.status.mean_weight": np.ones(1),
        "memory.status.forest_at": np.array(
            [stored(saved, "memory.tally.rounds", "i8").sum() + _FOREST_GROWS]
        ),
        "memory.epoch.growth": np.array([(2 + 1e-6) * mistakes]),  # The most that they can have added.
        "memory.sums.unsummed": stored(saved, "memory.witnesses.histograms", "i8", 2),
        **_quality_from_1(saved),
    }


def _quality_from_1(saved: Arrays) -> Arrays:
    """The tally has each span's totals. The histograms start empty."""

    def by_span(name: str, kind: str = "i8") -> NDArray[Any]:
        now, marks = (stored(saved, f"memory.{group}.{name}", kind) for group in ("tally", "marks"))
        closed, opened = marks[:1].sum(), marks[1:].sum()
        return np.array([now.sum(), opened - closed, now.sum() - opened])

    positives = by_span("true_positive") + by_span("false_negative")
    return {
        "memory.quality.spans.positives": positives,
        "memory.quality.spans.positive_weight": positives.astype(float),
        "memory.quality.spans.negative_weight": (by_span("rounds") - positives).astype(float),
        "memory.quality.spans.log_loss": by_span("log_loss", "f8"),
    }


# By version, what turns its arrays into those of the next.
MIGRATIONS: dict[int, Callable[[Arrays], Arrays]] = {1: _from_1}


def migrated(saved: Arrays, version: int) -> Arrays:
    require(1 <= version <= VERSION, f"version {version}", f"is not from 1 to {VERSION}")
    for step in range(version, VERSION):
        saved = MIGRATIONS[step](saved)
    return saved


def write_receipts(forecasts: Records) -> list[bytes]:
    receipts = np.zeros(len(forecasts), _RECEIPTS[-1])
    for name in _RECEIPTS[-1].names or ():
        receipts[name] = forecasts[name]
    return receipts.view(f"V{receipts.itemsize}").tolist()


def is_receipt(data: bytes) -> bool:
    return any(len(data) == version.itemsize for version in _RECEIPTS)


def read_receipts(receipts: Sequence[bytes]) -> Records:
    forecasts, lengths = np.zeros(len(receipts), FORECAST), np.fromiter(map(len, receipts), int)
    for version in _RECEIPTS:
        found = np.frombuffer(b"".join(data for data in receipts if len(data) == version.itemsize), version)
        for name in version.names or ():
            corner = map(slice, found[name].shape[1:])  # An older one has fewer inputs.
            forecasts[name][lengths == version.itemsize, *corner] = found[name]
    return forecasts
