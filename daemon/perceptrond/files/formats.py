"""Tells a file's format from its first lines. Its name only breaks a tie, since names are often wrong."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from perceptrond.files.chunks import CHUNK_BYTES

_REMARKS = (b"#", b"//", b"```")
_LIBSVM_LINE = re.compile(rb"[-+.\w]+(\s+(\d+|qid):\S+)*\s*(#.*)?")
_LIBSVM_PAIR = re.compile(rb"\s\d+:\S")
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_ENOUGH_LINES = 20


def detect_format(chunks: Iterator[bytes], name: str) -> tuple[str, list[bytes]]:
    """The format, and the chunks that were read to tell. TSV counts as CSV, whose reader finds the tabs."""
    head: list[bytes] = []
    lines: list[bytes] = []
    for chunk in chunks:
        head.append(chunk)
        text = b"".join(head)
        lines = [
            line for line in map(bytes.strip, text.splitlines()) if line and not line.startswith(_REMARKS)
        ]
        # One whole object is enough, so that a slow pipe of JSON Lines flows from its first line.
        if len(lines) > _ENOUGH_LINES or len(text) >= CHUNK_BYTES or (lines and _is_object(lines[0])):
            break
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    return _format_of(lines[:_ENOUGH_LINES], _SUFFIXES.get(suffix)), head


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}")


def _format_of(lines: list[bytes], named: str | None) -> str:
    first, second = [*lines, b"", b""][:2]
    if _is_object(first):
        return "jsonl"
    if re.match(rb"\[\s*[\[{\]]", first + second) and not (first.endswith(b"]") and _is_object(second)):
        return "json"
    if re.match(rb'\{\s*"', first + second):
        return "jsonl" if _is_object(second) or not second else "json"
    if 2 * sum(map(_is_object, lines)) >= len(lines) > 0:
        return "jsonl"
    if named is None and _LIBSVM_LINE.fullmatch(first):
        paired = any(_LIBSVM_LINE.fullmatch(line) and _LIBSVM_PAIR.search(line) for line in lines)
        return "libsvm" if paired else "csv"
    return named or "csv"
