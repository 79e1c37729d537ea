import gzip
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest

from mistakebound.settings import Settings
from perceptrond.errors import UsageError
from perceptrond.files import parquet
from tests.support.cli import invoke, json_of
from tests.support.tables import as_lines, as_parquet, people, read, write

ROWS = people()
NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)
TYPES = [
    (pa.int64(), 2**60 + 1, 2**60 + 1),
    (pa.uint8(), 7, 7),
    (pa.float16(), 0.5, 0.5),
    (pa.bool_(), True, True),
    (pa.large_string(), "Köln", "Köln"),
    (pa.string_view(), "Köln", "Köln"),
    (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
    (pa.decimal128(9, 2), Decimal("12.50"), 12.5),
    (pa.decimal128(30, 0), Decimal(10**25 + 1), 10**25 + 1),
    (pa.timestamp("ns", "Europe/Paris"), NOON, "2024-01-31T13:00:00+01:00"),
    (pa.timestamp("ms"), NOON, "2024-01-31T12:00:00Z"),
    (pa.date32(), date(2024, 1, 31), "2024-01-31"),
    (pa.date64(), date(2024, 1, 31), "2024-01-31"),
    (pa.time64("us"), time(0, 1, 30), "00:01:30"),
    (pa.duration("s"), timedelta(minutes=2), 120),
    (pa.binary(), b"\xff\x00", "/wA="),
    (pa.uuid(), UUID(int=1).bytes, str(UUID(int=1))),
    (pa.list_(pa.string()), ["a", None], ["a", None]),
    (pa.list_(pa.float32(), 2), [1, 2], [1, 2]),
    (pa.map_(pa.int8(), pa.date32()), [(1, date(2024, 1, 31))], {"1": "2024-01-31"}),
    (pa.struct({"a": pa.list_(pa.decimal128(3, 1))}), {"a": [Decimal("1.5")]}, {"a": [1.5]}),
]


@pytest.mark.parametrize(("kind", "value", "plain"), TYPES, ids=[str(each[0]) for each in TYPES])
def test_each_type_reads_as_its_json(kind, value, plain, tmp_path):
    gap = not pa.types.is_fixed_size_list(kind)  # Parquet cannot store that one's nulls.
    path = write(
        tmp_path,
        as_parquet({"x": pa.array([None if gap else value, *[value] * 19], kind), "label": [1] * 20}),
    )
    rows = [{"x": None if gap else plain, "label": 1}] + [{"x": plain, "label": 1}] * 19
    assert read(path) == list(enumerate(rows, 1))
    assert json_of("replay", path) == json_of("replay", "-", input=as_lines(rows))


@pytest.mark.parametrize(
    "roles", [[], ["--categorical", "age"], ["--text", "city"], ["--ignore", "age"]], ids=str
)
def test_roles_mean_what_they_do_in_json(roles, tmp_path):
    pd.DataFrame(ROWS, index=range(5, 5 + 3 * len(ROWS), 3)).astype({"city": "category"}).to_parquet(
        path := tmp_path / "people", index=True
    )
    assert json_of("replay", path, *roles) == json_of("replay", "-", *roles, input=as_lines(ROWS))


def test_a_long_id_and_a_nested_label_are_kept(tmp_path):
    rows = [{"id": 2**62 + n, "x": n, "y": {"label": n % 2}} for n in range(40)]
    result = invoke(
        "replay", write(tmp_path, as_parquet(rows)), "--id", "id", "--label", "y.label", "--predictions", "-"
    )
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [row["id"] for row in rows]
    assert "40 examples" in result.stderr


def test_a_folder_is_read_in_counting_order_with_its_partitions(tmp_path):
    for name, x in [
        ("day=b%2F1/part-0.parquet", 3),
        ("day=a/part-10.parquet", 2),
        ("day=a/part-2.parquet", 1),
    ]:
        write(tmp_path, as_parquet([{"x": x, "label": 1}]), name)
    for name in ("_SUCCESS", "day=a/.part-2.parquet.crc", "_temporary/part-1.parquet", "README.md"):
        write(tmp_path, "not Parquet", name)
    assert read(tmp_path) == [
        (x, {"day": day, "x": x, "label": 1}) for x, day in enumerate(["a", "a", "b/1"], 1)
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "x,label\n"}, "no Parquet file in it"),
        ({"_delta_log/0.json": "{}", "a.parquet": as_parquet(ROWS)}, "Delta table"),
        ({"a.parquet": as_parquet(ROWS), "b.parquet": as_parquet(ROWS)[:-9]}, "b.parquet cannot be read as"),
    ],
)
def test_a_wrong_folder_is_refused_before_anything_is_learned(files, message, tmp_path):
    for name, content in files.items():
        write(tmp_path, content, name)
    result = invoke("replay", tmp_path, "--predictions", "-")
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_what_cannot_be_read_says_what_to_do(tmp_path, monkeypatch):
    data = as_parquet(ROWS)
    assert "unpacked and not piped" in invoke("replay", write(tmp_path, gzip.compress(data))).stderr
    assert "as Parquet" in invoke("replay", write(tmp_path, "x,label\n1,1\n"), "--format", "parquet").stderr
    monkeypatch.setattr("perceptrond.files.source.find_spec", lambda _: None)
    assert "pip install 'perceptrond[parquet]'" in invoke("replay", write(tmp_path, data)).stderr


def test_a_column_too_large_to_unpack_is_named_and_can_be_ignored(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_PAGES_BYTES", 10_000)
    path = write(tmp_path, as_parquet([{"image": bytes([n]) * 1000, "label": 1} for n in range(20)]))
    with pytest.raises(UsageError, match="--ignore the column of 'image'"):
        read(path)
    assert len(read(path, Settings(ignore=("image",)))) == 20


@pytest.mark.parametrize(
    ("value", "few"),
    [(1.5, False), ("DE", False), ("x" * 1_000_000, True), (["DE", "FR"], True)],
    ids=["number", "category", "long text", "list"],
)
def test_many_rows_are_unpacked_at_once_only_if_each_must_be_small(value, few, tmp_path, monkeypatch):
    unpacked, real = [], parquet._without_dictionaries
    monkeypatch.setattr(
        parquet, "_without_dictionaries", lambda rows: unpacked.append(len(rows)) or real(rows)
    )
    assert len(read(write(tmp_path, as_parquet([{"field": value, "label": 1}] * 100)))) == 100
    assert (max(unpacked) < 100) == few
