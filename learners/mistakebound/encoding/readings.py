"""A field's value into its features. A saved model keeps the reading that it learned under."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mistakebound.encoding import times, values
from mistakebound.encoding.amounts import amount
from mistakebound.encoding.times import Time
from mistakebound.encoding.values import NO_NUMBER, SHORT
from mistakebound.encoding.words import words
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import FIRST_READING, READING

Features = tuple[tuple[str, float], ...]
Items = Sequence[Any]

_TAG_TYPES = {str, type(None)}


class Reading(NamedTuple):
    # By a field's name, role and value: a number under that name, and a category under one of its own.
    features: Callable[[str, str | None, Any], Features]
    words: Callable[[str, Any], list[str]]
    is_bag: Callable[[Items], bool]  # Whether a list holds tags. Any other's items keep their places.
    in_pieces: bool  # Whether its words are those of `words`, which the fast path finds in compiled code.


def _features(name: str, role: str | None, value: Any) -> Features:
    is_short_text = type(value) is str and len(name) + len(value) <= SHORT
    return (_remembered_features if is_short_text else _read_features)(name, role, value)


def _read_features(name: str, role: str | None, value: Any) -> Features:
    if role == "categorical":
        is_time = isinstance(value, times.TYPES)
        return _named(name, times.as_text(value) if is_time else values.category(name, value))
    meant = meaning(name, value)
    if role == "time" and type(meant) is float:
        meant = times.of_epoch(meant)
    if isinstance(meant, Time):
        return _named(name, meant.weekday) + _named(name, meant.hour)
    if role == "time" and meant is not None:
        raise Rejection(
            Reason.BAD_VALUE, f"field {quoted(name)} is {quoted(value)}, not an epoch time or an ISO 8601 one"
        )
    return _named(name, meant)


_remembered_features = lru_cache(maxsize=1 << 14)(_read_features)


def meaning(name: str, value: Any) -> float | str | Time | None:
    if isinstance(value, times.TYPES):
        return times.of_object(value)
    meant = values.meaning(name, value)
    return _text_meaning(meant) if type(meant) is str and len(meant) <= SHORT else meant


def _text_meaning(text: str) -> float | str | Time:
    return times.of_text(text) or (text if (number := amount(text)) is None else number)


def _named(name: str, meant: float | str | None) -> Features:
    if meant is None:
        return ()
    return ((f"{name}={meant}", NO_NUMBER),) if isinstance(meant, str) else ((name, meant),)


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, list):
        value = " ".join(filter(None, value))
    return words(value if isinstance(value, str) else values.category(name, value) or "")


def _is_bag(items: Items) -> bool:
    """Numbers in quotes, some with a fraction, are still a vector."""
    if not _TAG_TYPES.issuperset(map(type, items[:1])) or not _TAG_TYPES.issuperset(map(type, items)):
        return False
    return not (
        all(map(values.NUMBER.fullmatch, filter(None, items))) and "." in "".join(filter(None, items))
    )


def tags(name: str, items: Items) -> list[str]:
    return list(dict.fromkeys(filter(None, (values.category(name, item) for item in items))))


def _first_features(name: str, role: str | None, value: Any) -> Features:
    return _named(name, values.meaning(name, value) if role is None else values.category(name, value))


def _first_words(name: str, value: Any) -> list[str]:
    text = value if isinstance(value, str) else values.category(name, value) or ""
    return sorted(set(re.findall(r"\w+", values.normal(text).lower())))


READINGS = {
    FIRST_READING: Reading(_first_features, _first_words, lambda items: False, False),
    READING: Reading(_features, _words, _is_bag, True),
}
