"""The kinds of value that settings take. Each refusal says what would do instead."""

import codecs
import math
import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import click

from mistakebound.settings import A_DURATION, RULES, read_duration, read_promise

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_IF_NEEDED = click.Path(dir_okay=False, readable=False, path_type=Path)
INPUT_FILE = click.Path(exists=True, allow_dash=True, path_type=Path)


class _OutputFile(click.Path):
    """Checked before the work is done, and not after."""

    def __init__(self, allow_dash: bool = False) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if str(path) == "-":
            if not self.allow_dash:
                self.fail("it cannot be standard output. Name a file.", param, ctx)
        elif not path.parent.is_dir():
            self.fail(f"there is no folder {str(path.parent)!r}.", param, ctx)
        elif not path.exists() and not os.access(path.parent, os.W_OK):
            self.fail(f"the folder {str(path.parent)!r} is not writable.", param, ctx)
        return path


OUTPUT_FILE = _OutputFile()
OUTPUT_FILE_OR_DASH = _OutputFile(allow_dash=True)


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A value that `parse` turns from text, or refuses with ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any], expected: str) -> None:
        self.name = name
        self._parse = parse
        self._expected = expected

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except (ValueError, LookupError, OverflowError):
            self.fail(f"{value!r} is not {self._expected}.", param, ctx)


class OrNone(click.ParamType):  # type: ignore[type-arg]
    """The word none is the way back from a saved value."""

    def __init__(self, kind: click.ParamType) -> None:  # type: ignore[type-arg]
        self._kind, self.name = kind, kind.name

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str | None:
        return self._kind.get_metavar(param, ctx)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return None if str(value).strip().lower() == "none" else self._kind.convert(value, param, ctx)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def whole_number(least: int, most: int = 2**53) -> Parsed:
    def parse(text: str) -> int:
        _require(least <= int(text) <= most)
        return int(text)

    span = f"of at least {least}" if most == 2**53 else f"from {least} to {most}"
    return Parsed("n", parse, f"a whole number {span}")


def number(expected: str, accepts: Callable[[float], bool], name: str = "x") -> Parsed:
    """Unlike click's FloatRange, this refuses NaN and infinity."""

    def parse(text: str) -> float:
        _require(math.isfinite(float(text)) and accepts(float(text)))
        return float(text)

    return Parsed(name, parse, expected)


def choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def ruled(setting: str, kind: Callable[[str], Any], name: str = "n") -> Parsed:
    """One of a model's settings, checked by the library's own rule for it."""
    rule, or_none = RULES[setting], name.endswith("|none")

    def parse(text: str) -> Any:
        if or_none and text.strip().lower() == "none":
            return None
        _require(rule.holds(kind(text)))
        return kind(text)

    return Parsed(name, parse, rule.wanted + ", or none" * or_none)


class _Promise(click.ParamType):  # type: ignore[type-arg]
    name = "kind=value"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return "{}={!r}".format(*read_promise(value))
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


def _not_empty(text: str) -> str:
    _require(text.strip())
    text.encode()  # Bytes that are not text reach Python as lone surrogates.
    return text


def _kafka_name(text: str, longest: int) -> str:
    _require(re.fullmatch(r"[A-Za-z0-9._-]+", text) and len(text) <= longest and text not in (".", ".."))
    return text


def _address(text: str, least_port: int) -> str:
    host, _, port = text.rpartition(":")
    _require(re.fullmatch(r"[\w.-]+|\[[\w:.%]+\]", host, re.ASCII) and least_port <= int(port) <= 65535)
    return f"{host}:{int(port)}"


def _brokers(text: str) -> tuple[str, ...]:
    # Kafka's own tools accept a listener's name in front, and its usual port may be left out.
    entries = [re.sub(r"^\w+://", "", entry) for entry in text.replace(",", " ").split()]
    _require(entries)
    return tuple(_address(entry if re.search(r":\d*$", entry) else f"{entry}:9092", 1) for entry in entries)


def _start(text: str) -> str:
    if text.lower() in ("earliest", "latest"):
        return text.lower()
    return _moment(text)


def _moment(text: str) -> str:
    if re.fullmatch(r"\d{13}", text):
        return datetime.fromtimestamp(int(text) / 1000, UTC).isoformat()
    moment = datetime.fromisoformat(text)
    _require(moment.year >= 1970)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _encoding(text: str) -> str:
    "a".encode(text)  # Refuses the codecs that are not for text, such as base64.
    name = codecs.lookup(text).name
    return "utf-8-sig" if name == "utf-8" else name  # With or without a mark.


def _delimiter(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    _require(len(character) == 1 and character not in '"\r\n')
    return character


class Delay(NamedTuple):
    """One of the two is set."""

    records: int | None = None
    seconds: float | None = None


def _delay(text: str) -> Delay:
    if text.strip().isdecimal():
        return Delay(records=int(text))
    _require(text.strip()[-1].isalpha())
    return Delay(seconds=read_duration(text))


PROMISE = _Promise()
DURATION = Parsed("duration", read_duration, f"{A_DURATION}, or a number of seconds")
DELAY = Parsed("duration|n", _delay, f"{A_DURATION}, or a whole number of records")
FIELD = Parsed("field", _not_empty, "a field's name")
LABEL_VALUE = Parsed("value", _not_empty, "a value that a label can have")
TOPIC = Parsed("name", lambda text: _kafka_name(text, 249), "a topic's name: up to 249 of A-Z a-z 0-9 . _ -")
GROUP = Parsed(
    "name", lambda text: _kafka_name(text, 243), "fit to begin a topic's name: up to 243 of A-Z a-z 0-9 . _ -"
)
BROKERS = Parsed("host:port,…", _brokers, "HOST:PORT, or several with commas between them")
LISTEN = Parsed(
    "host:port",
    lambda text: _address("0.0.0.0" + text if text.startswith(":") else text, 0),
    "HOST:PORT, such as 127.0.0.1:8710, 0.0.0.0:8710 or [::1]:8710",
)
START = Parsed("when", _start, "earliest, latest, a time such as 2026-01-31T09:00:00Z, or epoch milliseconds")
MOMENT = Parsed(
    "time",
    lambda text: round(1000 * datetime.fromisoformat(_moment(text)).timestamp()),
    "a time such as 2026-01-31T09:00:00Z, or epoch milliseconds",
)
ENCODING = Parsed("name", _encoding, "an encoding's name, such as utf-8, utf-16 or cp1252")
DELIMITER = Parsed("char", _delimiter, "one character, tab or space")
