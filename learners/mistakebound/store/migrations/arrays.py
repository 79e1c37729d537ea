"""A learner's arrays, from each format to the next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistakebound.encoding.examples import KIND_BITS, NUMBER, Builder
from mistakebound.learner.multiclass.blend import new_blend
from mistakebound.learner.multiclass.pairs import Packed
from mistakebound.learner.multiclass.state import MOST_PAIRS
from mistakebound.monitoring.state import ENOUGH_TO_NAME, FEWEST_TO_NAME
from mistakebound.monitoring.windows import WINDOW
from mistakebound.numerics.arrays import Arrays, Ints
from mistakebound.numerics.storage import all_zero, load_texts, require, stored
from mistakebound.store.migrations.letter_case import without_case
from mistakebound.store.names import (
    BINARY_ADDED_IN_2,
    COMMON_ADDED_IN_2,
    MULTICLASS_ADDED_IN_3,
    NO_ACCOUNTS,
    STEADY,
    VERSION,
)

_FOREST_GROWS = 1024  # Rounds before a saved model's blend begins to weigh its new forest.
_TERMS_IN_2 = 12
_SLOTS = "memory.features.vocabulary.slots"
# What judges the served predictions, and not the learner that made them.
_SERVED = ("majority_mistakes", "previous_mistakes", "_positive", "_negative", ".log_loss")


def migrated(saved: Arrays, version: int) -> Arrays:
    require(1 <= version <= VERSION, f"version {version}", f"is not from 1 to {VERSION}")
    for step in (_from_1, _from_2)[version - 1 :]:
        saved = step(saved)
    return saved


def _owners_from_2(saved: Arrays) -> Ints:
    """Of each name, only its field's key is saved again. Only numbers have moments."""
    names, builder = load_texts("names", saved), Builder()
    for name in names:
        builder.add({name: 0.0}, 0)
    examples = builder.examples()
    owners, keys = examples.owners[examples.name_numbers], _padded(saved, _SLOTS + ".key", "u8", len(names))
    is_number = _padded(saved, "memory.features.moments.records", "i8", len(names)) > 0
    return np.where(is_number, keys & ~KIND_BITS | np.uint64(NUMBER), owners)


def _padded(saved: Arrays, name: str, kind: str, length: int) -> NDArray[Any]:
    """With the trailing zeros that were not stored."""
    array = stored(saved, name, kind)[:length]
    return np.pad(array, (0, length - len(array)))


def as_serving_copy(first: Arrays, copy: Arrays) -> Arrays:
    """Of the two learners under `unlabelled_is` negative, the copy goes on. The first kept the accounts."""
    accounts = ("memory.promise.", "memory.quality.")
    return copy | {
        name: array for name, array in first.items() if name.startswith(accounts) or name.endswith(_SERVED)
    }


