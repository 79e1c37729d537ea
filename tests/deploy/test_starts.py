"""The daemon, started as each deployment file starts it.

Only its surroundings are replaced: folders, addresses, and the names of the topic and the group.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time

import pytest

from tests.support.deployments import UNIT, composed, image_stages, kustomized, unit_values
from tests.support.installed import MARKS, only
from tests.support.notify import notify_socket, received
from tests.support.web import predict
from tools.daemon import Daemon
from tools.processes import Child

pytestmark = MARKS


def surroundings(group):
    names = {"BROKERS": group.broker.address, "TOPIC": group.topic, "GROUP": group.name}
    return {f"PERCEPTROND_{name}": value for name, value in names.items()}


def start(group, command, environment):
    group.create()
    run = command.index("run")
    program = only(environment | surroundings(group)) + command[:run]
    group.daemons.append(Daemon(command[run + 1 :], group.folder / "daemon.log", program))
    return group.daemons[-1].until_ready()


def assert_learns_and_stops(group, daemon):
    group.send([{"x": n % 7, "label": n % 7 > 3} for n in range(100)])
    daemon.until(lambda: daemon.examples() == 100, "100 examples")
    assert daemon.stop() == 0
    assert "is not a setting" not in daemon.log


@pytest.fixture
def image(installed):
    """The image's command and environment, after its build stage has compiled the code."""
    return json.loads(image_stages()["image"].instructions["ENTRYPOINT"][0]), installed[1]


def test_in_kubernetes(group, image):
    entrypoint, environment = image
    resources = kustomized("base")
    [container] = resources["Deployment"][0]["spec"]["template"]["spec"]["containers"]
    [settings] = resources["ConfigMap"]
    assert container["envFrom"] == [{"configMapRef": {"name": settings["metadata"]["name"]}}]
    # What the Service would add, should anyone turn its links back on.
    links = {"PORT": "tcp://10.0.0.1:8710", "PORT_8710_TCP_PORT": "8710", "SERVICE_HOST": "10.0.0.1"}
    links = {f"PERCEPTROND_{name}": value for name, value in links.items()}

    daemon = start(group, entrypoint + container["args"], environment | settings["data"] | links)
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert daemon.get(container[probe]["httpGet"]["path"])[0] == 200
    assert_learns_and_stops(group, daemon)
    assert "compiling" not in daemon.log


def test_in_compose_with_its_producer(group, image):
    entrypoint, environment = image
    services = composed()
    service, producer = services["perceptrond"], services["producer"]
    assert services["topic"]["command"][-1] == service["environment"]["PERCEPTROND_TOPIC"]
    daemon = start(group, entrypoint + service["command"], environment | service["environment"])

    sender = Child(group.folder / "producer.log")
    group.daemons.append(sender)
    command = [word.replace("$$", "$") for word in producer["entrypoint"] + producer["command"]]
    sender.launch(only(environment | producer["environment"] | surroundings(group)) + command)
    daemon.until(lambda: daemon.examples() >= 40, "the producer's records")
    assert daemon.status()["models"][0]["rejected"] == 0
    assert daemon.stop() == 0


def test_under_systemd(group, tmp_path):
    def here(text):
        return text.replace("%t/perceptrond", str(tmp_path)).replace("/etc/perceptrond", str(UNIT.parent))

    def hand_over(key, token):
        subprocess.run(shlex.split(here(unit_values(key)[0])), input=token, check=True)

    hand_over("ExecStartPre", b"the-token\n")
    environment = dict(here(pair).split("=", 1) for pair in unit_values("Environment"))
    # The tests' own cache stands in for the unit's, which saves compiling again.
    assert environment.pop("NUMBA_CACHE_DIR") == "%C/" + unit_values("CacheDirectory")[0]
    environment |= {
        name: os.environ[name] for name in os.environ.keys() & {"HOME", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"}
    }

    daemon = start(group, shlex.split(here(unit_values("ExecStart")[0])), environment)
    assert predict(daemon.url, {}).status == 401
    assert predict(daemon.url, {}, Authorization="Bearer the-token").status == 200
    hand_over("ExecReload", b"another\n")
    daemon.until(lambda: predict(daemon.url, {}, Authorization="Bearer another").status == 200, "the reload")
    assert_learns_and_stops(group, daemon)


# perceptrond, with a loop that hangs for as long as a file exists. Its other threads go on.
HANGING = """
import os, sys, time
from perceptrond.cli.main import main
from perceptrond.service.loop import Loop
from perceptrond.web import published

flag, turn, published.STUCK_SECONDS = sys.argv.pop(1), Loop.turn, 2

def hanging_turn(loop):
    while os.path.exists(flag):
        time.sleep(0.05)
    turn(loop)

Loop.turn = hanging_turn
main()
"""
WATCHDOG_SECONDS = 3


@pytest.fixture
def supervised(tmp_path):
    """A daemon whose broker is down, and what it tells systemd."""
    with notify_socket() as (receiver, name), socket.socket() as no_broker:
        no_broker.bind(("127.0.0.1", 0))
        variables = f"NOTIFY_SOCKET={name}", f"WATCHDOG_USEC={WATCHDOG_SECONDS * 10**6}"
        program = ["env", *variables, sys.executable, "-c", HANGING, str(tmp_path / "hang")]
        flags = "--brokers", f"127.0.0.1:{no_broker.getsockname()[1]}", "--topic", "examples"
        daemon = Daemon(flags, tmp_path / "daemon.log", program)
        yield daemon, receiver
        daemon.kill()


def test_the_watchdog_is_fed_with_the_broker_down_and_not_by_a_stuck_loop(supervised, tmp_path):
    daemon, receiver = supervised
    assert next(received(receiver, 200)) == "READY=1"

    heard, until = [], time.monotonic() + 2 * WATCHDOG_SECONDS
    while time.monotonic() < until:
        heard.append(next(received(receiver, WATCHDOG_SECONDS), "the watchdog trips"))
    assert {message for message in heard if not message.startswith("STATUS=")} == {"WATCHDOG=1"}
    assert any(message.startswith("STATUS=Waiting for the broker") for message in heard)
    assert [daemon.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 503]

    (tmp_path / "hang").touch()
    daemon.until(lambda: daemon.get("/healthz")[0] == 503, "the loop to be seen as stuck")
    list(received(receiver, 0))
    assert next(received(receiver, WATCHDOG_SECONDS), "the watchdog trips") == "the watchdog trips"

    (tmp_path / "hang").unlink()
    assert "WATCHDOG=1" in received(receiver, 60)
    daemon.signal(signal.SIGTERM)
    assert "STOPPING=1" in received(receiver, 60)
    assert daemon.wait() == 0
