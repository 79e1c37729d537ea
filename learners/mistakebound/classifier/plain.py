"""Python's and pandas' own kinds of value, as a message would carry them."""

from collections.abc import Mapping, Set
from datetime import timedelta
from enum import Enum
from typing import Any
from uuid import UUID

import numpy as np

from mistakebound.encoding.rows import PLAIN
from mistakebound.encoding.values import category
from mistakebound.rejection import MAX_DEPTH

TEXT = "text"  # The field of a record that is a bare string.


def record(x: Any) -> dict[str, Any]:
    if isinstance(x, str):
        return {TEXT: x}
    items = x.items() if hasattr(x, "items") else enumerate(x)
    return {str(name): value if type(value) in PLAIN else plain(value) for name, value in items}


def cells(column: list[Any], depth: int = 0) -> list[Any]:
    return column if PLAIN.issuperset(map(type, column)) else [plain(cell, depth) for cell in column]


def plain(value: Any, depth: int = 0) -> Any:
    """What it does not know, or what is too deep, is left for the encoder to read or to refuse."""
    if isinstance(value, str | float | int) or depth > MAX_DEPTH:
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):
        return float(value.astype("m8[us]") / np.timedelta64(1, "s"))
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, UUID) or type(value).__name__ in ("Interval", "Period"):
        return str(value)
    if isinstance(value, Set):  # Sorted, since a set's order changes from run to run.
        return sorted(filter(None, (category("a set", plain(item, depth + 1)) for item in value)))
    if isinstance(value, Mapping):
        return {name: plain(item, depth + 1) for name, item in value.items()}
    return cells(list(value), depth + 1) if isinstance(value, list | tuple) else value
