import pytest

from perceptrond.topics.checkpoints import MOST_CHECKPOINTS, STEPS, is_due, thinned

DAY = 86400
KEEP = 3 * DAY


def test_over_a_month_they_are_few_and_going_back_costs_a_bounded_multiple():
    times, worst, farthest = [], 0, 0
    for now in range(0, 30 * DAY, 300):
        if is_due(times, now, KEEP):
            times.append(now)
            times = [times[at] for at in thinned(times, KEEP)]
        assert len(times) <= MOST_CHECKPOINTS and times[0] == 0
        for age in (age for age in (60, 1800, 3600, 3 * 3600, DAY / 2, DAY, 2 * DAY, KEEP) if age < now):
            back = now - max(time for time in times if time <= now - age)
            worst, farthest = max(worst, back / (age + KEEP / STEPS)), max(farthest, back)
    assert worst <= 3 and farthest < 7 * DAY  # What Kafka keeps by default.


@pytest.mark.parametrize("wrong", [10**9, -(10**9)])
def test_a_wrong_clock_stops_no_later_checkpoint(wrong):
    times = [0, 1000, wrong]
    assert is_due(times, 2000, KEEP)
    assert {0, 3} <= set(thinned([*times, 2000], KEEP))
