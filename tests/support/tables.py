"""Rows for the tests of files, and ways to write them."""

import csv
import io
import json
import random

import pyarrow as pa
from pyarrow import parquet

from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from perceptrond.cli.reading import payloads_of
from perceptrond.files import open_records
from perceptrond.settings import FileFormat


def people(count=200):
    draw = random.Random(count)
    rows = []
    for _ in range(count):
        age, income = draw.randrange(18, 90), round(draw.uniform(0, 9000), 2)
        city = draw.choice(["Köln", "Paris, FR", "Besançon", 'The "Loop"', None])
        label = int(age * 90 + draw.gauss(0, 900) > income + 1500 * (city == "Köln"))
        rows.append({"age": age, "income": income, "city": city, "label": label})
    return rows


def as_table(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_parquet(table, **options):
    """From rows, or from columns by name."""
    data = io.BytesIO()
    parquet.write_table(
        pa.Table.from_pylist(table) if isinstance(table, list) else pa.table(table), data, **options
    )
    return data.getvalue()


def write(folder, content, name="data"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, settings=None, **format):
    """The records by line, with a rejection as its reason."""
    with open_records(path, FileFormat(**format), (settings or Settings())) as source:
        return [
            (line, record.reason if isinstance(record, Rejection) else record)
            for batch in source.batches()
            for record, line in zip(payloads_of(batch), batch.positions, strict=True)
        ]
