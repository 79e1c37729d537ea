"""What is saved holds keys, and no category's value, word or rare name."""

import os
import pickle
import stat
from dataclasses import replace

import msgspec
import pandas as pd
import pytest
import zstandard

from mistakebound import KernelPerceptron
from mistakebound.model.model import Model
from mistakebound.numerics.storage import load_texts
from mistakebound.settings import Settings
from mistakebound.store.file import unseal
from mistakebound.store.sections import Array, Snapshot, as_arrays
from tests.released.recorded import FIXTURES
from tests.support.marked import FLAGS, marked_records

RECORDS = list(marked_records(600))
UNLABELLED = [{name: value for name, value in each.items() if name != "label"} for each in RECORDS]
LABELS = [{"id": each["id"], "label": each["label"]} for each in RECORDS]
WAITING = Settings(id="id", label_wait=1000, **FLAGS)


def laid_bare(snapshot):
    head = msgspec.msgpack.decode(zstandard.decompress(unseal(snapshot.data)[1]))
    parts = [*head.pop("parts").values(), *snapshot.parts.values()]
    return msgspec.msgpack.encode(head) + b"".join(map(zstandard.decompress, parts))


def assert_unmarked(snapshot):
    bare = laid_bare(snapshot)
    assert not [mark for mark in (b"zq-", b"@example", b"zqhello", b"zqlate") if mark in bare]


def fed(model, records):
    for events in model.encode([records]):
        list(model.take(events))
    return model


@pytest.mark.parametrize("whole", [True, False], ids=["file", "state topic"])
def test_no_section_holds_a_value_even_of_records_that_wait(whole):
    model = fed(Model(WAITING), UNLABELLED + LABELS[:300])
    assert model.waiting == 300 and b"amount" in laid_bare(model.save(whole=whole))
    assert_unmarked(model.save(whole=whole))
    model.reconfigure(replace(WAITING, ignore=("email",)), checked=False)
    assert_unmarked(model.save(whole=whole))


def test_a_model_goes_on_as_if_it_had_kept_its_names():
    unbroken = fed(Model(WAITING), UNLABELLED[:400])
    resumed = Model.load(unbroken.save())
    assert any(field["name"].startswith("#") for field in resumed.report()["fields"])
    for model in (unbroken, resumed):
        fed(model, UNLABELLED[400:] + LABELS)
    assert resumed.save() == unbroken.save()
    for key in ("theorem10", "mistakes"):
        assert resumed.report()[key] == unbroken.report()[key]
    assert sum(field["name"].startswith("limits.") for field in resumed.report()["fields"]) > 30
    assert all(name in resumed.learner.known_fields() for name in ("email", "limits.zq7@example.org"))
    assert not any("\\x00" in warning for warning in resumed.report()["warnings"])


@pytest.mark.filterwarnings("ignore:field")
def test_a_pickle_holds_no_value_nor_the_words_of_a_sparse_frame():
    model = KernelPerceptron(text=["note"])
    model.learn_many(pd.DataFrame({"zqlate": [0, 1], "b": [1, 0]}, dtype=pd.SparseDtype(int, 0)), [0, 1])
    for x, record in zip(UNLABELLED[:150], RECORDS, strict=False):
        model.learn_one(x, record["label"])
    state = model.__getstate__()
    assert_unmarked(Snapshot(state.pop("snapshot")))
    assert b"zq" not in pickle.dumps(state)
    again = pickle.loads(pickle.dumps(model))
    assert again.predict_proba_one({"zqlate": 0, "amount": 1}) == again.predict_proba_one({"amount": 1})


@pytest.mark.parametrize(
    "name", ["792d756/snapshots/words", "86d1d06/snapshots/waiting", "86d1d06/perceptrons/own-labels"]
)
def test_an_old_model_loses_its_values_when_it_is_saved_again(name):
    old = (FIXTURES / f"{name}.snapshot").read_bytes()
    arrays = msgspec.msgpack.decode(zstandard.decompress(unseal(old)[1]))["arrays"]
    names = load_texts("names", as_arrays(msgspec.convert(arrays, dict[str, Array])))
    values, bare = (
        [each for each in names if "=" in each or ":" in each],
        laid_bare(Model.load(Snapshot(old)).save()),
    )
    assert values and not [each for each in values if each.encode() in bare]


def test_a_file_is_its_owners_alone_whatever_it_replaces(tmp_path):
    path, mask = tmp_path / "model", os.umask(0)
    try:
        for _ in range(2):
            KernelPerceptron().save(path)
            assert stat.S_IMODE(path.stat().st_mode) == 0o600
            path.chmod(0o644)
    finally:
        os.umask(mask)
