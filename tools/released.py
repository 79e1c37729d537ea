"""The released versions, unpacked from git's history, to run beside today's code.

`python -m tools.released COMMIT ARGUMENTS…` is Python with that release's packages in place of today's.
"""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.jars import ToolError

# Each release's commit, by the short name that its samples in tests/released also have. The oldest is first.
RELEASES = {
    "792d756": "792d756a9b8f9cebb3bd301d0385c3540ff4356e",  # 0.1.0
    "86d1d06": "86d1d069295077345afddbbcf5716e0dc9781223",  # 0.2.0
}
LATEST = list(RELEASES)[-1]

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("daemon", "learners")
_HASTY = "tests/support/hasty.py"  # The release's own, since it names the release's modules.


class NoHistory(ToolError):
    """This is a shallow clone, or no clone at all."""


def unpacked(release: str = LATEST) -> Path:
    """The release's folder. The first caller makes it, and any others wait."""
    folder = (_ROOT / ".cache/released" / release).resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                partial = Path(scratch, "release")
                partial.mkdir()
                subprocess.run(["tar", "-x", "-C", partial], input=_archive(release), check=True)
                partial.rename(folder)
    return folder


def python(release: str = LATEST) -> list[str]:
    path = os.pathsep.join(str(unpacked(release) / name) for name in _PACKAGES)
    return ["env", f"PYTHONPATH={path}", sys.executable]


def perceptrond(release: str = LATEST) -> list[str]:
    return [*python(release), "-m", "perceptrond"]


def hasty(release: str) -> list[str]:
    """Its perceptrond with short timeouts."""
    return [*python(release), str(unpacked(release) / _HASTY), json.dumps({"timing": {}, "accident": None})]


def _archive(release: str) -> bytes:
    command = ["git", "archive", RELEASES[release], *_PACKAGES, _HASTY]
    try:
        return subprocess.run(command, cwd=_ROOT, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        raise NoHistory(
            f"commit {release} is missing: install git, and use a full clone (git fetch --unshallow)"
        ) from error


if __name__ == "__main__":
    os.execvp("env", [*python(sys.argv[1]), *sys.argv[2:]])
