"""Builds the Dockerfile with podman, on Debian's own Python in place of Docker Hub's."""

import json
from pathlib import Path

from tools.deployed.common import check, run

BASE, IMAGE = "localhost/base", "localhost/perceptrond"


def trial(debian: Path, scratch: Path) -> None:
    def podman(*arguments: object) -> str:
        """With a store of its own. Unlike crun, runc takes any layout of control groups."""
        store = f"--root={scratch}/images", f"--runroot={scratch}/running", f"--tmpdir={scratch}/podman"
        alone = "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none"
        return run("podman", *store, *alone, *arguments)

    run("tar", "--create", f"--file={scratch}/base.tar", f"--directory={debian}", ".")
    podman("import", "--change=ENV PATH=/usr/sbin:/usr/bin", scratch / "base.tar", BASE)
    here = f"--from={BASE}", f"--build-arg=ARCH={run('dpkg', '--print-architecture')}", "--network=host"
    podman("build", *here, "--pull=never", f"--tag={IMAGE}", "--file=deploy/Dockerfile", ".")

    config = json.loads(podman("image", "inspect", IMAGE))[0]["Config"]
    check("it does not run as root", config["User"], "10001:10001")
    check("it runs the daemon", config["Entrypoint"] + config["Cmd"], ["perceptrond", "run"])
    root = Path(podman("image", "mount", IMAGE))
    try:
        compiled = [path for path in (root / "opt/perceptrond/compiled").rglob("*") if path.is_file()]
        readable = {bool(path.stat().st_mode & 0o004) for path in compiled}
        check("it holds compiled code that its user may read", readable, {True})
        check("it holds no source folder", not (root / "source").exists())
    finally:
        podman("image", "unmount", IMAGE)
