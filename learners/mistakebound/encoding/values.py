"""What a value means. Messages, every file format and the library all ask here."""

import math
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, MAX_NAME_CHARACTERS, Reason, Rejection, quoted

_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_PIECE = re.compile(r"\S{1,256}")
_WORD = re.compile(r"\w+")
_SPELLINGS: dict[str, float | None] = {
    **dict.fromkeys(("", "na", "n/a", "nan", "-nan", "null", "?")),
    **dict.fromkeys(("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"), math.inf),
    "true": 1.0,
    "false": 0.0,
}
_LABELS: dict[float | str, int] = {1.0: 1, "yes": 1, 0.0: -1, -1.0: -1, "no": -1}
# Full-width forms, the minus sign and no-break spaces. Full NFKC would read "10²" as 102.
_TO_ASCII = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {0x2212: 0x2D, 0xA0: 0x20, 0x202F: 0x20}
_NUMBERS = (int, float, Real, np.bool_, Decimal)
_PLAIN = {str, float, int, bool, type(None)}
_SHORT = 64


class NameAllowance:
    """Each feature's name repeats its field's, so with no limit a small record could swell to gigabytes."""

    def __init__(self) -> None:
        self._left = MAX_NAME_CHARACTERS

    def spend(self, field: str, names: int) -> None:
        self._left -= len(field) * names
        if self._left < 0:
            limit = f"the limit of {MAX_NAME_CHARACTERS:,} characters"
            raise Rejection(Reason.TOO_LARGE, f"the names made from field {quoted(field)} are over {limit}")


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Nested objects and arrays as dotted names. A record that is flat already is returned as it is."""
    if _PLAIN.issuperset(map(type, record.values())):
        flat = record
    else:
        flat = {}
        _flatten_into(flat, "", record.items(), 1, NameAllowance())
    check_field_count(len(flat))
    return flat


def _flatten_into(
    flat: dict[str, Any], prefix: str, items: Any, depth: int, allowance: NameAllowance
) -> None:
    if depth > MAX_DEPTH:
        raise Rejection(
            Reason.TOO_DEEP, f"field {quoted(prefix[:-1])} is over the limit of {MAX_DEPTH} levels deep"
        )
    for key, value in items:
        name = f"{prefix}{key}"
        if type(value) not in _PLAIN:
            if isinstance(value, np.ndarray):
                value = value.tolist()
            if isinstance(value, Mapping | list | tuple):
                check_field_count(len(flat) + len(value))
                allowance.spend(name, len(value))
                inner = value.items() if isinstance(value, Mapping) else enumerate(value)
                _flatten_into(flat, name + ".", inner, depth + 1, allowance)
                continue
        if name in flat:
            raise Rejection(Reason.BAD_VALUE, f"two fields flatten to the one name {quoted(name)}")
        flat[name] = value


def check_field_count(count: int) -> None:
    if count > MAX_FIELDS:
        raise Rejection(
            Reason.TOO_MANY_FIELDS, f"the record is over the limit of {MAX_FIELDS:,} fields or words"
        )


def meaning(name: str, value: object) -> float | str | None:
    """A finite number, a category, or None for a missing value."""
    if isinstance(value, str):
        meant = _short_text_meaning(value) if len(value) <= _SHORT else _text_meaning(value)
    else:
        meant = value if type(value) is float else _number(name, value)
    if type(meant) is not float or math.isfinite(meant):
        return meant
    if math.isnan(meant):
        return None
    mend = "; if it is a name, pass --categorical" if isinstance(value, str) else ""
    raise Rejection(
        Reason.BAD_VALUE, f"field {quoted(name)} is infinite, or too large for a 64-bit float{mend}"
    )


def _text_meaning(text: str) -> float | str | None:
    text = _normal(text)
    return float(text) if _NUMBER.fullmatch(text) else _SPELLINGS.get(text.lower(), text)


def _normal(text: str) -> str:
    """Without the spaces around it, and with one spelling of each accent, digit and letter."""
    if not text.isascii():  # In pieces, since a long run of accents takes quadratic time.
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFC", piece[0]), text).translate(_TO_ASCII)
    return text.strip()


_short_text_meaning = lru_cache(maxsize=1 << 14)(_text_meaning)


def _number(name: str, value: object) -> float | None:
    if isinstance(value, _NUMBERS):
        try:
            return float(value)
        except OverflowError:
            return math.inf
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values.
        return None
    kind = type(value).__name__
    raise Rejection(
        Reason.BAD_VALUE, f"field {quoted(name)} is a {kind}, not a number, a string or a boolean"
    )


def category(name: str, value: object) -> str | None:
    """A value as a name, the same whether a CSV cell or JSON carried it. None if it is missing."""
    if isinstance(value, str):
        text = _normal(value)
        if text.lower() in ("true", "false"):
            return text.lower()
        # "1.0" is 1. Digits alone stay as they are, for postcodes and long ids.
        if text.lstrip("-").isdigit() or not _NUMBER.fullmatch(text) or math.isinf(float(text)):
            return text or None
        value = float(text)
    number = meaning(name, value)
    if not isinstance(number, float):
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(value)
    return str(int(number)) if number.is_integer() else repr(number)


def words(name: str, value: object) -> list[str]:
    """A text's distinct words, lower-cased and in order."""
    text = value if isinstance(value, str) else category(name, value) or ""
    return sorted(set(_WORD.findall(_normal(text).lower())))


class Labels:
    """Reads a label as ±1, or as UNLABELLED if it is missing."""

    def __init__(self, name: str = "label", positive: object = None) -> None:
        self._name = name
        self._positive = self._comparable(positive)
        if self._positive is None and positive is not None:
            raise ValueError(f"the positive label cannot be {quoted(positive)}, which means a missing value")

    def read(self, value: object) -> int:
        comparable = self._comparable(value)
        if comparable is None:
            return UNLABELLED
        if self._positive is not None:
            return 1 if comparable == self._positive else -1
        if comparable not in _LABELS:
            raise Rejection(
                Reason.BAD_LABEL,
                f"the label {quoted(value)} in field {quoted(self._name)} is not 1, true, yes, 0, -1, false "
                "or no; name the positive label with --positive",
            )
        return _LABELS[comparable]

    def _comparable(self, value: object) -> float | str | None:
        try:
            meant = meaning(self._name, value)
        except Rejection as rejection:
            raise Rejection(Reason.BAD_LABEL, f"the label in {rejection}") from None
        return meant.casefold() if isinstance(meant, str) else meant
