"""Apache Kafka's own jars, fetched once with Maven."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parents[1] / ".cache"

# The quick compiler alone and the smallest collector: a throwaway JVM starts in half the time.
JVM_FLAGS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


class ToolError(Exception):
    """A program that the tools need is missing or has failed."""


def java(main_class: str, *arguments: object, log_level: str = "warn") -> list[str]:
    """The command that runs one of Kafka's classes."""
    logging = f"-Dorg.slf4j.simpleLogger.defaultLogLevel={log_level}"
    program = _program("java", "Java 17 or later")
    return [program, *JVM_FLAGS, logging, "-cp", f"{fetch()}/*", main_class, *map(str, arguments)]


def fetch() -> Path:
    """The folder of jars. It appears whole or not at all, however many processes ask at once."""
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(exist_ok=True)
    with open(CACHE / "kafka.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _download(folder)
    return folder


def _download(folder: Path) -> None:
    maven = _program("mvn", "Maven")
    print("Fetching Apache Kafka's jars (55 MB, once)", file=sys.stderr)
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
    result = subprocess.run([maven, "-q", "-B", "-f", str(POM), *goal], capture_output=True, text=True)
    if result.returncode:
        raise ToolError(f"Maven could not fetch Kafka's jars:\n{result.stdout[-2000:]}")
    partial.rename(folder)


def _program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise ToolError(f"{name} is missing: install {package}")
    return path
