"""inspect, restore, --warm-start and --start-from."""

from datetime import UTC, datetime

import pytest

from tests.support.cli import invoke, json_of
from tools import traffic
from tools.traffic import records

NOON = int(datetime(2100, 1, 1, 12, tzinfo=UTC).timestamp() * 1000)
FAR_FUTURE = {"message_timestamp_after_max_ms": 1 << 62}


def flipped(batch):
    return [{**record, "label": not record["label"]} for record in batch]


def send_at(group, batch, time):
    with traffic.producer(group.broker) as producer:
        for record in batch:
            producer.send(group.topic, traffic.encoded(record), timestamp_ms=time)


def restore(group, path, *flags):
    return invoke("restore", path, *group.where, "--topic", group.topic, *flags)


def test_a_backup_undoes_flipped_labels_and_goes_on_from_the_place_asked_for(group):
    group.create(**FAR_FUTURE)
    good, bad, later = records(1000), flipped(records(1000, 1000)), records(500, 2000)
    backup = group.folder / "backup"
    group.send(good)
    daemon = group.start()
    [before] = group.settle()
    assert invoke("inspect", *group.where, "--save", backup).exit_code == 0
    group.send(bad)
    [spoiled] = group.settle()
    assert spoiled["mistake_ratio"] > before["mistake_ratio"]

    assert daemon.stop() == 0
    assert group.saved() == [spoiled]

    send_at(group, later, NOON)
    restored = restore(group, backup, "--start-from", "2100-01-01T12:00:00Z")
    assert "goes on from offset 2,000" in restored.stdout
    assert group.saved() == [before]
    assert group.learn([]) == [group.replay(good + later)]

    for flags, offset in (
        (["--resume"], 1000),
        ([], 1000),
        (["--start-from", "earliest"], 0),
        (["--start-from", "latest"], 2500),
    ):
        [place] = json_of("restore", backup, *group.where, "--topic", group.topic, *flags)["offsets"]
        assert place["offset"] == offset
        [saved] = json_of("inspect", *group.where)["models"]
        assert saved["place"]["topics"][group.topic]["offsets"] == {"0": offset}


@pytest.mark.slow
def test_records_that_wait_in_a_backup_still_get_their_labels_after_a_restore(group):
    group.create()
    flags = "--label-wait", 100, "--unlabelled-is", "negative"
    sent, backup = records(400), group.folder / "backup"
    labels = [{"id": each["id"], "label": each["label"]} for each in sent]
    unlabelled = list(map(traffic.unlabelled, sent))
    early = [each for pair in zip(unlabelled[50:], labels, strict=False) for each in pair]
    [before] = group.learn(unlabelled[:50] + early, *flags)
    json_of("inspect", *group.where, "--save", backup)
    assert (before["waiting_records"], restore(group, backup).exit_code) == (50, 0)
    [after] = group.learn(labels[-50:], *flags)
    assert (after["examples"], after["late_labels"]["matched"], after["late_labels"]["expired"]) == (
        400,
        400,
        0,
    )


def test_a_warm_start_from_a_file_applies_only_where_there_is_no_state(group):
    group.create()
    model = group.folder / "model"
    group.replay(records(1000), "--save", model)
    assert group.learn(records(500, 1000), "--warm-start", model) == [group.replay(records(1500))]
    assert group.learn(records(500, 1500), "--warm-start", model) == [group.replay(records(2000))]

    model.unlink()
    assert group.learn(records(9, 2000), "--warm-start", model) == [group.replay(records(2009))]


def test_a_warm_start_that_is_needed_and_unusable_is_refused(group):
    group.create()
    model = group.folder / "model"
    assert "cannot read the snapshot" in group.refusal("--warm-start", model)
    group.replay(records(50), "--save", model)
    model.write_bytes(model.read_bytes()[:-1])
    assert "cut short" in group.refusal("--warm-start", model)


def test_waiting_records_are_never_copied_into_several_models(group):
    group.create(partitions=2)
    model = group.folder / "model"
    group.replay([*records(50), {"id": "waits", "a": 1}], "--label-wait", 10, "--save", model)
    assert "wait for labels" in group.refusal("--warm-start", model, "--label-wait", 10, "--models", 2)
    refused = restore(group, model, "--models", 2)
    assert (refused.exit_code, "wait for labels" in refused.stderr) == (2, True)

    assert restore(group, model, "--models", 2, "--model", 1).exit_code == 0
    assert [(report["model"], report["waiting_records"]) for report in group.saved()] == [(1, 1)]


def test_start_from_latest_counts_once(group):
    group.create()
    group.send(records(100))
    group.start("--start-from", "latest").until_ready().kill()
    assert group.learn(records(200, 100), "--start-from", "latest") == [group.replay(records(200, 100))]


@pytest.mark.slow
def test_several_models_are_exported_and_restored_one_by_one(group):
    group.create(partitions=2)
    seed, backup = group.folder / "seed", group.folder / "backup"
    group.replay(records(300), "--save", seed)
    assert restore(group, seed, "--models", 2).exit_code == 0
    before = group.learn(records(400, 300), "--models", 2)
    assert sum(report["examples"] for report in before) == 2 * 300 + 400

    assert "--model" in invoke("inspect", *group.where, "--save", backup).stderr
    assert "no model 2" in invoke("inspect", *group.where, "--model", 2).stderr
    shown = invoke("inspect", *group.where, "--model", 1, "--save", backup).stdout
    assert f"Next offsets in {group.topic}" in shown
    assert json_of("inspect", backup)["models"][0].items() >= before[1].items()

    after = group.learn(records(400, 700), "--models", 2)
    assert "Give one" in restore(group, backup, "--resume", "--start-from", "latest").stderr
    assert restore(group, backup).exit_code == 0
    assert group.saved() == [after[0], before[1]]


@pytest.mark.parametrize(("flags", "cause"), [([], "--brokers"), (None, "There is no topic")])
def test_inspect_says_when_there_is_nothing_to_show(group, flags, cause):
    result = invoke("inspect", *(group.where if flags is None else flags))
    assert (result.exit_code, cause in result.stderr) == (2, True)
