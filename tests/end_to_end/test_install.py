"""The project, installed outside the checkout and read-only, as its users get it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from contextlib import suppress

import pytest

from tests.support.programs import ROOT, free_port, require
from tests.support.tables import as_table, people
from tools.processes import wait_until

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def install_from_wheel_and_git(folder):
    source, git = folder / "source", [require("git", "git"), "-C", folder / "source"]
    for package in ("daemon", "learners"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]):
        subprocess.run([*git, *step], check=True)
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", folder, source], check=True)
    for target, origin in {"wheel": next(folder.glob("*.whl")), "git": f"git+{source.as_uri()}"}.items():
        subprocess.run(
            [*PIP, "install", *OFFLINE, "--no-compile", "--target", folder / target, origin], check=True
        )
    shutil.rmtree(source)


@pytest.mark.timeout(600)  # It compiles, beside other tests.
def test_replay_and_demo_run_from_a_read_only_install(tmp_path):
    install_from_wheel_and_git(tmp_path)
    installed, scratch = tmp_path / "wheel", tmp_path / "scratch"
    for package in ("perceptrond", "mistakebound"):  # The same files, so one run speaks for both.
        assert files_in(installed / package) == files_in(tmp_path / "git" / package) != {}
    subprocess.run(["chmod", "-R", "a-w", installed], check=True)
    before = files_in(installed)
    scratch.mkdir()
    # With -S the editable install is not seen, and the dependencies are reached as plain folders.
    program = [sys.executable, "-S", installed / "bin" / "perceptrond"]
    path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    options = {"cwd": installed, "env": {"PYTHONPATH": path, "HOME": str(installed), "TMPDIR": str(scratch)}}
    options["env"]["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    confined = []
    if os.geteuid() == 0:  # Without its capabilities, root obeys permissions like anyone else.
        confined = [require("setpriv", "util-linux"), "--bounding-set=-all", "--inh-caps=-all"]
    assert b"denied" in subprocess.run([*confined, "touch", "x"], capture_output=True, **options).stderr
    program = [*confined, *program]

    table = as_table(people()).encode()
    replayed = subprocess.run(
        [*program, "replay", "-", "--json"], input=table, capture_output=True, **options
    )
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["examples"] == 200

    # The demo finds the compiled code read-only too, as in a container image.
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "cache"], check=True)
    address = f"127.0.0.1:{free_port()}"

    def has_learned():
        assert demo.poll() is None
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/status.json", timeout=5) as answer:
            return any(model["examples"] for model in json.load(answer)["models"])

    with subprocess.Popen([*program, "demo", "--listen", address], **options) as demo:
        try:
            wait_until(has_learned, "the demo to learn", 200)
            with urllib.request.urlopen(f"http://{address}/", timeout=30) as page:
                assert b"<html" in page.read()
        finally:
            demo.terminate()
    assert files_in(installed) == before
