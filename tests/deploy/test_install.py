"""The project, installed outside the checkout and read-only, as its users get it."""

import json
import os
import subprocess
import sys
import sysconfig
import urllib.request
from contextlib import suppress

from tests.support.installed import MARKS, only
from tests.support.programs import free_port
from tests.support.tables import as_table, people
from tools.processes import wait_until

pytestmark = MARKS


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_replay_and_demo_run_from_a_read_only_install(installed, tmp_path):
    folder, environment = installed
    wheel = folder / "wheel"
    for package in ("perceptrond", "mistakebound"):  # The same files, so one run speaks for both.
        assert files_in(wheel / package) == files_in(folder / "git" / package) != {}
    before = files_in(wheel)
    # With -S the editable install is not seen, and the dependencies are reached as plain folders.
    path = os.pathsep.join([str(wheel), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    confined = only(environment | {"PYTHONPATH": path, "HOME": wheel, "TMPDIR": tmp_path})
    assert b"denied" in subprocess.run([*confined, "touch", "x"], capture_output=True, cwd=wheel).stderr
    program = [*confined, sys.executable, "-S", wheel / "bin" / "perceptrond"]

    table = as_table(people()).encode()
    replayed = subprocess.run(
        [*program, "replay", "-", "--json"], input=table, capture_output=True, cwd=wheel
    )
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["examples"] == 200
    assert b"compiling" not in replayed.stderr

    address = f"127.0.0.1:{free_port()}"

    def has_learned():
        assert demo.poll() is None
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/status.json", timeout=5) as answer:
            return any(model["examples"] for model in json.load(answer)["models"])

    with subprocess.Popen([*program, "demo", "--listen", address], cwd=wheel) as demo:
        try:
            wait_until(has_learned, "the demo to learn", 200)
            with urllib.request.urlopen(f"http://{address}/", timeout=30) as page:
                assert b"<html" in page.read()
        finally:
            demo.terminate()
    assert files_in(wheel) == before
