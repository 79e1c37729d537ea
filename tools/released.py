"""The released version, unpacked from git's history, to run beside today's code.

`python -m tools.released ARGUMENTS…` is Python with the release's packages in place of today's.
"""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tools.jars import ToolError

COMMIT = "792d756a9b8f9cebb3bd301d0385c3540ff4356e"

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("daemon", "learners")
_HASTY = "tests/support/hasty.py"  # The release's own, since it names the release's modules.


class NoHistory(ToolError):
    """This is a shallow clone, or no clone at all."""


def unpacked() -> Path:
    """The release's folder. The first caller makes it, and any others wait."""
    folder = (_ROOT / ".cache/released" / COMMIT[:7]).resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                partial = Path(scratch, "release")
                partial.mkdir()
                subprocess.run(["tar", "-x", "-C", partial], input=_archive(), check=True)
                partial.rename(folder)
    return folder


def python() -> list[str]:
    path = os.pathsep.join(str(unpacked() / name) for name in _PACKAGES)
    return ["env", f"PYTHONPATH={path}", sys.executable]


def perceptrond() -> list[str]:
    return [*python(), "-m", "perceptrond"]


def hasty(accident: tuple[str, int, int] | None = None, **timing: Any) -> list[str]:
    """Its perceptrond with short timeouts. An accident names a function as the release does."""
    return [*python(), str(unpacked() / _HASTY), json.dumps({"timing": timing, "accident": accident})]


def _archive() -> bytes:
    command = ["git", "archive", COMMIT, *_PACKAGES, _HASTY]
    try:
        return subprocess.run(command, cwd=_ROOT, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        raise NoHistory(
            f"commit {COMMIT[:7]} is missing: install git, and use a full clone (git fetch --unshallow)"
        ) from error


if __name__ == "__main__":
    os.execvp("env", [*python(), *sys.argv[1:]])
