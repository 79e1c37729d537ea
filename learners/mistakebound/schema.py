"""What a model stores, written out, so that the code can change shape and stored models still open.

A stored name, its type, and what shapes its array never change within a version. To change one, raise
VERSION and add a migration. Every array is stored without its trailing zeros, so spare room leaves no trace.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mistakebound.model import growth, soundness
from mistakebound.model.soundness import require
from mistakebound.model.state import Model, Rules
from mistakebound.numerics.arrays import Arrays, Records, layout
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
# By a stored prefix, its fields by type.
_MEMORY: dict[str, dict[str, str]] = {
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
    "memory.support": {"f8": "a average comparator u"},
    "memory.support.inverse": {"f8": "diagonal"},
    "memory.support.inverse.Q": {"f8": "tiles factors"},
    "memory.support.inverse.Q.pending": _PENDING,
    "memory.support.readout": {"f8": "g"},
    "memory.support.readout.covariance": {"f8": "tiles factors"},
    "memory.support.readout.covariance.pending": _PENDING,
    "memory.linear": _WEIGHTS,
    "memory.steady_curves": _WEIGHTS,
    "memory.quick_curves": _WEIGHTS,
    "memory.blend": {"f8": "mean covariance"},
    "memory.witnesses.training": {"i8": "rounds rounds_since_sweep work_since_sweep"},
    "memory.witnesses.weights": {"f8": "current average"},
    "memory.witnesses": {"f4": "frozen", "i8": "frozen_at histograms"},
    "memory.epoch": {
        "i8": "start end rounds",
        "f8": "N u_squared_norm u_dot_f0 u_on_mistakes hinge closed last_closed",
    },
    "memory": {"f8": "evicted_comparator"},
}
# In a model of version 1 these start from zero, unless its migration knows better.
_ADDED_IN_2: dict[str, dict[str, str]] = {
    "memory.epoch": {"f8": "growth"},
    "memory.sums": {"f8": "powers", "i8": "unsummed"},
    "memory.budget_mark": _TALLY,
    "memory.promise": {
        "i8": "number kind W waiting U peak records bold counted bad vetoes unverified",
        "f8": "target epsilon S Q F m k window_debt worst_window",
    },
}
# A prefix is also the way from the model to its group, unless the code has moved that: then it is here.
_MOVED: dict[str, str] = {}
_POINTS = {"starts": "i8", "coordinates": "i4", "values": "f8", "squared_norms": "f8"}
_ZERO = np.zeros(0)  # From a migration: zeros, of whatever type and shape.

# A receipt holds what was served for a record that waits for its label. Its length tells its version.
_RECEIPT_1: dict[str, Any] = {
    "inputs": ("<f8", 7),
    "score": "<f8",
    "probability": "<f8",
    "positive": "<i4",
    "previous_label": "<i4",
}
_RECEIPTS = [layout(**_RECEIPT_1), layout(**_RECEIPT_1, decision="<i2", bold="<i2", promise="<i4")]


def save(model: Model, names: Sequence[str]) -> Arrays:
    saved = {name: _trimmed(array) for name, _, array in memory_arrays(model)}
    for prefix, held in (("points", model.points), ("evicted_points", model.evicted_points)):
        packed = points.pack(held)
        saved |= {f"{prefix}.{name}": getattr(packed, name) for name in _POINTS}
    return saved | {
        "kernel.coefficients": model.rules.kernel.coefficients,
        "names.text": np.frombuffer("".join(names).encode("utf-8", "surrogatepass"), np.uint8),
        "names.lengths": np.fromiter(map(len, names), np.uint8, len(names)),
    }


def _from_1(saved: Arrays) -> Arrays:
    mistakes = (
        stored(saved, "memory.tally.mistakes", "i8").sum()
        - stored(saved, "memory.marks.mistakes", "i8")[1:].sum()
    )
    return {
        **saved,
        **_zeros(_ADDED_IN_2),
        "memory.epoch.growth": np.array([(2 + 1e-6) * mistakes]),  # The most that they can have added.
        "memory.sums.unsummed": stored(saved, "memory.witnesses.histograms", "i8", 2),
    }


# By version, what turns its arrays into those of the next.
MIGRATIONS: dict[int, Callable[[Arrays], Arrays]] = {1: _from_1}


def migrated(saved: Arrays, version: int) -> Arrays:
    require(1 <= version <= VERSION, f"version {version}", f"is not from 1 to {VERSION}")
    for step in range(version, VERSION):
        saved = MIGRATIONS[step](saved)
    return saved


def _zeros(groups: dict[str, dict[str, str]]) -> Arrays:
    return {
        f"{prefix}.{field}": _ZERO
        for prefix, kinds in groups.items()
        for field in " ".join(kinds.values()).split()
    }


def load(rules: Rules, saved: Arrays) -> tuple[Model, list[str]]:
    """The model and its names. Raises ValueError for arrays that compiled code could not rely on."""
    try:
        text = stored(saved, "names.text", "u1").tobytes().decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise ValueError("names.text is not UTF-8") from None
    ends = stored(saved, "names.lengths", "u1").cumsum().tolist()
    require(ends[-1:] == [len(text)], "names.lengths", "does not add up to names.text")
    names = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    support, evicted = (
        Packed(**{name: stored(saved, f"{prefix}.{name}", kind) for name, kind in _POINTS.items()})
        for prefix in ("points", "evicted_points")
    )
    first_width = int(stored(saved, "memory.status.first_width", "i8").sum())  # Empty if it is 0.
    room = growth.room_for(rules, first_width, len(names) - 1, len(support.squared_norms))
    soundness.check_points(rules, room, len(names), support, evicted)
    model = growth.new_model(rules, room, support, evicted)
    for name, kind, array in memory_arrays(model):
        found = (
            array[(slice(0),) * array.ndim]
            if saved.get(name) is _ZERO
            else stored(saved, name, kind, array.ndim)
        )
        require(all(map(int.__le__, found.shape, array.shape)), name, "is larger than the model")
        soundness.check_range(name, found)
        array[...] = 0
        array[tuple(map(slice, found.shape))] = found
    soundness.check_counts(model, len(names))
    return model, names


def stored(saved: Mapping[str, NDArray[Any]], name: str, kind: str, dimensions: int = 1) -> NDArray[Any]:
    require(name in saved, name, "is missing")
    require(
        (saved[name].dtype, saved[name].ndim) == (np.dtype(kind), dimensions),
        name,
        "has the wrong type or shape",
    )
    return np.array(saved[name], order="C")  # Compiled code refuses read-only arrays.


def memory_arrays(model: Model) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Each stored name and type, with a view of its numbers in the model."""
    for prefix, kinds in chain(_MEMORY.items(), _ADDED_IN_2.items()):
        group = attrgetter(_MOVED.get(prefix, prefix))(model)
        for kind, fields in kinds.items():
            for field in fields.split():
                yield (
                    f"{prefix}.{field}",
                    kind,
                    _part(group, field),
                )


def _part(group: Any, field: str) -> NDArray[Any]:
    if isinstance(group, tuple):
        return getattr(group, field)
    return (cast(Any, group.base) if isinstance(group, np.void) else group)[field]


def _trimmed(array: NDArray[Any]) -> NDArray[Any]:
    used = array.view(f"u{array.itemsize}") != 0  # By its bits, to keep −0.0.
    ends = []
    for axis in range(array.ndim):
        along = used.any(axis=tuple(other for other in range(array.ndim) if other != axis))
        ends.append(len(along) - int(along[::-1].argmax()) if along.any() else 0)
    return array[tuple(map(slice, ends))].copy()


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
            forecasts[name][lengths == version.itemsize] = found[name]
    return forecasts
