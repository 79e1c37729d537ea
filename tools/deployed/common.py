"""A Debian system in a folder, and the commands and checks of the trials."""

import shutil
import ssl
import subprocess
from pathlib import Path

from tools.jars import ToolError

ROOT = Path(__file__).parents[2]
PACKAGES = "systemd,dbus,python3-venv,python-is-python3,openssl,ca-certificates"


def run(*command: object) -> str:
    if not shutil.which(str(command[0])):
        raise ToolError(f"{command[0]} is missing: install debootstrap, systemd-container, podman and runc")
    words = list(map(str, command))
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise ToolError(f"{' '.join(words)} has failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout.strip()


def check(claim: str, found: object, expected: object = True) -> None:
    if found != expected:
        raise ToolError(f"Not so: {claim}. Found {found!r}, and not {expected!r}")
    print(f"ok: {claim}", flush=True)


def bootstrap(debian: Path) -> None:
    """Unless it is there. Its pip trusts the authorities that this machine trusts."""
    if not debian.exists():
        run("debootstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", debian)
    shutil.copy(ssl.get_default_verify_paths().cafile, debian / "etc/pip.pem")
    (debian / "etc/pip.conf").write_text("[global]\ncert = /etc/pip.pem\n")
