"""A field's value into its features: a number under the field's name, and anything else under its own."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from mistakebound.encoding import spellings, structures, times, values
from mistakebound.encoding.amounts import amount
from mistakebound.encoding.spellings import Written
from mistakebound.encoding.values import NO_NUMBER, SHORT
from mistakebound.encoding.words import are_several, words
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import FIELD_LISTS, Settings

Features = tuple[tuple[str, float], ...]
Items = Sequence[Any]

AGE, UNKNOWN_MONTH = "#age", "#month=unknown"
_TAG_TYPES = {str, type(None)}
_BETWEEN_ITEMS = re.compile("[,;|]")
_MOST_IN_A_NAME = 4  # Words. A longer text seldom comes twice, so it is no category.
_MOST_READ = 1 << 15  # Characters of a text that no setting names.
_DAY = 86_400_000


class Gathered(list[Any]):
    """One field's values from all the objects of a list."""


class Reading:
    """What the settings say of how values are read."""

    def __init__(self, settings: Settings) -> None:
        self.roles = {name: role for role in (*FIELD_LISTS[1:], "ignore") for name in getattr(settings, role)}
        if settings.weight:
            self.roles[settings.weight] = "ignore"
        if settings.label_time and settings.label_time != settings.event_time:
            self.roles[settings.label_time] = "ignore"  # It is not known when a record is predicted.
        self.event_time, self.order = settings.event_time, settings.date_order
        self._whole = {settings.label, settings.id}
        named = [*self.roles, *self._whole, *settings.time_fields()]
        # A list keeps its places if a setting names one of them, as in items.0.price.
        self._placed = {
            name[: place.start()] for name in named if name for place in re.finditer(r"\.\d+(?=\.|$)", name)
        }

    def role_of(self, name: str) -> str | None:
        if name in self.roles or "." not in name or not self.roles:
            return self.roles.get(name)
        outer = [known for known in self.roles if name.startswith(known + ".")]
        return self.roles[max(outer, key=len)] if outer else None

    def opened(self, name: str, value: Any) -> Any:
        """A string as the structure that it holds, if any."""
        if type(value) is not str or not value.startswith(structures.OPENERS):
            return value
        stays = name in self._whole or self.role_of(name) in ("text", "ignore")
        return value if stays else structures.opened(name, value)

    def is_bag(self, name: str, items: Items) -> bool:
        """Whether a list holds tags. Numbers in quotes, some with a fraction, are still a vector."""
        if _TAG_TYPES.issuperset(map(type, items[:1])) and _TAG_TYPES.issuperset(map(type, items)):
            texts = list(filter(None, items))
            return not (all(map(values.NUMBER.fullmatch, texts)) and "." in "".join(texts))
        return self.role_of(name) == "categorical" and name not in self._placed and all(map(_is_code, items))

    def is_unnamed(self, name: str) -> bool:
        """Whether no setting names a list, or any place in it."""
        return name not in self._placed and self.role_of(name) is None

    def is_gathered(self, name: str, items: Items) -> bool:
        """Whether it is a list of objects, whose order means nothing."""
        return name not in self._placed and all(isinstance(item, dict | None) for item in items)

    def features(self, name: str, role: str | None, value: Any) -> Features:
        """An age is still its date, in days from the epoch."""
        is_short_text = type(value) is str and len(name) + len(value) <= SHORT
        read = _remembered_features if is_short_text else _features
        return read(name, role, value, self.order, self.event_time)

    def of_gathered(self, name: str, role: str | None, gathered: Gathered) -> Features:
        """All their categories and words, and the mean of each number. A whole number may also be a code."""
        found: defaultdict[str, list[float]] = defaultdict(list)
        for value in gathered:
            read = bag(name, role, value) if role == "text" or type(value) is list else ()
            for each, number in read or self.features(name, role, None if type(value) is list else value):
                found[each].append(number)
        merged = {each: math.fsum(n / len(numbers) for n in numbers) for each, numbers in found.items()}
        if own := found.get(name):
            merged |= {
                f"{name}#sum": min(max(merged[name] * len(own), -1e300), 1e300),
                f"{name}#most": max(own),
            }
            merged |= {f"{name}#code={n:.0f}": NO_NUMBER for n in own if n.is_integer()}
        return tuple((each, n if n == n else NO_NUMBER) for each, n in sorted(merged.items()))

    def today(self, value: Any) -> float:
        """The value of the event time's field, in days from the epoch, or NaN."""
        try:
            return (times.instant("", value, self.order) or math.nan) / _DAY
        except Rejection:
            return math.nan


