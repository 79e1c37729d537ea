"""The same rows, however they are saved, give the same report."""

import bz2
import csv
import gzip
import json
import lzma
import random
import re

import pandas as pd
import pytest
import zstandard

from mistakebound.encoding.examples import keys_of
from tests.support.cli import json_of
from tests.support.tables import as_lines, as_table, people, write

ROWS = people()
CSV, TSV, LINES = as_table(ROWS), as_table(ROWS, delimiter="\t"), as_lines(ROWS)
SEMICOLONS = as_table(ROWS, delimiter=";")
HEADER, BODY = CSV.split("\n", 1)
FRAME = pd.DataFrame(ROWS)


def with_income(spell, **dialect):
    return as_table([{**row, "income": spell(f"{row['income']:,}")} for row in ROWS], **dialect)


def shuffled(row, draw=random.Random(0)):  # noqa: B008
    return dict(draw.sample(list(row.items()), len(row)))


SPELLINGS = {
    "csv": CSV,
    "tsv": TSV,
    "pipes": as_table(ROWS, delimiter="|"),
    "columns reversed": as_table([dict(reversed(row.items())) for row in ROWS]),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": TSV.encode("utf-16"),
    "utf-16 with no mark": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
    "windows-1252": CSV.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no final newline": CSV.rstrip(),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": as_table(ROWS, quoting=csv.QUOTE_ALL).replace(".", ","),
    "thousands commas": with_income(str),
    "thousands points": with_income(lambda text: text.translate({44: ".", 46: ","}), delimiter=";"),
    "thousands spaces": with_income(lambda text: text.translate({44: "\xa0", 46: ","}), delimiter=";"),
    "all quoted": as_table(ROWS, quoting=csv.QUOTE_ALL),
    "backslashed quotes": CSV.replace('""Loop""', r"\"Loop\""),
    "spaces after commas": re.sub(r",(?! )", ", ", CSV),
    "spaces around semicolons": SEMICOLONS.replace(";", " ; "),
    "blank lines": "\n" + CSV.replace("\n", "\n\n  \n") + ",,,\n",
    "a title": "Customers, by label\n\n" + CSV,
    "padded notes": "Export,,,\nLabel,churn,,\n,,,\n" + CSV,
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "upper-case header": HEADER.upper() + "\n" + BODY,
    "title-case header": HEADER.title() + "\n" + BODY,
    "numpy's header": "# " + CSV,
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "pandas' index": FRAME.to_csv(),
    "pandas' index, saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "two files joined": as_table(ROWS[:90]).encode("utf-8-sig") + as_table(ROWS[90:]).encode("utf-8-sig"),
    "gzipped csv": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": zstandard.compress(CSV.encode()),
    "gzipped utf-16": gzip.compress(CSV.encode("utf-16")),
    "gzipped lines, in two members": b"".join(
        gzip.compress(as_lines(p).encode()) for p in (ROWS[:9], ROWS[9:])
    ),
    "lines with fields in any order": as_lines(map(shuffled, ROWS)),
    "lines with a mark, crlf and blanks": LINES.replace("\n", "\r\n \r\n").encode("utf-8-sig"),
    "lines in utf-16": LINES.encode("utf-16"),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "array with an item a line": "[\n" + LINES.replace("\n", ",\n") + "]\n",
    "array with bare NaN": json.dumps(FRAME.to_dict("records")),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.fixture(scope="module")
def clean():
    report = json_of("replay", "-", input=LINES)
    assert (report["examples"], report["rejected"]) == (len(ROWS), 0)
    cities = {f"city=#{key:016x}" for key in keys_of(["city=köln", 'city=the "loop"']).tolist()}
    assert {"age", "income", *cities} <= set(report["theorem10"]["witness"])
    return report


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_gives_the_clean_report(spelling, clean, tmp_path):
    path = write(tmp_path, SPELLINGS[spelling])
    assert json_of("replay", path) == clean
    assert json_of("replay", "-", input=path.read_bytes()) == clean


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CSV.encode("mac_roman"), ["--encoding", "mac_roman"]),
        (LINES.encode("cp1252"), ["--encoding", "cp1252"]),
        (as_table(ROWS, delimiter="~"), ["--delimiter", "~"]),
        (TSV, ["--format", "tsv"]),
        ("a,b,c,d,label\n" + CSV, ["--header-line", 2]),
    ],
    ids=["encoding", "encoding of json", "delimiter", "format", "header line"],
)
def test_a_flag_settles_what_cannot_be_detected(content, flags, clean, tmp_path):
    assert json_of("replay", write(tmp_path, content), *flags) == clean


def test_content_counts_for_more_than_the_name(clean, tmp_path):
    assert json_of("replay", write(tmp_path, LINES, "data.csv")) == clean
    assert json_of("replay", write(tmp_path, json.dumps(ROWS), "data.jsonl")) == clean
    assert json_of("replay", write(tmp_path, CSV, "data.csv.gz")) == clean


def test_nested_json_equals_dotted_columns():
    nested = [
        {"x": {"at": [r["age"], r["income"]], "city": r["city"]}, "y": {"is": r["label"]}} for r in ROWS
    ]
    dotted = [dict(zip(("x.at.0", "x.at.1", "x.city", "y.is"), row.values(), strict=True)) for row in ROWS]
    report = json_of("replay", "-", "--label", "y.is", input=as_lines(nested))
    assert report["examples"] == len(ROWS)
    assert json_of("replay", "-", "--label", "y.is", input=as_table(dotted)) == report


def test_libsvm_equals_the_same_sparse_records():
    draw = random.Random(0)
    sparse = [{str(i): draw.randrange(99) / 8 for i in draw.sample(range(30), n % 5)} for n in range(200)]
    labels = [1 if "3" in row or "4" in row else -1 for row in sparse]
    libsvm = "# made by hand\n" + "".join(
        f"{label:+} qid:7 {' '.join(f'{i}:{value}' for i, value in row.items())} # note\n"
        for row, label in zip(sparse, labels, strict=True)
    )
    lines = as_lines({**row, "label": label} for row, label in zip(sparse, labels, strict=True))
    report = json_of("replay", "-", input=lines)
    assert report["examples"] == 200
    assert json_of("replay", "-", input=libsvm) == report
    assert json_of("replay", "-", input=gzip.compress(libsvm.encode())) == report
