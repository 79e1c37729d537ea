"""The benchmark streams, as JSON Lines in memory: River's three, and any gzipped CSV files in a folder."""

import csv
import gzip
import json
from pathlib import Path
from typing import NamedTuple


class Stream(NamedTuple):
    name: str
    lines: list[bytes]
    categories: tuple[str, ...]
    text: tuple[str, ...]

    @property
    def numeric(self) -> bool:
        return not self.categories and not self.text


def load_streams(folder: Path | None = None) -> list[Stream]:
    from river import datasets

    bundled = (datasets.Phishing(), datasets.Bananas(), datasets.Shuttle())
    return (files_in(folder) if folder else []) + [
        Stream(type(data).__name__, _lines({**x, "label": int(y)} for x, y in data), (), ())
        for data in bundled
    ]


def files_in(folder: Path) -> list[Stream]:
    return list(map(_from_csv, sorted(folder.glob("*.csv.gz"))))


def _from_csv(file: Path) -> Stream:
    """A column named `text` is text, and any other that is not all numbers is a category."""
    with gzip.open(file, "rt", encoding="utf-8", newline="") as opened:
        rows = list(csv.DictReader(opened))
    strings = []
    for column in rows[0]:
        try:
            numbers = [(int if column == "label" else float)(row[column]) for row in rows]
        except ValueError:
            strings.append(column)
            continue
        for row, number in zip(rows, numbers, strict=True):
            row[column] = number
    categories = tuple(column for column in strings if column not in ("text", "label"))
    return Stream(
        file.name.removesuffix(".csv.gz"), _lines(rows), categories, ("text",) * ("text" in strings)
    )


def _lines(rows) -> list[bytes]:
    return [json.dumps(row).encode() for row in rows]
