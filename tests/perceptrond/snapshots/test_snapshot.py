import json
import os
from pathlib import Path

import numpy as np
import pytest

from mistakebound.settings import Settings
from mistakebound.snapshot import envelope
from perceptrond.errors import UsageError
from perceptrond.pipeline.pipeline import Pipeline
from perceptrond.snapshots import snapshot
from perceptrond.snapshots.disk import read_snapshot, write_atomically
from perceptrond.snapshots.snapshot import Place, SettingsChanged, SnapshotError, TopicPlace
from tests.support.streams import changed, examples_of, halfspace, messages, mixed_records

STREAM = messages(mixed_records(1500))
SETTINGS = Settings(id="id", budget=16)


def after(count, settings=SETTINGS):
    pipeline = Pipeline(settings, predictions=True)
    pipeline.process([*STREAM[:count], b"bad"])
    return pipeline


@pytest.mark.parametrize("cut", [0, 1, 31, 32, 33, 512, 777, 1500])
def test_a_resumed_run_equals_an_unbroken_one(cut):
    unbroken, resumed = (
        after(cut),
        snapshot.load(snapshot.dump(after(cut)), SETTINGS, predictions=True).pipeline,
    )
    assert resumed.process(STREAM[cut:]) == unbroken.process(STREAM[cut:])
    assert resumed.report() == unbroken.report() == after(1500).report()
    assert snapshot.dump(resumed) == snapshot.dump(after(1500))


def test_the_place_comes_back_and_its_order_leaves_no_trace():
    places = [Place(2, {"in": TopicPlace("t", offsets)}) for offsets in ({0: 5, 2: 9}, {2: 9, 0: 5})]
    first, second = (snapshot.dump(after(5), place) for place in places)
    assert first == second
    assert snapshot.load(first).place == places[0]


def test_any_cut_and_any_changed_byte_is_refused():
    whole = snapshot.dump(after(40, changed(SETTINGS, budget=2)))
    for at in range(len(whole)):
        with pytest.raises(SnapshotError, match="cut short"):
            snapshot.load(whole[:at])
        with pytest.raises(SnapshotError, match="corrupt"):
            snapshot.load(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
    with pytest.raises(SnapshotError, match="corrupt"):
        snapshot.load(whole + b"\n")


def test_a_newer_format_says_so():
    with pytest.raises(SnapshotError, match=r"newer format.*upgrade"):
        snapshot.load(envelope.seal(b"anything", envelope.VERSION + 1))


@pytest.mark.parametrize(
    "change", [{"label": "y"}, {"positive": "no"}, {"scale": "none"}, {"kernel": "rbf"}, {"text": ("plan",)}]
)
def test_a_change_of_meaning_is_refused_by_name(change):
    with pytest.raises(SettingsChanged, match=f"--{next(iter(change))} was"):
        snapshot.load(snapshot.dump(after(50)), changed(SETTINGS, **change))


def test_other_changes_take_effect():
    other = changed(SETTINGS, budget=4, window=50, threshold=1.0, ignore=("plan",), readout=False)
    pipeline = snapshot.load(snapshot.dump(after(1000)), other, predictions=True).pipeline
    assert not any(json.loads(text)["prediction"] for _, text in pipeline.process(STREAM[1000:]).predictions)
    report = pipeline.report()
    assert (report["examples"], report["support_vectors"], report["budget"]) == (1500, 4, 4)
    assert report["recent"]["examples"] <= 100


def test_waiting_records_are_never_dropped_silently():
    settings = changed(SETTINGS, label_wait=5)
    pipeline = Pipeline(settings)
    pipeline.process([b'{"id": 1, "x": 2}'])
    saved, _ = snapshot.checkpoint(pipeline, None)
    assert snapshot.load_view(saved, settings).report()["waiting_records"] == 1
    with pytest.raises(SnapshotError, match="missing"):
        snapshot.load(saved, settings, parts={})
    with pytest.raises(SettingsChanged, match="--label-wait was 5"):
        snapshot.load(snapshot.dump(pipeline), SETTINGS)


@pytest.mark.parametrize(("width", "mebibytes"), [(20, 2), (1000, 32)])
def test_its_size_at_the_default_budget(width, mebibytes):
    pipeline = Pipeline(Settings())
    pipeline.learner.run(examples_of(*halfspace(np.random.default_rng(0), 2100, np.ones(width), noise=0.2)))
    assert pipeline.report()["support_vectors"] == 256
    assert len(snapshot.dump(pipeline)) < mebibytes << 20


@pytest.mark.parametrize("version", ["1", "2", "2-classes"])
def test_a_snapshot_of_each_released_format_opens_whole_and_goes_on(version):
    folder = Path(__file__).with_name("formats")
    expected = json.loads((folder / f"{version}.json").read_text())
    pipeline, place = snapshot.load(read_snapshot(folder / f"{version}.snapshot"), predictions=True)
    assert place == Place(1, {"events": TopicPlace("topic-id", {0: 321})})
    pipeline.process(messages(expected["then"]))
    predictions = pipeline.view().predict(messages(expected["probes"]))
    for key in ("probability", "score"):
        assert [found[key] for found in predictions] == pytest.approx(
            [p[key] for p in expected["predictions"]]
        )
    report = pipeline.report()
    for key in (
        "examples",
        "mistakes",
        "served_mistakes",
        "rejected",
        "late_labels",
        "waiting_records",
    ):
        assert report[key] == pytest.approx(expected["report"][key], rel=1e-6)
    assert report["mistake_ratio"] <= report["sharp"]["ratio"] <= expected["report"]["sharp"]["ratio"] + 1e-6
    if "theorem10" in expected["report"]:
        assert report["theorem10"]["witness"] == pytest.approx(expected["report"]["theorem10"]["witness"])
    assert report.get("promise") == pytest.approx(expected["report"].get("promise"))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "model", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UsageError, match="No space left"):
        write_atomically(tmp_path / "model", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_another_kind_of_file_is_named(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,label\n1,2,0\n")
    with pytest.raises(SnapshotError, match=r"rows\.csv: this is not a perceptrond snapshot"):
        read_snapshot(tmp_path / "rows.csv")
