"""The releases' snapshot files open whole, and go on as they would have."""

import pytest

from tests.released import recorded
from tests.released.recorded import FIXTURES, assert_holds, assert_report, assert_went_on, probe, replay
from tests.support.cli import json_of

pytestmark = [
    pytest.mark.parametrize("name", recorded.names_in("snapshots")),
    pytest.mark.usefixtures("named_as_released"),
]


def fixture(name):
    then, release = recorded.load(name), name.split("/")[0]
    return FIXTURES / f"{name}.snapshot", then, recorded.load(f"{release}/streams/{then['stream']}")


@pytest.mark.parametrize("saved_again", [False, True])
def test_it_opens_with_its_report_and_its_predictions(name, saved_again, tmp_path):
    snapshot, then, stream = fixture(name)
    if saved_again:
        json_of("inspect", snapshot, "--save", tmp_path / "again")
        snapshot = tmp_path / "again"
    assert_report(json_of("inspect", snapshot)["models"][0], then["report"])
    assert_holds(probe(tmp_path, snapshot, stream["probes"], then["flags"]), then["probed"])


def test_it_goes_on_across_another_save(name, tmp_path):
    snapshot, then, stream = fixture(name)
    further, again = stream["further"], tmp_path / "again"
    half = len(further) // 2
    first, _ = replay(tmp_path, further[:half], *then["flags"], "--warm-start", snapshot, "--save", again)
    second, report = replay(tmp_path, further[half:], *then["flags"], "--warm-start", again)
    assert_went_on(first + second, report, then["went_on"])
