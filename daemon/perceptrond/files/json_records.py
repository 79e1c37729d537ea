"""JSON Lines and JSON arrays. A record stays bytes, so that it meets the decoder that Kafka's messages do."""

from collections.abc import Iterable, Iterator

import numpy as np

from mistakebound.rejection import MAX_DEPTH, MAX_RECORD_BYTES, Rejection
from perceptrond.errors import UsageError
from perceptrond.files.lines import Unfinished, line_blocks, too_large
from perceptrond.messages.batch import Batch, Payload

_DEPTH_STEP = np.zeros(256, np.int8)
_DEPTH_STEP[list(b"[{")] = 1
_DEPTH_STEP[list(b"]}")] = -1


def json_lines(chunks: Iterable[bytes], name: str) -> Iterator[Batch]:
    for first, lines in line_blocks(chunks, name):
        kept = [index for index, line in enumerate(lines) if isinstance(line, Rejection) or line.strip()]
        yield Batch([lines[index] for index in kept], [first + index for index in kept])


class _Boundaries:
    """Finds where records end by counting brackets outside strings.

    A streaming parser would hold an oversized value whole, and stop for good at one bare NaN.
    """

    def __init__(self) -> None:
        self.depth = 0
        self.in_string = False
        self._escaped = False
        self._in_array = False

    def cuts(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        """For each boundary in the next chunk, where the text before it stops and the text after starts."""
        plain = (b"_" + chunk[1:] if self._escaped else chunk).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._escaped = plain.endswith(b"\\")
        if b'"' not in plain and self._stays_inside(plain):
            return
        codes = np.frombuffer(plain, np.uint8)
        in_string = np.logical_xor.accumulate(codes == ord('"')) ^ self.in_string
        self.in_string = bool(in_string[-1])
        places = np.flatnonzero(((_DEPTH_STEP[codes] != 0) | (codes == ord(","))) & ~in_string)
        steps = _DEPTH_STEP[codes[places]]
        depths = self.depth + np.cumsum(steps, dtype=np.int64)
        self.depth = int(depths[-1]) if len(depths) else self.depth
        outermost = (depths == 0) | ((depths == 1) & (steps >= 0))
        for place, depth in zip(places[outermost].tolist(), depths[outermost].tolist(), strict=True):
            mark = plain[place : place + 1]
            if mark in b"[{":
                self._in_array = mark == b"["
            if mark == b"{":
                yield place, place
            elif mark == b"}":
                yield place + 1, place + 1
            elif self._in_array or depth == 0:
                yield place, place + 1

    def _stays_inside(self, unquoted: bytes) -> bool:
        """Passes quickly over the middle of a huge value."""
        if self.in_string:
            return True
        closed = unquoted.count(b"]") + unquoted.count(b"}")
        if self.depth - closed < 2:
            return False
        self.depth += unquoted.count(b"[") + unquoted.count(b"{") - closed
        return True


def json_values(chunks: Iterable[bytes], name: str) -> Iterator[Batch]:
    """The items of an array, or objects that follow one another on any number of lines, as jq prints them."""
    boundaries = _Boundaries()
    unfinished = Unfinished(name)
    line = first_line = 1

    def add(text: bytes) -> None:
        nonlocal line, first_line
        kept = text if unfinished.size else text.lstrip()
        if not unfinished.size:
            first_line = line + text.count(b"\n", 0, len(text) - len(kept))
        line += text.count(b"\n")
        unfinished.add(kept, first_line)

    def finish() -> Payload:
        record = unfinished.finish(b"")
        return record.rstrip() if isinstance(record, bytes) else record

    for chunk in chunks:
        records: list[Payload] = []
        lines = []
        start = 0
        for stop, next_start in boundaries.cuts(chunk):
            add(chunk[start:stop])
            start = next_start
            if unfinished.size:
                records.append(finish())
                lines.append(first_line)
        add(chunk[start:])
        yield Batch(records, lines)
    if boundaries.depth or boundaries.in_string:
        raise UsageError(
            f"{name}, line {first_line}: {_unclosed(boundaries.depth, unfinished.size)}. "
            "The file is cut short, or its JSON is broken there."
        )
    if unfinished.size:
        yield Batch([finish()], [first_line])


def _unclosed(depth: int, size: int) -> str:
    if depth > MAX_DEPTH + 1:
        return f"the record is nested over the limit of {MAX_DEPTH} levels, and never ends"
    if size > MAX_RECORD_BYTES:
        return f"{too_large()}, and never ends"
    return "the brackets or the quotes do not pair up"
