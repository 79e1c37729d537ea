"""A time as it is written. dateutil works out each spelling once, and a value is then only cut up."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser

_LONGEST = 80
_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_HOPEFUL = re.compile(
    rb"0(?::00|h00|[-/.]0+[-/.]0|[-/]0000|000-00$|0000000t|\xe5\xb9\xb4| ?[ap]\.?m)"
    rb"|0.*(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*0"
)
# Each is blanked out of a shape, since dateutil need not or cannot read it.
_FRACTION = re.compile(r"(?:(?<=:00:00)[.,:]|(?<=t000000)[.,])(0+)")
_REGION = re.compile(r"[\[ ]([a-z]+/[a-z_/-]+|utc)\]?$")
_REMARK = re.compile(r"\([a-z ]+\)$")
_OFFSET = re.compile(r"(?:0:00|t0000).*?((?:utc|gmt)?([-+])(00?):?(00)?)(?!0)")
_ZONE_NAME = re.compile(r"(?:0:00|t0000).*?(?<![a-z])(z|utc|msk|(?!oct|sat|sept)[a-z]{2,3}t)(?![a-z])")
_OTHER_MARKS = {
    re.compile(r"[\[\]日秒]|(?<=0000):(?=00:)"): " ",
    re.compile("[年月]"): "-",
    re.compile("(?<=0)h(?=00)|[時时分](?=0)"): ":",
}
_COMPACT = re.compile(r"0{8}t0000(00)? *")
# Without a clock, 1.2.10 is a version and 1-2-10 a score.
_NO_DATE = re.compile(r"(0|00?[-.]0)[-.][-.0]{1,5}(?<!0000)|00?[-.]00?[-.]0")
_WORDS = parser.parserinfo()
_HOURS_EAST = {"cet": 1, "cest": 2, "bst": 1, "west": 1, "eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9}
_HOURS_EAST |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_HOURS_EAST |= {"ist": 5.5, "sgt": 8, "hkt": 8, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}  # type: ignore[dict-item]
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_NOWHERE = slice(0, 0)
_NUMBERS = {"": 0} | {f"{n:0{width}}": n for n in range(100) for width in (1, 2)}


class Written(NamedTuple):
    moment: datetime | None  # None for a time of day alone.
    hour: float | None  # By the clock that it was written with.
    has_day: bool = True
    or_else: datetime | None = None  # With day and month the other way round, where nothing tells which.


class _Spelling(NamedTuple):
    cut: Callable[[str], tuple[str, ...]]  # Into its parts, its fraction, its offset and its region.
    month: int  # Where it is named.
    afternoon: bool | None
    east: int  # The sign of its offset.
    zone: tzinfo | None
    either_order: str | None  # Where day and month may change places: the usual order, or "".


def read(text: str, order: str | None = None) -> Written | None:
    """None for a text that is no time. `order` is dmy or mdy, for a date that could be either."""
    if not (spelling := _spelling_of(text)):
        return None
    cut, named, afternoon, east, zone, either_order = spelling
    year, month, day, hour, minute, second, fraction, east_hours, east_minutes, region = cut(text)
    hours, minutes = _NUMBERS[hour], _NUMBERS[minute]
    if afternoon is not None:
        hours = hours % 12 + 12 * afternoon
    clock = hours + minutes / 60 if hour else None
    if not year:  # 45:30 is read alike, since it is in order with the shorter durations.
        return Written(None, clock) if minutes < 60 else None
    years = int(year) if len(year) > 2 else int(year) + (2000 if year < "69" else 1900)
    months, days, doubt = named or _NUMBERS[month], _NUMBERS[day] if day else 1, False
    if either_order is not None and months != days:
        if months > 12 or (days <= 12 and (order or either_order) == "dmy"):
            months, days = days, months
        else:
            doubt = days <= 12 and not (order or either_order)
    try:
        if east or region:
            zone = _zone(east, east_hours, east_minutes, region)
        micros = int(fraction[:6].ljust(6, "0")) if fraction else 0
        moment = datetime(years, months, days, hours, minutes, _NUMBERS[second], micros, zone)
    except ValueError:
        return None
    return Written(moment, clock, bool(day), moment.replace(month=days, day=months) if doubt else None)


def order_of(text: str) -> str | None:
    """dmy or mdy where only that fits a date, "" where both do, and None where its spelling settles it."""
    if not (spelling := _spelling_of(text.strip())) or spelling.either_order is None:
        return None
    first, second = map(int, spelling.cut(text.strip())[1:3])
    return "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else ""


def settled(text: str, order: str) -> str:
    """In ISO 8601 if it needs `order` to be read. Otherwise as it is."""
    if order_of(text) != "" or not (written := read(text.strip(), order)) or not written.moment:
        return text
    return (written.moment.date() if written.hour is None else written.moment).isoformat()


@lru_cache(maxsize=256)
def _zone(east: int, hours: str, minutes: str, region: str) -> tzinfo:
    if east:
        return timezone(east * timedelta(hours=_NUMBERS[hours], minutes=_NUMBERS[minutes]))
    with suppress(KeyError, OSError):
        return ZoneInfo(region)
    return UTC


def _spelling_of(text: str) -> _Spelling | None:
    if len(text) > _LONGEST:
        return None
    shape = text.encode("utf-8", "replace").lower().translate(_SHAPE)
    return _known.get(shape) or (_spelling(shape) if _HOPEFUL.search(shape) else None)


_known: dict[bytes, _Spelling] = {}  # Apart from the cache, which texts that are no times would flush.


@lru_cache(maxsize=1 << 12)
def _spelling(shape: bytes) -> _Spelling | None:
    """A shape has 0 for each digit."""
    with suppress(ValueError, OverflowError):
        spelling = _worked_out(shape.decode())
        if len(_known) < 1 << 14:
            _known[shape] = spelling
        return spelling
    return None


def _worked_out(shape: str) -> _Spelling:
    """dateutil is shown a different number in each place. Raises ValueError."""

    def taken(pattern: re.Pattern[str], group: int = 0) -> re.Match[str] | None:
        nonlocal shape
        if found := pattern.search(shape):
            start, end = found.span(group)
            shape = shape[:start] + " " * (end - start) + shape[end:]
        return found

    fraction, region, _, offset = taken(_FRACTION), taken(_REGION), taken(_REMARK), taken(_OFFSET, 1)
    name = taken(_ZONE_NAME, 1)
    for marks, plain in _OTHER_MARKS.items():
        shape = marks.sub(plain, shape)
    words = re.findall(r"[^\W\d]+", re.sub(r"(?<=[ap])\.m", "m", shape))
    named = next(filter(None, map(_WORDS.month, words)), 0)
    half = next((half for half in map(_WORDS.ampm, words) if half is not None), None)
    unknown = [w for w in words if not (_WORDS.jump(w) or _WORDS.month(w)) and _WORDS.weekday(w) is None]
    if set(unknown) - {"am", "pm"} or _NO_DATE.fullmatch(shape):
        raise ValueError(shape)
    if _COMPACT.fullmatch(shape):
        places = dict(zip(_PARTS, map(slice, (0, 4, 6, 9, 11, 13), (4, 6, 8, 11, 13, 15)), strict=True))
        places = {part: place for part, place in places.items() if "0" in shape[place]}
    else:
        places = _places(shape)
    year = places.get("year", _NOWHERE)
    is_date = ("month" in places or named) and ("day" in places or year.stop - year.start == 4)
    if not (is_date if year.stop else "minute" in places or half is not None):
        raise ValueError(shape)
    either = year.stop and places.keys() >= {"day", "month"} and places["month"].start < year.start
    spans = ((fraction, 1), (offset, 3), (offset, 4), (region, 1))
    return _Spelling(
        itemgetter(
            *(places.get(part, _NOWHERE) for part in _PARTS),
            *(slice(*found.span(group)) if found else _NOWHERE for found, group in spans),
        ),
        named,
        None if half is None else bool(half),
        int(f"{offset[2]}1") if offset else 0,
        timezone(timedelta(hours=_HOURS_EAST.get(name[1], 0))) if name else None,
        ("dmy" if shape[places["month"].stop] == "." else "") if either else None,
    )


def _places(shape: str) -> dict[str, slice]:
    runs = [slice(*run.span()) for run in re.finditer("0+", shape)]
    if len(runs) > len(_PARTS) or any(run.stop - run.start not in (1, 2, 4) for run in runs):
        raise ValueError(shape)
    probe, by_number = list(shape), {}
    for number, run in enumerate(runs, 1):
        width = run.stop - run.start
        probe[run], by_number[number] = f"{number + 2000 * (width == 4):0{width}}", run
    found = parser.parse("".join(probe), default=datetime(2020, 12, 12, 0, 0), ignoretz=True)
    numbers = {part: getattr(found, part) for part in _PARTS} | {
        "year": found.year % 100,
        "hour": found.hour % 12,
    }
    if any(map(_WORDS.month, re.findall("[a-z]+", shape))):
        del numbers["month"]
    places = {part: by_number.pop(number) for part, number in numbers.items() if number in by_number}
    if by_number or any(place.stop - place.start > 2 for part, place in places.items() if part != "year"):
        raise ValueError(shape)
    return places
