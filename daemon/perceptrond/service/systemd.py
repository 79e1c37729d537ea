"""systemd's notification protocol (sd_notify): a line of text in a datagram."""

import logging
import os
import socket
import time
from collections.abc import Callable, Mapping

log = logging.getLogger(__name__)

# systemd asks for two a period. More leave room for a turn of the loop that runs long.
BEATS_A_PERIOD = 10


class Notifier:
    """Tells systemd how the service is doing. Outside systemd it does nothing."""

    def __init__(
        self, environment: Mapping[str, str] = os.environ, clock: Callable[[], float] = time.monotonic
    ) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._clock = clock
        self._beat_seconds = _watchdog_seconds(environment) / BEATS_A_PERIOD
        self._next_beat = clock()
        self._status: str | None = None
        self._warned = False

    def ready(self) -> None:
        self._send("READY=1")

    def beat(self) -> None:
        """Feed the watchdog. Call it from the loop itself, so that a stuck loop is restarted."""
        if self._beat_seconds and (now := self._clock()) >= self._next_beat:
            self._next_beat = now + self._beat_seconds
            self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        """Set the line that `systemctl status` shows."""
        if text != self._status:
            self._status = text
            # A line break would start a new command.
            self._send("STATUS=" + "".join(c if c.isprintable() else " " for c in text[:500]))

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(), self._address)
        except OSError as error:
            if not self._warned:
                log.warning("cannot notify systemd through NOTIFY_SOCKET", extra={"cause": str(error)})
            self._warned = True


def _watchdog_seconds(environment: Mapping[str, str]) -> float:
    """The watchdog's period, or 0 if it is off or meant for another process."""
    microseconds = environment.get("WATCHDOG_USEC", "")
    ours = environment.get("WATCHDOG_PID") in (None, str(os.getpid()))
    return int(microseconds) / 1e6 if ours and microseconds.isdecimal() else 0.0
