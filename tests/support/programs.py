"""Outside programs that some tests need."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PERCEPTROND = str(Path(sys.executable).with_name("perceptrond"))


def require(program, install):
    """The program's path. Without it the test skips, or under CI=true fails, saying what to install."""
    path = shutil.which(program)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{program} is missing: install {install}")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
