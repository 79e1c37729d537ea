"""The project as its image holds it: installed outside the checkout, compiled, and read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import image_stages
from tests.support.programs import ROOT, require

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
PATH = f"{Path(sys.executable).parent}:{os.defpath}"

# They share one compilation, for which the first waits beside other tests.
MARKS = [pytest.mark.xdist_group("deployments"), pytest.mark.timeout(1200)]


def only(environment):
    """Put before a command, which then has no other variables, and obeys permissions even as root."""
    confined = []
    if os.geteuid() == 0:
        confined = [require("setpriv", "util-linux"), "--bounding-set=-all", "--inh-caps=-all"]
    variables = (f"{name}={value}" for name, value in (environment | {"PATH": PATH}).items())
    return [*confined, "env", "-i", *variables]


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


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder with a copy from a wheel and one from git, and the image's environment for the first."""
    folder, stages = tmp_path_factory.mktemp("installed"), image_stages()
    install_from_wheel_and_git(folder)
    subprocess.run(["chmod", "-R", "a-w", folder / "wheel"], check=True)
    build, image = stages["build"], stages["image"]
    assert build.environment.items() <= image.environment.items()
    places = {"PYTHONPATH": folder / "wheel", "NUMBA_CACHE_DIR": folder / "compiled"}
    [compile_step] = [step for step in build.instructions["RUN"] if "prepare" in step]
    subprocess.run([*only(build.environment | places), "sh", "-c", compile_step], check=True)
    subprocess.run(["chmod", "-R", "a-w", folder / "compiled"], check=True)
    return folder, image.environment | places
