"""What must stop the daemon with exit 2 and one message, leaving the saved state as it was."""

import json
import zlib

import pytest
from kafka import TopicPartition

from tests.support.cli import invoke
from tests.support.web import samples
from tools import traffic
from tools.traffic import records


@pytest.fixture
def learned(group):
    group.create()
    group.learn(records(500))
    return group


def overwrite(group, **values):
    with traffic.producer(group.broker, max_request_size=2 << 20) as producer:
        for key, value in values.items():
            receipt = producer.send(group.state, value, key.encode()).get(60)
    return receipt.offset


def plant(group, snapshot, **changes):
    """Writes a snapshot under a manifest that matches it."""
    offset = overwrite(group, **{"snapshot/0": snapshot})
    extent = {"offset": offset, "chunks": 1, "crc32": zlib.crc32(snapshot)} | changes
    overwrite(group, manifest=json.dumps({"format": 1, "generation": 9, "snapshot": extent}).encode())


def exported(group):
    assert invoke("inspect", *group.where, "--save", group.folder / "backup").exit_code == 0
    return (group.folder / "backup").read_bytes()


def test_retention_has_deleted_the_saved_offset(learned):
    learned.send(records(500, 500))
    with learned.broker.admin() as admin:
        admin.delete_records({TopicPartition(learned.topic, 0): 700})
    message = learned.refusal()
    assert "is 500, but the records before 700 have been deleted" in message
    assert "--on-data-loss skip" in message

    daemon = learned.start("--on-data-loss", "skip")
    assert learned.settle() == [learned.replay(records(500) + records(300, 700))]
    assert "skipping lost data" in daemon.log
    metrics = samples(daemon.get("/metrics")[1])
    assert (metrics["data_losses_total{model=0}"], metrics["lost_records_total{model=0}"]) == (1, 200)


@pytest.mark.slow
def test_retention_overtakes_a_running_daemon(group):
    group.create()
    daemon = group.start(session=120).until_ready()
    daemon.freeze()
    # More than the one fetch that may be under way.
    group.send([{"label": True, "text": "x" * 100_000}] * 30)
    with group.broker.admin() as admin:
        admin.delete_records({TopicPartition(group.topic, 0): 30})
    daemon.thaw()
    assert daemon.wait() == 2
    assert "the records before 30 have been deleted" in daemon.log


def test_the_input_was_recreated_with_more_records_than_before(learned):
    learned.delete(learned.topic)
    learned.create()
    learned.send(records(800, 1000))
    assert "deleted and created again" in learned.refusal()
    assert learned.learn([], "--on-data-loss", "skip") == [learned.replay(records(500) + records(800, 1000))]


@pytest.mark.slow
def test_the_input_is_recreated_under_a_running_daemon(group):
    group.create()
    group.send(records(100))
    daemon = group.start(session=120)
    before = group.settle()
    daemon.freeze()
    group.delete(group.topic)
    group.create()
    group.send(records(800, 1000))
    daemon.thaw()
    assert daemon.wait() == 2
    assert "deleted and created again" in daemon.log
    assert group.saved() == before


def test_the_snapshot_is_gone(learned):
    overwrite(learned, manifest=None)
    assert "it is gone" in learned.refusal()
    learned.delete(learned.state)
    message = learned.refusal()
    assert "it is gone" in message
    assert "perceptrond restore" in message


@pytest.mark.slow
def test_a_damaged_snapshot_is_refused_by_name_until_a_backup_is_restored(learned):
    sound = exported(learned)
    middle = len(sound) // 2
    changed = sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]
    damages = [
        (lambda: plant(learned, sound[:middle]), "cut short"),
        (lambda: plant(learned, changed), "checksum"),
        (lambda: plant(learned, changed, crc32=zlib.crc32(sound)), "checksum"),
        (lambda: plant(learned, sound, chunks=2), "cut short"),
        (lambda: overwrite(learned, manifest=b"{"), "corrupt"),
        (lambda: overwrite(learned, manifest=b'{"format": 2}'), "newer format"),
    ]
    for number, (damage, cause) in enumerate(damages):
        damage()
        inspected = invoke("inspect", *learned.where)
        assert inspected.exit_code == 2
        assert cause in inspected.stderr
        if number in (0, 1, 5):
            message = learned.refusal()
            assert cause in message
            assert f"model 0 in {learned.state}" in message

    backup = learned.folder / "backup"
    assert invoke("restore", backup, *learned.where, "--topic", learned.topic, "--resume").exit_code == 0
    assert learned.learn(records(100, 500)) == [learned.replay(records(600))]


def test_settings_that_change_the_meaning(learned):
    for flags in (["--label", "a"], ["--kernel", "rbf"], ["--scale", "none"], ["--models", 2]):
        message = learned.refusal(*flags)
        assert flags[0] in message
        assert "new --group" in message
    learned.broker.create_topic(learned.labels)
    assert f"it has learned from {learned.topic}" in learned.refusal("--topic", learned.labels)


@pytest.mark.parametrize("policy", ["delete", "compact,delete"])
def test_a_state_topic_that_is_not_only_compacted(group, policy):
    group.create()
    group.broker.create_topic(group.state, 1, {"cleanup.policy": policy})
    assert f"cleanup.policy={policy}," in group.refusal()
