"""Child processes that can be frozen and killed, and that do not outlive their parent."""

import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], T | None], what: str, seconds: float = 90) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)
    return value


def interrupt_on_sigterm() -> None:
    """Make SIGTERM unwind like Ctrl-C, so that children are stopped in order."""
    for number in (signal.SIGTERM, signal.SIGINT):  # A background job begins with SIGINT ignored.
        signal.signal(number, signal.default_int_handler)


class Child:
    """A program that appends its output to a log, or shares ours if there is none."""

    def __init__(self, log: Path | None) -> None:
        self._log = log
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, command: Sequence[str]) -> None:
        if shutil.which("setpriv"):
            command = ["setpriv", "--pdeathsig", "KILL", *command]
        output = self._log.open("ab") if self._log else None
        # In a session of its own it misses the terminal's Ctrl-C, and its parent chooses the order.
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        if output:
            output.close()

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace") if self._log else ""

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self, seconds: float = 60) -> int:
        """Send SIGTERM, and return the exit code."""
        self.signal(signal.SIGTERM)
        self.thaw()
        return self.wait(seconds)

    def wait(self, seconds: float = 90) -> int:
        assert self.process is not None
        return self.process.wait(seconds)

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)
