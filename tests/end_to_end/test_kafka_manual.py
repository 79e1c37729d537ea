"""The commands in docs/first-topic.md, and the demo through a broker."""

import re
import shlex
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.programs import ROOT, require
from tests.support.web import call
from tools.daemon import Daemon
from tools.processes import Child, free_port, wait_until
from tools.traffic import records


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    lines = blocks.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("perceptrond ")]


def test_the_first_topic(group, monkeypatch):
    monkeypatch.chdir(group.folder)
    monkeypatch.setenv("PERCEPTROND_GROUP", group.name)
    rows = [f"{each['id']},{each['a']},DE,{each['label']}\n" for each in records(300)]
    for name in ("orders.csv", "history.csv"):
        Path(name).write_text("order,amount,country,fraud\n" + "".join(rows))
    for command in commands("first-topic.md"):
        _, verb, *flags = shlex.split(command.replace("127.0.0.1:19092", group.broker.address))
        if verb == "run":
            group.daemons.append(Daemon(flags, group.folder / f"{len(group.daemons)}.log"))
        else:
            result = invoke(verb, *flags)
            assert result.exit_code == 0, result.stderr

    learner, warm_started = group.daemons
    for daemon in (learner, warm_started):
        daemon.until(lambda d=daemon: d.examples() == 300, "the records")
    assert learner.stop() == 0
    assert len(group.read("orders-scored")) == 300
    assert "warm-started" in warm_started.log


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_the_demo_learns_through_a_broker_and_ctrl_c_stops_it(tmp_path, monkeypatch):
    require("java", "Java 17 or later")
    monkeypatch.chdir(ROOT)
    kafka, web = free_port(), free_port()
    demo = Child(tmp_path / "demo.log")
    demo.launch(
        [sys.executable, "-m", "tools.demo_kafka", "--port", str(kafka), "--listen", f"127.0.0.1:{web}"]
    )

    def learning():
        assert demo.running, demo.log
        models = call(f"http://127.0.0.1:{web}", "/status.json").json["models"] if listening(web) else []
        return any(model["examples"] for model in models)

    try:
        wait_until(learning, "the demo to learn", 180)
        demo.signal(signal.SIGINT)
        assert demo.wait() == 0
    finally:
        demo.kill()
    assert not listening(kafka)
    assert not listening(web)
