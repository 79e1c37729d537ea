"""Named groups of arrays, to plain arrays by their written-out names and back.

Every array is stored without its trailing zeros, so spare room leaves no trace.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mistakebound.numerics.arrays import Arrays

# By a stored prefix, which is also the way from a root to the group, its fields by type.
Listing = dict[str, dict[str, str]]
# By the end of a stored name. Any other whole number counts something, and any other is far from overflowing.
Ranges = dict[str, tuple[float, float]]

_ZERO = np.zeros(0)  # From a migration: zeros, of whatever type and shape.


def require(holds: Any, name: str, otherwise: str) -> None:
    if not holds:
        raise ValueError(f"{name} {otherwise}")


def require_all(prefix: str, facts: dict[str, Any]) -> None:
    for name, holds in facts.items():
        require(holds, f"{prefix}.{name}", "disagrees with the rest of the model")


def listed(root: Any, *listings: Listing) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Each stored name and type, with a view of its numbers."""
    for prefix, kind, field in _entries(listings):
        group = attrgetter(prefix)(root)
        if isinstance(group, tuple):
            yield f"{prefix}.{field}", kind, getattr(group, field)
        else:
            yield (
                f"{prefix}.{field}",
                kind,
                (cast(Any, group.base) if isinstance(group, np.void) else group)[field],
            )


def all_zero(*listings: Listing) -> Arrays:
    return {f"{prefix}.{field}": _ZERO for prefix, _, field in _entries(listings)}


def _entries(listings: Sequence[Listing]) -> Iterator[tuple[str, str, str]]:
    for listing in listings:
        for prefix, kinds in listing.items():
            yield from ((prefix, kind, field) for kind, fields in kinds.items() for field in fields.split())


def save_listed(root: Any, *listings: Listing) -> Arrays:
    return {name: _trimmed(array) for name, _, array in listed(root, *listings)}


def load_listed(root: Any, saved: Arrays, ranges: Ranges, *listings: Listing) -> None:
    for name, kind, array in listed(root, *listings):
        array[...] = 0
        if saved.get(name) is not _ZERO:
            found = stored(saved, name, kind, array.ndim)
            require(all(map(int.__le__, found.shape, array.shape)), name, "is larger than the model")
            _check_range(name, found, ranges)
            array[tuple(map(slice, found.shape))] = found


def stored(saved: Mapping[str, NDArray[Any]], name: str, kind: str, dimensions: int = 1) -> NDArray[Any]:
    require(name in saved, name, "is missing")
    fits = (saved[name].dtype, saved[name].ndim) == (np.dtype(kind), dimensions)
    require(fits, name, "has the wrong type or shape")
    return np.array(saved[name], order="C")  # Compiled code refuses read-only arrays.


def _check_range(name: str, array: NDArray[Any], ranges: Ranges) -> None:
    usual = {"f": (-1e18, 1e18), "i": (0, 2 ** (8 * array.itemsize - 2)), "u": (0, np.inf)}[array.dtype.kind]
    least, most = next((limits for end, limits in ranges.items() if name.endswith(f".{end}")), usual)
    require(
        not array.size or least <= float(array.min()) <= float(array.max()) <= most, name, "is out of range"
    )


def _trimmed(array: NDArray[Any]) -> NDArray[Any]:
    used = array.view(f"u{array.itemsize}") != 0  # By its bits, to keep −0.0.
    ends = []
    for axis in range(array.ndim):
        along = used.any(axis=tuple(other for other in range(array.ndim) if other != axis))
        ends.append(len(along) - int(along[::-1].argmax()) if along.any() else 0)
    return array[tuple(map(slice, ends))].copy()


def save_texts(prefix: str, texts: Sequence[str]) -> Arrays:
    """Each has at most 255 characters."""
    return {
        f"{prefix}.text": np.frombuffer("".join(texts).encode("utf-8", "surrogatepass"), np.uint8),
        f"{prefix}.lengths": np.fromiter(map(len, texts), np.uint8, len(texts)),
    }


def load_texts(prefix: str, saved: Arrays) -> list[str]:
    try:
        text = stored(saved, f"{prefix}.text", "u1").tobytes().decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise ValueError(f"{prefix}.text is not UTF-8") from None
    ends = [0, *stored(saved, f"{prefix}.lengths", "u1").cumsum().tolist()]
    require(ends[-1] == len(text), f"{prefix}.lengths", f"does not add up to {prefix}.text")
    return [text[start:end] for start, end in pairwise(ends)]