def _is_code(item: Any) -> bool:
    return type(item) in (int, str, type(None)) or (type(item) is float and item.is_integer())


def bag(name: str, role: str | None, value: Any) -> Features:
    """A text's words, or a list's tags."""
    mark, found = (":", words_in(name, value)) if role == "text" else ("=", tags(name, value))
    return tuple((f"{name}{mark}{each}", NO_NUMBER) for each in found)


def words_in(name: str, value: Any) -> list[str]:
    if isinstance(value, list):
        value = " ".join(filter(None, value))
    return words(value if isinstance(value, str) else values.category(name, value) or "")


def tags(name: str, items: Iterable[Any]) -> list[str]:
    return list(
        dict.fromkeys(map(str.casefold, filter(None, (values.category(name, each) for each in items))))
    )


def _features(name: str, role: str | None, value: Any, order: str | None, event_time: str | None) -> Features:
    is_time = isinstance(value, times.TYPES)
    if role == "categorical":
        text = times.as_text(value) if is_time else values.category(name, value)
        return () if text is None else ((f"{name}={text.casefold()}", NO_NUMBER),)
    place = None if name == event_time else AGE if event_time else "#date"
    if is_time:
        return _of_time(name, times.of_object(value), name, place)
    if (meant := values.meaning(name, value)) is None:
        return ()
    if isinstance(meant, float):
        if role == "time":
            return _of_time(name, times.of_epoch(meant), name, place)
        if times.is_epoch(meant):  # It may yet be a quantity, so it stays one.
            return (
                (name, meant),
                *_of_time(name, times.of_epoch(meant), f"{name}#hour", event_time and place),
            )
        return ((name, meant),)
    if written := spellings.read(meant, order):
        return _of_time(name, written, name, place)
    if len(meant) <= SHORT and (found := amount(meant)):
        if role == "time":
            return _features(name, role, found[0], order, event_time)
        return ((name, found[0]), (f"{name}#unit={found[1]}", NO_NUMBER))[: 1 + bool(found[1])]
    if role == "time":
        raise Rejection(
            Reason.BAD_VALUE, f"field {quoted(name)} is {quoted(value)}, which is no time", field=name
        )
    return tuple([(each, NO_NUMBER) for each in _of_text(name, meant)])


def _of_text(name: str, text: str) -> Iterable[str]:
    """A category, and its words if it has several. Each of a list of short items is a category too."""
    if not are_several(text):
        return [f"{name}={text.casefold()}"]
    text = text[:_MOST_READ]
    several, items = words(text), [item.strip() for item in _BETWEEN_ITEMS.split(text)]
    named = [text] if len(several) <= _MOST_IN_A_NAME else []
    if len(items) > 1 and all(item.count(" ") < _MOST_IN_A_NAME - 1 for item in items):
        named = named * (", " in text) + list(filter(None, items))
        several = words(" ".join(filter(are_several, items)))
    categories = dict.fromkeys(f"{name}={each.casefold()}" for each in named)
    return [*categories, *map(f"{name}:".__add__, several)]


_remembered_features = lru_cache(maxsize=1 << 14)(_features)


def _of_time(name: str, written: Written, hour_name: str, place: str | None) -> Features:
    moment, hour, has_day, or_else = written
    found = []
    if moment and has_day and not or_else:
        found.append((f"{name}={times.WEEKDAYS[moment.weekday()]}", NO_NUMBER))
    if hour is not None:
        found.append((hour_name, hour))
    if moment:
        found.append((name + UNKNOWN_MONTH if or_else else f"{name}#month={moment.month}", NO_NUMBER))
    if moment and place:
        # With a clock it may be the stream's own time, whose short trends late labels would carry too far.
        coarse = place != AGE and bool(hour or moment.second or moment.microsecond)
        days = _days(moment, coarse)
        found.append((name + place, (days + _days(or_else, coarse)) / 2 if or_else else days))
    return tuple(found)


def _days(moment: datetime, to_the_month: bool) -> float:
    return times.milliseconds(datetime(moment.year, moment.month, 15) if to_the_month else moment) / _DAY
