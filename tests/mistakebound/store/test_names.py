import faulthandler
import json
import re

import numpy as np
import pytest

from mistakebound.bounds import sharp, witnesses
from mistakebound.learner.learner import Learner
from mistakebound.learner.multiclass.state import MOST_PAIRS
from mistakebound.numerics import storage, symmetric
from mistakebound.predictors import blend, curves
from mistakebound.settings import Settings
from mistakebound.store import names
from tests.support.streams import encode, mixed_records

RECORDS = mixed_records(400)
LABELS = [1 if record.pop("label") else -1 for record in RECORDS]
CONFIGS = [
    Settings(budget=8),
    Settings(budget=None, kernel="rbf"),
    Settings(budget=8, kernel="designed", gamma=0.2, alpha=3),
]
CLASSES = Settings(budget=8, multiclass=True)


def leaves(group):
    group = group.base if isinstance(group, np.void) else group
    if isinstance(group, tuple):
        return [leaf for part in group for leaf in leaves(part)]
    return [group[name] for name in group.dtype.names] if group.dtype.names else [group]


def test_every_array_of_the_state_is_listed_once_with_its_type():
    model = Learner().model
    listed = [(array.ctypes.data, np.dtype(kind)) for _, kind, array in storage.listed(model, *names.BINARY)]
    assert sorted(listed, key=str) == sorted(
        ((a.ctypes.data, a.dtype) for a in leaves(model.memory)), key=str
    )


def test_what_shapes_the_stored_arrays_changes_only_with_a_migration():
    assert (symmetric._SIDE, symmetric._DELAY, len(sharp.SCALES), witnesses.POOL) == (4, 24, 48, 12)
    assert (len(witnesses.GAMMAS), curves._KNOTS, curves.CURVED_SLOTS) == (99, 21, 1024)
    order = "PERCEPTRON AVERAGE READOUT LINEAR STEADY_CURVES QUICK_CURVES CONSTANT FOREST CODES"
    assert [getattr(blend, name) for name in order.split()] == list(range(9))


def edits(array, rng):
    yield from (array[:0], array[1:], array[None], array.astype(np.float16), np.concatenate([array] * 3))
    yield np.ones((5000, *array.shape[1:]), array.dtype)
    if array.dtype.kind == "f":
        values = [np.nan, np.inf, np.finfo(array.dtype).max, -1e9, 1e9, 0.0, -1.0, 1.0]
    else:
        limits = np.iinfo(array.dtype)
        values = [limits.min, limits.max, limits.max // 4, 0, 1, 7, 200, *[-1, 70_000] * (limits.min < 0)]
        values = [value for value in values if value <= limits.max]
    for value in values:
        edited = array.copy() if array.size else np.zeros((1,) * array.ndim, array.dtype)
        edited.flat[rng.integers(edited.size) if rng.random() < 0.7 else slice(None)] = value
        yield edited


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "config", [*CONFIGS, CLASSES], ids=lambda config: f"{config.kernel}-{config.multiclass}"
)
def test_an_edit_of_any_array_is_refused_by_name_or_gives_a_working_model(config):
    assert faulthandler.is_enabled()  # A crash in compiled code ends the run, and says where.
    learner, rng, outcomes = Learner(config), np.random.default_rng(0), []
    labels = [2 + label for label in LABELS] if config.multiclass else LABELS
    if config.multiclass:
        learner.classes.names += "abc"
    learner.run(encode(RECORDS[:240], labels[:240]))
    saved, more = learner.save(), encode(RECORDS[240:300], labels[240:300])
    for name, array in saved.items():
        if (
            config is not CONFIGS[0]
            and name.startswith(("forest.", "watch.", "weights."))
            and not (config.multiclass and name.startswith(("forest.trees.", "forest.kept.")))
        ):
            continue  # These are the same under every config.
        for edited in edits(array, rng):
            if config not in (CONFIGS[0], CLASSES) and rng.random() < 0.7:
                continue  # These share all their code with the first, but the kernel's.
            try:
                loaded = Learner.load(config, saved | {name: edited})
            except ValueError as error:
                assert any(
                    part in str(error)
                    for part in (
                        *MOST_PAIRS,
                        "memory.",
                        "points",
                        "names.",
                        "kernel",
                        "forest.",
                        "watch.",
                        "weights.",
                    )
                ), (
                    name,
                    error,
                )
                outcomes.append("refused")
                continue
            json.dumps(loaded.report(fields=False), allow_nan=False)
            probability = loaded.run(more).probability
            assert ((probability >= 0) & (probability <= 1)).all(), (name, edited)
            assert not re.search("NaN|Infinity", json.dumps(loaded.report())), (name, edited)
            outcomes.append("works")
    assert min(outcomes.count("refused"), outcomes.count("works")) > len(saved)


def test_a_missing_array_is_named():
    saved = Learner().save()
    for name in saved.keys() - {"kernel.coefficients"}:
        with pytest.raises(ValueError, match=f"{name} is missing"):
            Learner.load(Settings(), {other: array for other, array in saved.items() if other != name})
