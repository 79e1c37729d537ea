"""Plain numbers, categories and missing values, as features, labels and ids have them."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real

import numpy as np

from mistakebound.rejection import Reason, Rejection, quoted

NO_NUMBER = math.nan  # The value of a category or a word.

NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_PIECE = re.compile(r"\S{1,256}")
_SPELLINGS: dict[str, float | None] = {
    **dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "-nan", "null", "\\n", "?")),
    "true": 1.0,
    "false": 0.0,
}
# Full-width forms, the minus sign and no-break spaces. Full NFKC would read "10²" as 102.
_TO_ASCII = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {0x2212: 0x2D, 0xA0: 0x20, 0x202F: 0x20}
_NUMBERS = (int, float, Real, np.bool_, Decimal)
SHORT = 64


def meaning(name: str, value: object) -> float | str | None:
    """A finite number, a category, or None for a missing value."""
    if isinstance(value, str):
        meant = _short_text_meaning(value) if len(value) <= SHORT else _text_meaning(value)
    else:
        meant = value if type(value) is float else _number(name, value)
    if type(meant) is not float or math.isfinite(meant):
        return meant
    if math.isnan(meant):
        return None
    raise Rejection(
        Reason.BAD_VALUE, f"field {quoted(name)} is infinite, or too large for a 64-bit float", field=name
    )


def _text_meaning(text: str) -> float | str | None:
    text = normal(text)
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text)):  # 12e4567 is someone's code.
        return number
    return _SPELLINGS.get(text.lower(), text)


def normal(text: str) -> str:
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
        Reason.BAD_VALUE, f"field {quoted(name)} is a {kind}, not a number, a string or a boolean", field=name
    )


def category(name: str, value: object) -> str | None:
    """A value as a name, the same whether a CSV cell or JSON carried it. None if it is missing."""
    if isinstance(value, str):
        text = normal(value)
        if text.lower() in ("true", "false"):
            return text.lower()
        # "1.0" is 1. Digits alone stay as they are, for postcodes and long ids.
        if text.lstrip("-").isdigit() or not NUMBER.fullmatch(text) or math.isinf(float(text)):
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