def _from_1(saved: Arrays) -> Arrays:
    mistakes = (
        stored(saved, "memory.tally.mistakes", "i8").sum()
        - stored(saved, "memory.marks.mistakes", "i8")[1:].sum()
    )
    return {
        **saved,
        **all_zero(COMMON_ADDED_IN_2, BINARY_ADDED_IN_2),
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


def _from_2(saved: Arrays) -> Arrays:
    added = all_zero(STEADY) | {"memory.promise.K": np.zeros(1), "names.owners": _owners_from_2(saved)}
    if "forest.kept.targets" in saved:
        added["forest.kept.rounds"] = np.zeros(len(saved["forest.kept.targets"]), np.int64)
        added["forest.kept.classes"] = np.ones(len(saved["forest.kept.targets"]), np.int16)
    if "watch.fields.key" in saved:
        added |= _common_from_2(saved)
    if "memory.classes.examples" in saved:
        added |= all_zero(MULTICLASS_ADDED_IN_3) | _classes_from_2(saved)
        added["memory.classes.judged"] = saved["memory.classes.examples"]
    if "watch.fields.kinds" in saved:  # So that each field begins as the kind that it was shown as.
        bits = stored(saved, "watch.fields.kinds", "i8")[:, None] >> np.arange(4) & 1
        added["watch.fields.by_kind"] = bits * [1, 1, 3, 1]
    return without_case(saved) | added | _promise_from_2(saved) | _accounts_from_2(saved)


def _classes_from_2(saved: Arrays) -> Arrays:
    """Every class had a weight for each of the first names, and the blend had no forest."""
    covariance = np.pad(stored(saved, "memory.blend.covariance", "f8", 3), ((0, 0), (0, 1), (0, 1)))
    covariance[:, -1, -1] = new_blend()["covariance"][-1, -1]
    added = {"memory.blend.covariance": covariance}
    for name in MOST_PAIRS:
        parts = [stored(saved, f"memory.{name}.{part}", "f4", 2) for part in ("mean", "certainty")]
        shape = np.maximum(*(part.shape for part in parts))
        mean, certainty = (np.pad(part, [(0, n) for n in shape - part.shape]) for part in parts)
        kept = (mean != 0) | (certainty != 0)
        counts = kept.sum(axis=1, dtype=np.int16)
        packed = Packed(
            counts, counts.astype("f4"), kept.nonzero()[1].astype("i2"), mean[kept], certainty[kept]
        )
        added |= {f"{name}.{part}": array for part, array in packed._asdict().items()}
        added[f"{name}.pool"] = np.zeros(2, np.int64)
    return added


def _promise_from_2(saved: Arrays) -> Arrays:
    """The greatest U was not kept. It was at least today's, and what the worst window shows."""
    U, S, F, worst = (
        stored(saved, f"memory.promise.{name}", kind).sum()
        if len(saved.get(f"memory.promise.{name}", ()))
        else 0
        for name, kind in (("U", "i8"), ("S", "f8"), ("F", "f8"), ("worst_window", "f8"))
    )
    added = all_zero({"memory.promise": {"i8": "flagged positives caught", "f8": "G surplus doubt"}})
    return added | {
        "memory.promise.most_U": np.array([max(U, np.ceil((worst - S - F) / 2))]).astype(np.int64)
    }


def _common_from_2(saved: Arrays) -> Arrays:
    """The records that had each field were not counted, but its usual share was kept."""
    fields, watched = (
        len(stored(saved, "watch.fields.key", "u8")),
        stored(saved, "watch.status.watched", "i8"),
    )
    windows, seen = (_padded(saved, f"watch.fields.{name}", "i8", fields) for name in ("windows", "seen"))
    share = 1 - _padded(saved, "watch.fields.usual_missing", "f8", fields).clip(0, 1)
    records = seen + (WINDOW * windows * share).astype(np.int64)
    common = records >= np.clip(watched.sum() // 10, FEWEST_TO_NAME, ENOUGH_TO_NAME)
    return {"watch.fields.to_name": records, "watch.fields.common": common.astype(np.int64)}


def _accounts_from_2(saved: Arrays) -> Arrays:
    """Evictions were not booked. What they took is what the updates added, less what is left in f."""
    added = sum(stored(saved, f"memory.epoch.{name}", "f8").sum() for name in ("u_on_mistakes", "u_dot_f0"))
    if "memory.classes.examples" in saved:
        return {
            "memory.epoch.u_lost": np.array([added]),
            "memory.support.u": np.zeros((0, 0)),
            NO_ACCOUNTS: np.ones(1),
        }
    a, u = (stored(saved, f"memory.support.{name}", "f8") for name in ("a", "u"))
    found = {"memory.epoch.u_lost": np.array([added - a[: len(u)] @ u[: len(a)]]), "memory.support.lost": -a}
    found["memory.status.readout_errors"] = np.zeros(0)
    if len(stored(saved, "kernel.coefficients", "f8")) > _TERMS_IN_2:  # The higher powers were not summed.
        found["memory.sums.powers"] = np.zeros((0, 0))
        found["memory.sums.unsummed"] = stored(saved, "memory.witnesses.histograms", "i8", 2)
    return found
