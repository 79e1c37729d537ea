import json
import re
import signal
import subprocess
import time

import pytest
from river.datasets import Shuttle

from tests.support.cli import json_of
from tests.support.programs import PERCEPTROND, ROOT, require
from tests.support.web import call
from tools.processes import Child, wait_until


@pytest.fixture
def demo(tmp_path):
    child = Child(tmp_path / "log")

    def start(*flags):
        child.launch([PERCEPTROND, "demo", "--listen", "127.0.0.1:0", *flags])
        url = wait_until(lambda: re.search(r"http://\S+", child.log), "the URL").group()
        wait_until(lambda: call(url, "/readyz").status == 200, "the demo to be ready", seconds=200)
        return child, url

    yield start
    child.kill()


def test_it_learns_what_replay_learns_once_and_then_keeps_serving(demo):
    child, url = demo("--rate", "1e9")
    wait_until(lambda: "has ended" in child.log, "the stream to end")
    status = call(url, "/status.json").json
    assert "has ended" in status["note"]
    replayed = json_of("replay", Shuttle().path, "--label", "anomaly")
    for key in ("examples", "mistakes", "served_mistakes", "theorem10", "sharp"):
        assert status["models"][0][key] == replayed[key]

    require("curl", "curl")
    example = re.search(r"```sh\n(curl .*?)```", (ROOT / "docs/predictions.md").read_text(), re.DOTALL)[1]
    example = example.replace("http://127.0.0.1:8710", f"--silent --noproxy '*' {url}")
    assert json.loads(subprocess.check_output(example, shell=True))["prediction"] is True
    assert child.stop() == 0


def test_it_keeps_to_its_pace_and_ctrl_c_stops_it_cleanly(demo):
    launched = time.monotonic()
    child, url = demo("--rate", "50")

    def learned():
        return call(url, "/status.json").json["models"][0]["examples"]

    wait_until(lambda: learned() >= 25, "some examples")
    assert learned() <= 1 + 50 * (time.monotonic() - launched)
    child.signal(signal.SIGINT)
    assert child.wait() == 0
    assert "Traceback" not in child.log
