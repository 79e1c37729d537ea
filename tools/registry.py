"""A throwaway schema registry: Apicurio, with Confluent's API. `python -m tools.registry` runs one."""

import argparse
import contextlib
import fcntl
import hashlib
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from typing import Self

from tools.jars import CACHE, JVM_FLAGS, ToolError, _program
from tools.processes import Child, free_port, interrupt_on_sigterm, wait_until

DEFAULT_PORT = 18081
PROJECT = Path(__file__).with_name("registry_app")
# Quarkus finds the registry's beans only in a jar that it is told to index.
INDEXED = """
quarkus.index-dependency.app.group-id=io.apicurio
quarkus.index-dependency.app.artifact-id=apicurio-registry-app
"""


class Registry(Child):
    """It keeps its schemas in memory: they last through `freeze` and `thaw`, and not through `kill`."""

    def __init__(self, port: int | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="registry-"))
        super().__init__(self.folder / "registry.log")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}/apis/ccompat/v6"

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Return once the registry answers."""
        properties = {
            "quarkus.http.host": "127.0.0.1",
            "quarkus.http.port": self.port,
            "registry.keycloak.url": f"http://127.0.0.1:{self.port}/unused",
        }
        flags = [f"-D{name}={value}" for name, value in properties.items()]
        self.launch([_program("java", "Java 17 or later"), *JVM_FLAGS, *flags, "-jar", str(runner())])
        wait_until(self._answers, "the registry to start", 180)

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self) -> bool:
        if not self.running:
            raise ToolError(f"The registry stopped:\n{self.log[-3000:]}")
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{self.url}/subjects", timeout=30):
            return True
        return False


def runner() -> Path:
    """The registry's program. It appears whole or not at all, however many processes ask at once."""
    sources = b"".join(path.read_bytes() for path in sorted(PROJECT.rglob("*")) if path.is_file())
    folder = CACHE / f"registry-{hashlib.sha256(sources).hexdigest()[:12]}"
    CACHE.mkdir(exist_ok=True)
    with open(CACHE / "registry.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _build(folder)
    return next(folder.glob("*-runner.jar"))


def _build(folder: Path) -> None:
    print("Building Apicurio Registry (a few minutes, once)", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        project = shutil.copytree(PROJECT, Path(scratch, "project"))
        _maven(project, "dependency:copy-dependencies", "-DincludeArtifactIds=apicurio-registry-app")
        with zipfile.ZipFile(next(project.glob("target/dependency/*.jar"))) as jar:
            properties = jar.read("application.properties")
        resources = project / "src/main/resources"
        resources.mkdir()
        (resources / "application.properties").write_bytes(properties + INDEXED.encode())
        _maven(project, "package")
        (project / "target").rename(folder)


def _maven(project: Path, *arguments: str) -> None:
    command = [_program("mvn", "Maven"), "-q", "-B", "--global-settings", "settings.xml", *arguments]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if result.returncode:
        raise ToolError(f"Maven could not build the registry:\n{result.stdout[-3000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=DEFAULT_PORT)
    port = parser.parse_args().port
    interrupt_on_sigterm()
    try:
        with contextlib.suppress(KeyboardInterrupt), Registry(port) as registry:
            print(f"The registry is at {registry.url}. Ctrl-C stops it and forgets its schemas.", flush=True)
            wait_until(lambda: not registry.running, "the registry to stop", float("inf"))
            raise ToolError(f"The registry stopped:\n{registry.log[-3000:]}")
    except ToolError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
