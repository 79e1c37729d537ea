"""A broker that is away."""

import signal
import time

import pytest
from kafka.record import MemoryRecords
from playwright.sync_api import expect

from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.fixtures import real_broker
from tests.support.group import log_lines, until_logged
from tests.support.moments import BEFORE_A_SNAPSHOT
from tests.support.web import predict, samples
from tools.traffic import records

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("outages")]

SHORT = {"deadline": 4, "request": 2, "transaction_slack": 4}


@pytest.fixture(scope="module")
def broker():
    with real_broker() as own:
        yield own


def broker_up(daemon):
    return samples(daemon.get("/metrics")[1]).get("broker_up")


def test_it_waits_for_the_broker_and_then_for_the_topic_and_says_so(group):
    group.broker.stop()
    try:
        daemon = group.start()
        until_logged(daemon, "Waiting for the broker")
        daemon.until(lambda: group.broker.address in daemon.get("/readyz")[1], "the reason")
        assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0], broker_up(daemon)) == (200, 503, 0)

        impatient = group.start()
        until_logged(impatient, "Waiting for the broker")
        assert impatient.stop(10) == 0
    finally:
        group.broker.start()

    until_logged(daemon, f"Waiting for the topic {group.topic}")
    daemon.until(lambda: broker_up(daemon) == 1, "broker_up")
    with group.broker.admin() as admin:
        assert not {group.topic, group.state} & set(admin.list_topics())
    group.create()
    group.send(records(500))
    assert group.settle() == [group.replay(records(500))]


@pytest.mark.parametrize("outage", ["kill", "freeze"])
def test_the_broker_away_for_longer_than_every_timeout(group, outage):
    """After the kill, the transaction times out as the broker starts, which can lose its abort marker."""
    group.create()
    daemon = group.start(*group.outputs, "--commit-interval", 3, **SHORT).until_ready()
    group.send(records(1000))
    group.settle()
    group.send(records(1000, 1000))
    daemon.until(lambda: daemon.examples() == 2000, "records that are learned and not yet committed")

    getattr(group.broker, outage)()
    try:
        daemon.until(lambda: broker_up(daemon) == 0, "the probe to fail")
        time.sleep(9)  # The outage itself: longer than the session, the deadline and a transaction.
        assert [daemon.get(path)[0] for path in ("/healthz", "/readyz", "/readyz/predict")] == [200, 503, 200]
        assert predict(daemon.url, {"a": 2, "b": 2}).json["prediction"] is True
    finally:
        group.broker.start() if outage == "kill" else group.broker.thaw()

    group.send(records(1000, 2000))
    assert group.settle() == [group.replay(records(3000))]
    assert [each.key.decode() for each in group.read(group.predictions)] == [f"r{n}" for n in range(3000)]
    daemon.until_ready()


def test_sigterm_with_the_broker_frozen_leaves_in_time_and_loses_nothing(group):
    group.create()
    group.send(records(1000))
    daemon = group.start("--commit-interval", 600).until_ready()
    group.send(records(1000, 1000))
    daemon.until(lambda: daemon.examples() == 2000, "the records")
    group.broker.freeze()
    try:
        assert daemon.stop(10) == 0
    finally:
        group.broker.thaw()
    assert "stopping without a commit" in daemon.log
    assert group.learn([]) == [group.replay(records(2000))]


def test_a_commit_that_is_still_unsent_at_the_exit_is_dropped_quietly(group):
    group.create()
    group.send(records(1000))
    # A forked daemon would skip Python's exit handlers.
    daemon = group.start(accident=(BEFORE_A_SNAPSHOT, 2, signal.SIGSTOP), wrapper=["env"], last_commit=1)
    until_logged(daemon, "accident")
    group.broker.freeze()
    try:
        assert daemon.stop(10) == 0
    finally:
        group.broker.thaw()
    assert "Traceback" not in daemon.log
    assert any("stopping without a commit" in line["message"] for line in log_lines(daemon))
    assert group.learn([]) == [group.replay(records(1000))]


def lose_the_end(group, offset):
    """As a broker does that fails with its last writes unflushed, or an unclean election."""
    group.broker.kill()
    [segment] = (group.broker.folder / "data" / f"{group.topic}-0").glob("*.log")
    data = segment.read_bytes()
    segment.write_bytes(
        data[: sum(each.size_in_bytes for each in MemoryRecords(data) if each.base_offset < offset)]
    )
    group.broker.start()


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_a_log_that_was_cut_short_and_has_grown_again_is_a_loss(group, running):
    group.create()
    group.send(records(500))
    group.send(records(500, 500))
    daemon = group.start(session=120)
    group.settle()
    daemon.freeze() if running else daemon.stop()
    lose_the_end(group, 500)
    group.send(records(800, 1000))
    daemon.thaw() if running else daemon.start()
    assert daemon.wait() == 2
    assert "is 1000, but a broker has since lost the end of that log, and cut it back to 500" in daemon.log

    daemon = group.start("--on-data-loss", "skip")
    assert group.settle() == [group.replay(records(1800))]
    assert samples(daemon.get("/metrics")[1])["data_losses_total{model=0}"] == 1


def test_the_page_says_when_the_broker_goes_in_mid_run_and_when_it_is_back(group, visit):  # noqa: F811
    group.create()
    group.send(records(500))
    page = visit(group.start(**SHORT).until_ready().url)
    expect(page.locator("#figures dd").first).to_have_text("500")
    expect(page.locator("#kept")).to_contain_text(f"Version{group.name}:0:500Checkpoints")
    group.broker.freeze()
    try:
        expect(page.locator("#state")).to_have_text("No broker")
        expect(page.locator("#warnings .bad")).to_contain_text(group.broker.address)
        expect(page.locator("#lost")).to_be_hidden()
    finally:
        group.broker.thaw()
    group.send(records(100, 500))
    expect(page.locator("#figures dd").first).to_have_text("600")
    expect(page.locator("#warnings")).to_be_hidden()
    page.close()
