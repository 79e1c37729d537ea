"""The commands of the manual's first pages, as they are written, and the demo through a broker."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.cli import invoke, json_of
from tests.support.forked import ForkedDaemon
from tests.support.programs import ROOT, require
from tests.support.web import call
from tools import orders, traffic
from tools.processes import Child, free_port, wait_until

COMMAND = re.compile(r"^.*<<'END'\n(?s:.*?)^END$|^.+", re.MULTILINE)
HISTORY = orders.HISTORY_DAYS * orders.ORDERS_A_DAY


@pytest.fixture
def follow(group, monkeypatch):
    """Runs a page's commands, and gives each with its output. It waits for the daemons, as a reader would."""
    monkeypatch.chdir(group.folder)
    monkeypatch.setenv("PERCEPTROND_COMMIT_INTERVAL", "0.3")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "no_proxy": "*"}

    def perform(command):
        program, verb, *flags = shlex.split(command.partition("\n")[0])
        if program != "perceptrond":
            command = re.sub(r"\bpython ", f"{sys.executable} ", command)
            return subprocess.check_output(command, shell=True, env=environment, text=True)
        if verb == "run":
            script = [str(ROOT / "daemon/perceptrond/__main__.py")]
            group.daemons.append(ForkedDaemon(flags, group.folder / f"{len(group.daemons)}.log", script))
            return ""
        result = invoke(verb, *flags)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def steps(page, topic, names):
        blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
        blocks = blocks.replace("\\\n", " ").replace("127.0.0.1:19092", group.broker.address)
        for command in COMMAND.findall(blocks):
            if command.startswith(("make ", ". .venv/")):
                continue
            url = group.daemons[0].url if group.daemons else ""
            output = perform(command.replace("http://127.0.0.1:8710", url))
            for daemon, name in zip(group.daemons, names, strict=False):
                catch_up(group.broker, daemon, name, topic)
            yield command, output

    return steps


def catch_up(broker, daemon, name, topic):
    with broker.admin() as admin:
        if topic in admin.list_topics():
            daemon.until_ready()
            daemon.until(lambda: traffic.has_committed_all(admin, name, [topic]), "the last commit")


def without_figures(text):
    """Rounding differs between machines, and tuning between versions."""
    return re.sub(r"[\s\d.,…]+", " ", text).strip()


def quoted(page):
    return without_figures(re.search(r"```text\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1])


def test_starting(follow, group):
    table = group.folder / "example/labelled.csv"
    for command, output in follow("start.md", "labelled", ["perceptrond"]):
        if "replay" in command:
            assert quoted("start.md") in without_figures(output)
            table.write_text("".join(table.read_text().splitlines(keepends=True)[:301]))
    [daemon] = group.daemons
    daemon.until(lambda: daemon.examples() == 300, "the view, which may follow the commit")
    assert daemon.stop() == 0
    assert len(group.read("scored")) == 300


@pytest.mark.slow
def test_the_recipe(follow, group):
    require("curl", "curl")
    seen = {}
    for command, output in follow("recipe.md", "orders", ["shop", "trial"]):
        for step in ("replay", "/decide", "/label", "week-6", "bad-day", "undo"):
            if step in command:
                seen[step] = output
        if "week-6" in command:
            live, trial = saved("shop"), saved("trial")
        elif "bad-day" in command:
            spoiled = saved("shop")
    mended = saved("shop")

    assert quoted("recipe.md") in without_figures(seen["replay"])
    answer = json.loads(seen["/decide"])
    assert (answer["decision"], len(answer["reasons"])) == (True, 2)
    assert json.loads(seen["/label"]) == {"accepted": 1}
    assert live["examples"] == trial["examples"] > HISTORY
    assert (live["settings"]["ignore"], trial["settings"]["ignore"]) == ([], ["country"])
    assert live["promise"]["kept"] and live["wrong_clocks"] == 0
    assert trial["promise"]["recall"] == pytest.approx(live["promise"]["recall"], abs=0.03)
    assert spoiled["promise"]["recall"] < 0.6 * live["promise"]["recall"]
    assert spoiled["late_labels"]["matched"] >= live["late_labels"]["matched"] + orders.ORDERS_A_DAY
    assert mended["late_labels"]["matched"] == live["late_labels"]["matched"]
    assert mended["promise"]["recall"] == pytest.approx(live["promise"]["recall"], abs=0.03)


def saved(name):
    [report] = json_of("inspect", "--config", "example/shop.toml", "--group", name)["models"]
    return report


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
