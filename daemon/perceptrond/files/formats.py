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
HEAD_LINES = 1000
_HEAD_BYTES, _ENOUGH_LINES = 1 << 18, 20
_AN_OBJECT = re.compile(rb"\s*\{.*\}\r?\n")


def read_head(chunks: Iterator[bytes], name: str) -> bytes:
    """Enough to tell the encoding and the format. A slow pipe of JSON Lines flows from its first line."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD_BYTES or head.count(b"\n") >= HEAD_LINES or _AN_OBJECT.match(head):
            break
    for signature, what in _OTHER_FILES.items():
        if re.match(signature, head):
            raise UsageError(f"{name} is {what}.")
    return head


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}")


def format_of(head: str, name: str) -> str:
    """Names are often wrong, so they only break ties."""
    every = map(bytes.strip, head.encode(errors="replace").splitlines())
    lines = [line for line in every if line and not line.startswith(_REMARKS)][:_ENOUGH_LINES]
    named = _SUFFIXES.get(Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name.lower())).suffix)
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
