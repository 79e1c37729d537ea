"""Today's daemon takes over a group of a release's, on a real broker."""

import base64
import json
import os

import pytest

from tests.released import recorded
from tests.released.recorded import assert_report
from tests.released.streams import label_of, unlabelled
from tools import released, traffic
from tools.daemon import Daemon


@pytest.fixture(params=released.RELEASES)
def start_released(group, request):
    try:
        program = released.hasty(request.param)
    except released.NoHistory as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))

    def start(*flags):
        usual = [*group.where, "--topic", group.topic, "--id", "id", "--commit-interval", 0.3]
        group.daemons.append(Daemon([*usual, *flags], group.folder / "released.log", program))
        daemon = group.daemons[-1]
        daemon.until(lambda: daemon.get("/readyz")[0] == 200, "the release to compile and join", 700)
        return daemon

    return start


def write_state(group, messages):
    """Each at its recorded offset, which the manifest names. Tombstones fill the gaps."""
    group.broker.create_topic(group.state, 1, {"cleanup.policy": "compact"})
    at = {offset: (base64.b64decode(value), key.encode()) for offset, key, value in messages}
    with traffic.producer(group.broker) as producer:
        receipts = [producer.send(group.state, *at.get(n, (None, b"gap"))) for n in range(max(at) + 1)]
        assert receipts[-1].get(60).offset == max(at)


@pytest.mark.parametrize("name", recorded.names_in("state-topics"))
def test_a_recorded_state_topic_is_taken_over_and_its_waiting_records_meet_their_labels(group, name):
    then = recorded.load(name)
    group.topic = then["topic"]
    group.create()
    group.send([b"read before the save"] * then["next_offset"])
    write_state(group, then["messages"])
    assert_report(group.saved()[0], then["report"])

    [report] = group.learn(then["further"], *then["flags"], *group.outputs)
    # The daemon reads these records by today's rules, so by design it predicts otherwise than the release.
    served = [json.loads(each.value)["id"] for each in group.read(group.predictions)]
    assert served == [each["id"] for each in then["went_on"]["predictions"]]
    counts = {"examples", "positives", "late_labels", "rejected"}
    recorded.assert_holds(report, {key: n for key, n in then["went_on"]["report"].items() if key in counts})
    assert then["report"]["waiting_records"] > report["waiting_records"] == 0


@pytest.mark.slow
@pytest.mark.timeout(900)  # Both releases compile at once, beside other tests.
def test_a_running_release_hands_over_with_nothing_lost_or_repeated(group, start_released):
    group.create(partitions=2)
    flags = ["--models", 2, "--label-wait", 1000, *group.outputs]
    waiting = traffic.records(50, first=10**6)
    group.send(map(unlabelled, waiting))
    old = start_released(*flags)

    def until_learning(daemon, models):
        daemon.until(lambda: len(daemon.status()["owned"]) == models, f"{models} of the models")
        before = daemon.examples()
        daemon.until(lambda: daemon.examples() > before + 100, "more examples")

    with group.trickling(spoil_every=29) as sent:
        until_learning(old, 2)
        new = group.start(*flags)
        until_learning(new, 1)
        until_learning(old, 1)
        assert old.stop() == 0, old.log
        until_learning(new, 2)
    group.send(map(label_of, waiting))

    reports = group.settle()
    good = [message["id"] for message in [*waiting, *sent] if isinstance(message, dict)]
    bad = [message for message in sent if isinstance(message, bytes)]
    assert sorted(each.key.decode() for each in group.read(group.predictions)) == sorted(good)
    assert sorted(letter.value for letter in group.read(group.dead_letters)) == sorted(bad)
    assert sum(report["examples"] for report in reports) == len(good)
    assert sum(report["rejected"] for report in reports) == len(bad)
    assert sum(report["late_labels"]["matched"] for report in reports) == len(waiting)
    assert sum(report["late_labels"]["repeated"] for report in reports) == 0
