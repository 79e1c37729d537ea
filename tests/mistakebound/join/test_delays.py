import pytest

from tests.support.runs import pipeline_for, reopened


@pytest.mark.parametrize("first", [{}, {"label": 0}], ids=["first labels", "corrections"])
def test_the_usual_delay_is_the_median_of_the_latest_and_outlasts_a_restart(first):
    pipeline = pipeline_for(id="id", label_wait=10_000)
    assert pipeline.view().label_delay is None
    for start, delay in ((0, 100), (1000, 30)):
        timed = [(n, {"id": n, "x": n % 7} | first) for n in range(start, start + 1000)]
        late = (n + (delay if n % 10 else 4 * delay) for n in range(start, start + 500))
        timed += [(at, {"id": n, "label": 1}) for n, at in enumerate(late, start)]
        timed.sort(key=lambda each: each[0])
        pipeline.process([message for _, message in timed], [10**12 + 2000 * at for at, _ in timed])
        assert pipeline.view().label_delay == reopened(pipeline).view().label_delay == (delay, 2 * delay)
