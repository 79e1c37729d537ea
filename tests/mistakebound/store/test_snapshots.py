import json
import os
from pathlib import Path

import numpy as np
import pytest

from mistakebound.settings import Settings
from mistakebound.store import file, names
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from perceptrond.errors import Failure, SnapshotError
from perceptrond.pipeline import Pipeline
from perceptrond.snapshots import Place, SettingsChanged, TopicPlace
from tests.released.naming import name_as_released
from tests.released.recorded import CLASSES_DRIFT, ROUNDING, assert_holds, with_records_order
from tests.support.runs import reopened
from tests.support.streams import changed, examples_of, halfspace, messages, mixed_records

STREAM = messages(mixed_records(1500))
SETTINGS = Settings(id="id", budget=16)


def after(count, settings=SETTINGS):
    pipeline = Pipeline(settings, predictions=True)
    pipeline.process([*STREAM[:count], b"bad"])
    return pipeline


@pytest.mark.parametrize("cut", [0, 1, 31, 32, 33, 512, 777, 1500])
def test_a_resumed_run_equals_an_unbroken_one(cut):
    unbroken, resumed = after(cut), reopened(after(cut))
    assert resumed.process(STREAM[cut:]) == unbroken.process(STREAM[cut:])
    assert resumed.report() == unbroken.report() == after(1500).report()
    assert resumed.model.save() == after(1500).model.save()


def test_the_place_comes_back():
    place = Place(2, {"in": TopicPlace("t", {0: 5, 2: 9})})
    assert snapshots.load(after(5).model.save(place)).place == place


def test_a_commit_has_new_parts_only_for_the_sections_that_changed():
    pipeline = Pipeline(changed(SETTINGS, label_wait=50_000))
    pipeline.process(STREAM + messages({"id": f"w{n}", "a": n} for n in range(40_000)))
    before = dict(pipeline.model.save(whole=False).parts)
    assert dict(pipeline.model.save(whole=False).parts) == before
    pipeline.process(messages([{"id": "w7", "label": True}, {"id": "new", "a": 1}]))
    new = [part for digest, part in pipeline.model.save(whole=False).parts.items() if digest not in before]
    assert 0 < sum(map(len, new)) < sum(map(len, before.values())) / 3


def test_any_cut_and_any_changed_byte_is_refused():
    whole = after(40, changed(SETTINGS, budget=2)).model.save().data
    for at in range(len(whole)):
        with pytest.raises(SnapshotError, match="cut short"):
            snapshots.load(Snapshot(whole[:at]))
        with pytest.raises(SnapshotError, match="corrupt"):
            snapshots.load(Snapshot(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]))
    with pytest.raises(SnapshotError, match="corrupt"):
        snapshots.load(Snapshot(whole + b"\n"))


def test_a_newer_format_says_so():
    with pytest.raises(SnapshotError, match=r"newer format.*upgrade"):
        snapshots.load(Snapshot(file.seal(b"anything", names.VERSION + 1)))


@pytest.mark.parametrize(
    "change", [{"label": "y"}, {"positive": "no"}, {"scale": "none"}, {"kernel": "rbf"}, {"text": ("plan",)}]
)
def test_a_change_of_meaning_is_refused_by_name(change):
    with pytest.raises(SettingsChanged, match=f"--{next(iter(change))} was"):
        snapshots.load(after(50).model.save(), changed(SETTINGS, **change))


def test_other_changes_take_effect():
    pipeline = reopened(after(1000), budget=4, window=50, threshold=1.0, ignore=("plan",), readout=False)
    assert not any(json.loads(text)["prediction"] for _, text in pipeline.process(STREAM[1000:]).predictions)
    report = pipeline.report()
    assert (report["examples"], report["support_vectors"], report["budget"]) == (1500, 4, 4)
    assert report["recent"]["examples"] <= 100


def test_waiting_records_are_never_dropped_silently():
    settings = changed(SETTINGS, label_wait=5)
    pipeline = Pipeline(settings)
    pipeline.process([b'{"id": 1, "x": 2}'])
    data, parts = pipeline.model.save(whole=False)
    few = Snapshot(data, {digest: parts[digest] for digest in snapshots.parts_to_predict(data)})
    assert snapshots.load(few, settings, whole=False).report()["waiting_records"] == 1
    with pytest.raises(SnapshotError, match="missing"):
        snapshots.load(few, settings)
    with pytest.raises(SettingsChanged, match="--label-wait was 5"):
        snapshots.load(pipeline.model.save(), SETTINGS)


@pytest.mark.parametrize(("width", "mebibytes"), [(20, 2), (1000, 32)])
def test_its_size_at_the_default_budget(width, mebibytes):
    pipeline = Pipeline(Settings())
    pipeline.model.learner.run(
        examples_of(*halfspace(np.random.default_rng(0), 2100, np.ones(width), noise=0.2))
    )
    assert pipeline.report()["support_vectors"] == 256
    assert len(pipeline.model.save().data) < mebibytes << 20


@pytest.mark.parametrize("version", ["1", "2", "2-classes"])
def test_a_snapshot_of_each_released_format_opens_whole_and_goes_on(version, monkeypatch):
    name_as_released(monkeypatch, is_first=version == "1")
    folder = Path(__file__).with_name("formats")
    expected = json.loads((folder / f"{version}.json").read_text())
    pipeline = Pipeline(snapshots.load(snapshots.read(folder / f"{version}.snapshot")), predictions=True)
    assert pipeline.model.place == Place(1, {"events": TopicPlace("topic-id", {0: 321})})
    pipeline.process(messages(expected["then"]))
    predictions = pipeline.view().predict(messages(expected["probes"]))
    report, then = pipeline.report(), expected["report"]
    assert_holds(report, {key: then[key] for key in ("rejected", "late_labels", "waiting_records")})
    if version == "1":  # It goes on as its serving copy, and weighs assumed negatives by their chance.
        assert_holds(
            predictions,
            [{"probability": pytest.approx(p["probability"], abs=0.01)} for p in expected["predictions"]],
        )
        return
    assert_holds(predictions, [{"score": p["score"]} for p in expected["predictions"]])
    within = {"abs": CLASSES_DRIFT} if version == "2-classes" else ROUNDING
    assert [p["probability"] for p in predictions] == pytest.approx(
        [p["probability"] for p in expected["predictions"]], **within
    )
    assert_holds(report, {key: then[key] for key in ("examples", "mistakes", "served_mistakes")})
    assert report["mistake_ratio"] <= report["sharp"]["ratio"] <= expected["report"]["sharp"]["ratio"] + 1e-6
    if "theorem10" in expected["report"]:
        assert report["mistake_ratio"] <= report["theorem10"]["ratio"]
    assert_holds(report["promise"], with_records_order(report, then).get("promise"))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    snapshots.write(tmp_path / "model", Snapshot(b"old"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Failure, match="No space left"):
        snapshots.write(tmp_path / "model", Snapshot(b"new"))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_another_kind_of_file_is_named(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,label\n1,2,0\n")
    with pytest.raises(SnapshotError, match=r"rows\.csv: this is not a perceptrond snapshot"):
        snapshots.read(tmp_path / "rows.csv")
