import os

import pytest

from perceptrond.service.systemd import Notifier
from tests.support.notify import notify_socket, received


@pytest.mark.parametrize("path", [None, "notify"], ids=["abstract", "file"])
def test_it_speaks_the_protocol(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with notify_socket(path) as (receiver, name):
        notifier = Notifier({"NOTIFY_SOCKET": name})
        notifier.ready()
        notifier.status("topic\nMAINPID=1")
        notifier.status("topic\nMAINPID=1")
        notifier.stopping()
        assert list(received(receiver, 0)) == ["READY=1", "STATUS=topic MAINPID=1", "STOPPING=1"]


@pytest.mark.parametrize(
    ("watchdog", "beats"),
    [
        ({"WATCHDOG_USEC": "10000000"}, 5),
        ({"WATCHDOG_USEC": "10000000", "WATCHDOG_PID": str(os.getpid())}, 5),
        ({"WATCHDOG_USEC": "10000000", "WATCHDOG_PID": "0"}, 0),
        ({}, 0),
    ],
)
def test_it_feeds_its_own_watchdog_at_a_limited_rate(watchdog, beats):
    now = [0.0]
    with notify_socket() as (receiver, name):
        notifier = Notifier({"NOTIFY_SOCKET": name, **watchdog}, clock=lambda: now[0])
        for _ in range(40):
            notifier.beat()
            now[0] += 0.125
        assert list(received(receiver, 0)) == ["WATCHDOG=1"] * beats


def test_a_socket_that_is_gone_costs_one_warning_and_none_costs_nothing(tmp_path, caplog):
    for environment in ({}, {"NOTIFY_SOCKET": str(tmp_path / "gone")}):
        notifier = Notifier(environment)
        notifier.ready()
        notifier.stopping()
    assert len(caplog.records) == 1
