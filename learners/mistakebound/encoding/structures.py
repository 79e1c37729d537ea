"""Strings that hold an object or a list: as JSON, as Python prints one, or as a bracketed row of numbers."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from mistakebound.encoding.amounts import amount
from mistakebound.encoding.values import NUMBER
from mistakebound.rejection import MAX_DEPTH, MAX_RECORD_BYTES, Reason, Rejection, quoted

OPENERS = ("{", "[", "(")

_CLOSERS = dict(zip(OPENERS, "}])", strict=True))
_PYTHONS = re.compile(r""""(?:[^"\\]|\\.)*+"?|'((?:[^'\\]|\\.)*+)'?|\b(?:True|False|None|nan|NaN)\b""", re.S)
_ESCAPES = {"\\'": "'", '"': '\\"', "\\x": "\\u00"}
_IN_JSON = {"True": "true", "False": "false", "None": "null", "nan": "null", "NaN": "null"}


def opened(name: str, text: str) -> Any:
    """The text itself, if it holds neither."""
    if not text.startswith(OPENERS) or not (whole := text.rstrip()).endswith(_CLOSERS[text[0]]):
        return text
    if len(text) > MAX_RECORD_BYTES:
        raise Rejection(Reason.TOO_LARGE, f"the structure in field {quoted(name)} is over the limit of 1 MiB")
    try:
        with suppress(ValueError):
            return msgspec.json.decode(whole)
        with suppress(ValueError):
            return msgspec.json.decode(_PYTHONS.sub(_as_json, whole))
    except RecursionError:
        cause = f"field {quoted(name)} is over the limit of {MAX_DEPTH} levels deep"
        raise Rejection(Reason.TOO_DEEP, cause) from None
    items = whole[1:-1].replace(",", " ").replace(";", " ").split()
    is_amount = text[0] == "(" and len(items) < 8 and amount(whole)  # Accounts write −1,234 as (1,234).
    if (
        items
        and not (text[0] == "(" and len(items) == 1)
        and not is_amount
        and all(map(NUMBER.fullmatch, items))
    ):
        return list(map(float, items))
    return text


def _as_json(token: re.Match[str]) -> str:
    if token[1] is None:
        return _IN_JSON.get(token[0], token[0])
    return '"' + re.sub(r'\\.|"', lambda mark: _ESCAPES.get(mark[0], mark[0]), token[1]) + '"'
