"""Why a record cannot be learned, and the limits that a record must keep."""

import re
import reprlib
from collections.abc import Callable
from enum import StrEnum
from typing import Any

MAX_RECORD_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_FIELDS = 100_000
MAX_NAME_CHARACTERS = 64 * MAX_FIELDS

_SETTING = re.compile(r"\{(\w+)(?:=(\w+))?\}")
Spell = Callable[[str, str | None], str]  # A setting, and perhaps its value, as the caller's users write it.


class Reason(StrEnum):
    TOMBSTONE = "tombstone"
    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    NOT_OBJECT = "not_object"
    SCHEMA_REGISTRY = "schema_registry"
    BAD_ROW = "bad_row"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    TOO_MANY_FIELDS = "too_many_fields"
    NO_LABEL = "no_label"
    BAD_LABEL = "bad_label"
    BAD_ID = "bad_id"
    BAD_VALUE = "bad_value"
    OUTSIDE_BALL = "outside_ball"
    UNKNOWN_SCHEMA = "unknown_schema"
    UNDECODABLE = "undecodable"
    NOT_EVENT = "not_event"
    IGNORED_EVENT = "ignored_event"


# Messages that are in order, and teach nothing. They are counted, but are no dead letters and no alarm.
HARMLESS = frozenset({Reason.TOMBSTONE, Reason.IGNORED_EVENT})


def as_argument(name: str, value: str | None) -> str:
    return f"{name}={value!r}" if value else f"{name}=…"


class Worded(ValueError):
    """An error that names settings, which the library's users and the daemon's spell differently."""

    def __init__(self, *parts: str) -> None:
        """Every second part holds no one's text, and names settings as {name} or {name=value}."""
        self.parts = parts
        super().__init__(self.worded(lambda name, value: f"{name}={value!r}" if value else name))

    def worded(self, spell: Spell) -> str:
        return "".join(
            _SETTING.sub(lambda setting: spell(setting[1], setting[2]), part) if i % 2 else part
            for i, part in enumerate(self.parts)
        )

    def names(self) -> list[str]:
        return [name for part in self.parts[1::2] for name, _ in _SETTING.findall(part)]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.parts


class Rejection(Worded):
    """A record that is refused whole. The message names the field and the cause."""

    def __init__(self, reason: Reason, message: str, mend: str = "", *, field: str | None = None) -> None:
        """`field` is the one whose value is at fault."""
        self.field = field
        self.reason, self.cause, self.mend, self.parts = reason, message, mend, (message, mend)
        ValueError.__init__(self, self.worded(as_argument))

    def spelled(self, spell: Spell) -> "Rejection":
        return Rejection(self.reason, self.worded(spell), field=self.field) if self.mend else self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.cause, self.mend), vars(self)


def quoted(value: object, limit: int = 60) -> str:
    """Someone's name or value, short and with its control characters escaped, for a message."""
    text = repr(value[: limit + 1]) if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"
