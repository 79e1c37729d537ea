"""Boots Debian's systemd in a container that shares this machine's network, and installs the unit there."""

import json
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.broker import Broker
from tools.deployed.client import Client
from tools.deployed.common import ROOT, check, run
from tools.jars import ToolError
from tools.processes import Child, wait_until

NEW_TOKEN = "(umask 077; openssl rand -hex 32 > /etc/perceptrond/token)"
INSTALL = f"""
cd /mnt
/usr/bin/python3 -m venv /opt/perceptrond
/opt/perceptrond/bin/pip install --constraint constraints.txt .
install -D -m 644 -t /etc/perceptrond deploy/systemd/perceptrond.toml
{NEW_TOKEN}
install -m 644 deploy/systemd/perceptrond.service /etc/systemd/system/
"""


class Machine:
    def __init__(self, root: Path, init: int) -> None:
        self._root, self._init = root, init

    def __call__(self, script: str) -> str:
        clean = "/usr/bin/env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root"
        return run("nsenter", "--target", self._init, "--all", *clean, "sh", "-ec", script)

    def show(self, name: str) -> str:
        return self(f"systemctl show --value --property {name} perceptrond")

    def configure(self, settings: dict[str, str]) -> None:
        path = self._root / "etc/perceptrond/perceptrond.toml"
        kept = [line for line in path.read_text().splitlines() if line.partition(" =")[0] not in settings]
        given = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
        path.write_text("\n".join([*kept, *given, ""]))

    @property
    def token(self) -> str:
        return self("cat /etc/perceptrond/token")

    @property
    def journal(self) -> str:
        return self("journalctl --unit perceptrond --output cat")


@contextmanager
def booted(root: Path) -> Iterator[Machine]:
    nspawn = Child(root.with_suffix(".log"))
    flags = "--register=no", "--keep-unit", "--link-journal=no", "--console=read-only"
    nspawn.launch(["systemd-nspawn", *flags, f"--directory={root}", f"--bind-ro={ROOT}:/mnt", "--boot"])
    assert nspawn.process
    parent = nspawn.process.pid

    def up() -> Machine | None:
        if not nspawn.running:
            raise ToolError(f"systemd has not booted:\n{nspawn.log[-3000:]}")
        with suppress(ToolError):
            machine = Machine(root, int(run("pgrep", "--parent", parent, "--exact", "systemd")))
            machine("systemctl is-active multi-user.target")
            return machine
        return None

    try:
        yield wait_until(up, "systemd to boot")
    finally:
        with suppress(subprocess.TimeoutExpired):
            nspawn.stop()
        nspawn.kill()


def trial(debian: Path, scratch: Path) -> None:
    run("cp", "--archive", debian, scratch / "system")
    with Broker() as broker, booted(scratch / "system") as machine:
        machine(INSTALL)
        try:
            exercise(machine, Client(broker, "unit"))
        except (ToolError, TimeoutError) as error:
            raise ToolError(f"{error}\n{machine.journal[-5000:]}") from None


def exercise(machine: Machine, client: Client) -> None:
    machine.configure(client.settings)
    machine("systemctl enable --now perceptrond")
    client.teach("after the first start")
    wait_until(lambda: machine.show("StatusText") == "learning", "its status")
    check("its metrics of the process work", "process_cpu_seconds_total" in client.ask("/metrics")[1])
    _sandbox(machine)
    _reload(machine, client)
    _watchdog(machine, client)

    client.teach("before the stop")
    machine("systemctl stop perceptrond")
    check("it stops with exit 0", (machine.show("Result"), machine.show("ExecMainStatus")), ("success", "0"))
    check("it has committed everything", client.has_committed())
    check("only the first start compiled", "compiling" not in machine.journal.partition("Started ")[2])
    check("the journal has no traceback", "Traceback" not in machine.journal)

    machine.configure({"label": "another"})
    machine("systemctl start perceptrond")
    wait_until(lambda: machine.show("ActiveState") == "failed", "it to stay stopped")
    check("a wrong setting leaves it stopped", machine.show("ExecMainStatus"), "2")


def _sandbox(machine: Machine) -> None:
    """In a container, systemd passes over what it cannot set up."""
    process = f"/proc/{machine.show('MainPID')}"
    status = {name: rest for name, *rest in map(str.split, machine(f"cat {process}/status").splitlines())}
    check("it is not root", status["Uid:"][0] != "0")
    check("it can gain no right", (int(status["CapBnd:"][0], 16), status["NoNewPrivs:"]), (0, ["1"]))
    own = int(machine("grep Seccomp_filters /proc/1/status").split()[1])
    check("its system calls are filtered", int(status["Seccomp_filters:"][0]) > own)
    check("it has users of its own", machine(f"cat {process}/uid_map") != machine("cat /proc/1/uid_map"))
    mounts = [line.split() for line in machine(f"cat {process}/mountinfo").splitlines()]
    check("its system is read-only", [each[5][:2] for each in mounts if each[4] == "/"][-1], "ro")


def _reload(machine: Machine, client: Client) -> None:
    old, process = machine.token, machine.show("MainPID")
    check("it asks for the token", (client.accepts(old), client.accepts("wrong")), (True, False))
    machine(f"{NEW_TOKEN}; systemctl reload perceptrond")
    wait_until(lambda: client.accepts(machine.token), "the new token", 10)
    check("a reload ends the old token", not client.accepts(old))
    check("a reload keeps the process", machine.show("MainPID"), process)


def _watchdog(machine: Machine, client: Client) -> None:
    fed = machine.show("WatchdogTimestampMonotonic")
    wait_until(lambda: machine.show("WatchdogTimestampMonotonic") != fed, "the watchdog to be fed", 30)
    machine(f"kill -{signal.SIGSTOP.value} {machine.show('MainPID')}")
    wait_until(lambda: time.sleep(2) or machine.show("NRestarts") == "1", "the watchdog", 180)
    check("the watchdog restarts a process that stands still", "Watchdog timeout" in machine.journal)
    client.teach("after that")
