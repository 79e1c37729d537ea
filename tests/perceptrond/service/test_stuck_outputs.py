from types import SimpleNamespace

from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Partition
from perceptrond.service.stuck_outputs import Stalls

SCORES = Partition("scores", 0)
GROUP = SimpleNamespace(predictions_topic="scores", dead_letter_topic=None, commit_interval=5)


def warned_offsets(caplog, held_at, seconds):
    """Looks every two seconds at a partition whose readers are held at `held_at(time)`."""
    now = 0
    stalls = Stalls(SimpleNamespace(open_transactions=lambda _: {SCORES: held_at(now)}), GROUP, lambda: now)
    while now < seconds:
        stalls.look_if_due()
        now += 2
    return [record.offset for record in caplog.records]


def test_transactions_that_last_as_long_as_they_may_are_no_stall(caplog):
    assert warned_offsets(caplog, lambda now: now // 65, 1000) == []


def test_each_stall_is_reported_once(caplog):
    assert warned_offsets(caplog, lambda now: 7 if now < 500 else 9, 1000) == [7, 9]


def test_a_look_that_fails_changes_nothing(caplog):
    def held_at(now):
        if 300 < now < 600:
            raise Interrupted("no leader")
        return 7

    assert warned_offsets(caplog, held_at, 1000) == [7]
