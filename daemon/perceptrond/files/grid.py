"""The fast path for a table: regular lines, split in compiled code as the csv module would split them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mistakebound.encoding.encoder import SHORTEST_RUN
from mistakebound.encoding.texts import Texts
from mistakebound.numerics.compiler import entry_point

_QUOTE, _SPACE, _NEWLINE, _DELETE = b'" \n\x7f'

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]


class Grid:
    def __init__(self, cells: Bytes, starts: Places, ends: Places) -> None:
        self._cells, self.columns = cells, [Texts(cells, *edges) for edges in zip(starts, ends, strict=True)]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[list[str]]:
        cells, width = self._cells.tobytes().decode().split("\n"), len(self.columns)
        return (cells[at : at + width] for at in range(0, len(self) * width, width))


def grid_of(lines: list[Any], delimiter: str, width: int, header: list[str] | None) -> Grid | None:
    """None unless each line is one row of that width, and none may be blank or the header again."""
    if len(lines) < SHORTEST_RUN or not delimiter.isascii() or delimiter in ' "':
        return None
    try:
        data = b"\n".join([*lines, b""])
        data.decode()
    except (TypeError, UnicodeDecodeError):  # A line has been refused, or will be.
        return None
    if len(data) < len(lines) * width:
        return None
    cells, (starts, ends) = np.empty(len(data), np.uint8), np.empty((2, width, len(lines)), np.int64)
    size = _split(data, ord(delimiter), cells, starts, ends)
    if not size or (header and _has_row(cells[:size], ends - starts, [cell.encode() for cell in header])):
        return None
    return Grid(cells[:size], starts, ends)


def _has_row(cells: Bytes, lengths: Places, row: list[bytes]) -> bool:
    alike = len(row) != len(lengths) or np.equal(lengths.T, list(map(len, row))).all(axis=1).any()
    return bool(alike) and b"\n".join([b"", *row, b""]) in b"\n" + cells.tobytes()


def load() -> None:
    """Load the compiled code, or compile it."""
    grid_of([b"1,2"] * SHORTEST_RUN, ",", 2, None)


@entry_point
def _split(data: bytes, delimiter: int, cells: Bytes, starts: Places, ends: Places) -> int:
    """Copy each cell without its quotes, and end it with a line break. Returns the bytes written, or 0."""
    at = size = 0
    for row in range(starts.shape[1]):
        filled = False
        for column in range(len(starts)):
            while data[at] == _SPACE:
                at += 1
            starts[column, row], quoted = size, data[at] == _QUOTE
            at += quoted
            while data[at] != _NEWLINE and (quoted or data[at] != delimiter):
                if quoted and data[at] == _QUOTE:
                    at += 1
                    if data[at] != _QUOTE:
                        quoted = False
                        break
                cells[size] = data[at]
                filled |= _SPACE < data[at] < _DELETE
                at, size = at + 1, size + 1
            if quoted or data[at] != (delimiter if column + 1 < len(starts) else _NEWLINE):
                return 0
            ends[column, row], cells[size] = size, _NEWLINE
            at, size = at + 1, size + 1
        if not filled:
            return 0
    return size
