"""Logs on standard error: lines to read on a terminal, and one JSON object a line elsewhere."""

import json
import logging
import math
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from mistakebound.rejection import HARMLESS, Rejection

_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_OWN_PACKAGES = ("perceptrond", "mistakebound")

log = logging.getLogger(__name__)


def escaped(text: str) -> str:
    """Text that can neither start a new line nor steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES}


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = "".join(f"  {name}={value}" for name, value in _extras(record).items())
        start = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():<7} "
        lines = [start + record.getMessage() + fields]
        if record.exc_info:
            lines += [f"  {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(escaped, lines))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        for name, value in _extras(record).items():
            not_json = isinstance(value, float) and not math.isfinite(value)
            entry.setdefault(name, str(value) if not_json else value)
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        line = json.dumps(entry, default=str, ensure_ascii=False)
        return line if line.isprintable() else json.dumps(entry, default=str)


class _StderrHandler(logging.Handler):
    """Looks the stream up for each line, since a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)


def configure(format: str = "auto", level: str = "info") -> None:
    structured = format == "json" or (format == "auto" and not sys.stderr.isatty())
    handler = _StderrHandler()
    handler.setFormatter(JsonFormatter() if structured else TextFormatter())
    root = logging.getLogger()
    root.handlers = [*(old for old in root.handlers if not isinstance(old, _StderrHandler)), handler]
    own_level = logging.getLevelNamesMapping()[level.upper()]
    # Libraries stay quiet at every level: a Kafka client's debug lines can hold credentials.
    root.setLevel(max(own_level, logging.WARNING))
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(own_level)
    logging.captureWarnings(True)


class RejectionLog:
    """Logs the first few rejections for each reason in each period, and counts the others."""

    def __init__(
        self, burst: int = 5, period: float = 60.0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._burst = burst
        self._period = period
        self._clock = clock
        self._period_start = clock()
        self._seen: dict[str, int] = {}
        self._not_logged: dict[str, int] = {}

    def note(self, rejection: Rejection, **place: object) -> None:
        if rejection.reason in HARMLESS:
            return
        if (now := self._clock()) - self._period_start >= self._period:
            self._period_start = now
            self._seen.clear()
        reason = rejection.reason.value
        self._seen[reason] = self._seen.get(reason, 0) + 1
        if self._seen[reason] > self._burst:
            self._not_logged[reason] = self._not_logged.get(reason, 0) + 1
            return
        fields = {"reason": reason, **place}
        if reason in self._not_logged:
            fields["not_logged"] = self._not_logged.pop(reason)
        log.warning("rejected a record: %s", rejection, extra=fields)


def say_compiling(percent: int) -> None:
    how_far = f": {percent} % done" if percent else ", which takes about a minute"
    logging.getLogger(__name__).info("compiling the learner for this machine%s", how_far)
