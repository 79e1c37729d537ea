"""Tells a file's format from its first bytes and lines, and refuses by name those that cannot be read."""

import re
from collections.abc import Iterator
from pathlib import Path

from perceptrond.errors import UsageError

PARQUET_MARK = re.compile(rb"PAR[1E][^ -~]")

_OTHER_FILES = {
    rb"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    PARQUET_MARK.pattern: "Parquet, which is read from its end. Give the file itself, unpacked and not piped",
    rb"ARROW1\0\0": "an Arrow or Feather file. Export it as Parquet",
    rb"Obj\x01": "an Avro file. Export it as JSON Lines",
    rb"\x1f\x8b": "compressed twice. Unpack it once",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
}
_REMARKS = (b"#", b"//", b"```", b"%")
_LIBSVM_LINE = re.compile(rb"[-+.\w]+(\s+(\d+|qid):\S+)*\s*(#.*)?")
_LIBSVM_PAIR = re.compile(rb"\s\d+:\S")
# A label, perhaps a weight and a tag, a bar, and features. Not a table with spaces around its bars.
_VOWPAL_WABBIT_LINE = re.compile(rb"(?!(?>.*? \| ){2})[-+]?[\d.][^\s,;|]* [^\t,;|]*+\|[^\s|]*+ +[^\s|]")
_SUFFIXES = {
    ".arff": "arff",
    ".vw": "vw",
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_ENOUGH_LINES, _ENOUGH_BYTES = 20, 1 << 18


def refuse_other_files(head: bytes, name: str) -> None:
    for signature, what in _OTHER_FILES.items():
        if re.match(signature, head):
            raise UsageError(f"{name} is {what}.")


def detect_format(chunks: Iterator[bytes], name: str) -> tuple[str, list[bytes]]:
    """The format, and the chunks that were read to tell. Names are often wrong, so only break ties."""
    head: list[bytes] = []
    lines: list[bytes] = []
    for chunk in chunks:
        head.append(chunk)
        text = b"".join(head)
        lines = [
            line for line in map(bytes.strip, text.splitlines()) if line and not line.startswith(_REMARKS)
        ]
        # One whole object is enough, so that a slow pipe of JSON Lines flows from its first line.
        if len(lines) > _ENOUGH_LINES or len(text) >= _ENOUGH_BYTES or (lines and _is_object(lines[0])):
            break
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name.lower())).suffix
    return _format_of(lines[:_ENOUGH_LINES], _SUFFIXES.get(suffix)), head


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}")


def _format_of(lines: list[bytes], named: str | None) -> str:
    first, second = [*lines, b"", b""][:2]
    if _is_object(first):
        return "jsonl"
    if re.match(rb"(?i)@(relation|attribute)(\s|$)", first):
        return "arff"
    if re.match(rb"\[\s*[\[{\]]", first + second) and not (first.endswith(b"]") and _is_object(second)):
        return "json"
    if re.match(rb'\{\s*"', first + second):
        return "jsonl" if _is_object(second) or not second else "json"
    if 2 * sum(map(_is_object, lines)) >= len(lines) > 0:
        return "jsonl"
    if named != "csv" and 2 * sum(bool(_VOWPAL_WABBIT_LINE.match(line)) for line in lines) > len(lines):
        return "vw"
    if named is None and _LIBSVM_LINE.fullmatch(first):
        paired = any(_LIBSVM_LINE.fullmatch(line) and _LIBSVM_PAIR.search(line) for line in lines)
        return "libsvm" if paired else "csv"
    return named or "csv"
