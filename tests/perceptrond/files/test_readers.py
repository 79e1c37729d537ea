"""What the readers do with files that are ambiguous, damaged or arbitrary."""

import bz2
import gzip
import io
import json
import math
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.rejection import Reason, Rejection
from mistakebound.settings import Settings
from perceptrond.cli import replay
from perceptrond.cli.reading import payloads_of
from perceptrond.cli.types import FIELD
from perceptrond.errors import UsageError
from perceptrond.files import Source, source
from perceptrond.pipeline import Pipeline
from perceptrond.settings import FileFormat
from tests.support.cli import json_of
from tests.support.tables import as_lines, as_table, read, write


def column(path, name="x", **options):
    return [record[name] for _, record in read(path, **options)]


def records_of(data, format=None):
    opened = Source(io.BytesIO(data), "data", FileFormat(format), Settings())
    return [record for batch in opened.batches() for record in payloads_of(batch)]


def test_a_row_keeps_the_line_on_which_it_begins(tmp_path):
    path = write(tmp_path, 'Title\nx,label\n"a\nb",1\n\n1,2,3\nc,0\nshort\n')
    assert read(path) == [
        (3, {"x": "a\nb", "label": "1"}),
        (6, Reason.BAD_ROW),
        (7, {"x": "c", "label": "0"}),
        (8, Reason.BAD_ROW),
    ]
    assert read(write(tmp_path, '[\n{"a":\n"],{"},\n\n 7]')) == [(2, b'{"a":\n"],{"}'), (5, b"7")]


def test_a_stray_quote_costs_one_row(tmp_path):
    path = write(tmp_path, 'x,label\n"open,1\nb,0\n"c",1\n"open again,0\nd,1\n')
    found = [record if record is Reason.BAD_ROW else record["x"] for _, record in read(path)]
    assert found == [Reason.BAD_ROW, "b", "c", Reason.BAD_ROW, "d"]


def test_unquoted_tsv_may_begin_a_text_with_a_quote(tmp_path):
    assert column(write(tmp_path, 'label\tx\n1\t"Hi" she said\n0\t"unclosed\n1\tz\n')) == [
        '"Hi" she said',
        '"unclosed',
        "z",
    ]


def test_a_comma_that_could_be_either_mark_needs_the_flag(tmp_path):
    path = write(tmp_path, "x;label\n7;0\n1,234;1\n")
    with pytest.raises(UsageError, match=r"line 3.*'1,234'.*--decimal"):
        read(path)
    assert column(path, decimal=",") == ["7", "1.234"]
    assert column(path, decimal=".") == ["7", "1234"]


@pytest.mark.parametrize("cell", ["2,5", "1,234"])
def test_a_comma_that_first_appears_after_the_head_needs_the_flag(cell, tmp_path):
    path = write(tmp_path, "x;label\n" + "123456;1\n" * 40_000 + f"{cell};0\n")
    with pytest.raises(UsageError, match=rf"line 40002.*'{cell}'.*--decimal"):
        read(path)
    assert column(path, decimal=",")[-1] == cell.replace(",", ".")


@pytest.mark.parametrize("size", [5, 40, 1 << 18])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1 234", *["7"] * 200, "2,5"], ["1234", *["7"] * 200, "2.5"]),
        (["1 234", *["7"] * 200], ["1234", *["7"] * 200]),
        (["1,234", *["7"] * 200, "2.5"], ["1234", *["7"] * 200, "2.5"]),
        ([*["7"] * 200, "1,2", "0.5", "2.5"], [*["7"] * 200, "1,2", "0.5", "2.5"]),
    ],
    ids=["a late comma", "no mark", "a late point", "outvoted"],
)
def test_numbers_get_one_reading_wherever_chunks_end(cells, expected, size):
    with mock.patch.object(source, "CHUNK_BYTES", size):
        found = records_of(("x;label\n" + "".join(f"{cell};1\n" for cell in cells)).encode())
    assert [record["x"] for record in found] == expected


def test_a_row_that_holds_the_labels_name_does_not_beat_the_header(tmp_path):
    path = write(tmp_path, "2019,2020,region,y\n1,2,north,N\nhigh,mid,south,Y\n")
    assert column(path, "region", settings=Settings(label="y")) == ["north", "south"]


def test_what_only_looks_like_a_number_is_left_as_written(tmp_path, caplog):
    path = write(tmp_path, "n;x;ip;label\n0,5;1,2;192.168.100.200;1\n")
    assert read(path, Settings(categorical=("x",))) == [
        (2, {"n": "0.5", "x": "1,2", "ip": "192.168.100.200", "label": "1"})
    ]
    assert column(write(tmp_path, 'n,x,label\n0.5,"1,2",1\n0.25,a,0\n')) == ["1,2", "a"]
    assert "'1,2' is read as a category" in caplog.text


def test_windows_1252_is_announced_and_after_the_head_needs_the_flag(tmp_path, caplog):
    assert column(write(tmp_path, "x,label\n5 €,0\n".encode("cp1252"))) == ["5 €"]
    assert "read as cp1252" in caplog.text and "--encoding" in caplog.text
    path = write(tmp_path, ("x,label\n" + "plain,1\n" * 40_000 + "5 €,0\n").encode("cp1252"))
    rejection = records_of(path.read_bytes())[-1]
    assert rejection.reason is Reason.NOT_UTF8 and "encoding" in str(rejection)
    assert column(path, encoding="cp1252")[-1] == "5 €"


@pytest.mark.parametrize("accents", [1, 200])
def test_utf_8_with_a_stray_byte_is_not_read_as_a_code_page(tmp_path, accents):
    path = write(tmp_path, b"x,label\ncaf\xe9,0\n" + "Zürich,1\n".encode() * accents)
    with pytest.raises(UsageError, match=r"two encodings.* line 2 is not.* --encoding utf-8"):
        column(path)
    (_, rejection), *rest = read(path, encoding="utf-8")
    assert rejection is Reason.NOT_UTF8 and [row["x"] for _, row in rest] == ["Zürich"] * accents


@pytest.mark.parametrize("further", [0, 9], ids=["inside", "before"])
def test_a_head_that_ends_inside_or_before_the_first_accent_is_utf_8(further):
    start = "x,label\n" + "a,1\n" * ((source.CHUNK_BYTES - 12) // 4 + further)
    assert records_of(f"{start}caféx,1\n".encode())[-1]["x"] == "caféx"


def test_a_bad_byte_in_json_changes_no_other_line():
    lines = ['{"x": "Köln"}'.encode(), b'{"x": "K\xf6ln"}']
    assert records_of(b"\n".join(lines)) == lines


@pytest.mark.parametrize("flag", [each.opts[0] for each in replay.command.params if each.type is FIELD])
def test_every_flag_that_names_a_field_finds_its_column_in_any_case(flag):
    table = "Name,x,label\n" + "".join(f"{n % 2},{n % 7},{n % 3 % 2}\n" for n in range(50))
    exact = json_of("replay", "-", flag, "name", input=table.replace("Name", "name"))
    assert json_of("replay", "-", flag, "name", input=table) == exact != json_of("replay", "-", input=table)


def test_named_fields_match_in_any_case(tmp_path):
    chosen = Settings(label="Class", id="id")
    assert read(write(tmp_path, "ID,Name,CLASS\n1,a,0\n"), chosen) == [
        (2, {"id": "1", "Name": "a", "Class": "0"})
    ]


def test_a_bad_libsvm_line_is_rejected(tmp_path):
    path = write(tmp_path, "1 1:0.5\n1 2:x\n1 2:1 2:1\n-1\n")
    assert [record for _, record in read(path)] == [
        {"label": "1", "1": "0.5"},
        Reason.BAD_ROW,
        Reason.BAD_ROW,
        {"label": "-1"},
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"1.5,2,1\n3,4.5,0\n", "--no-header"),
        (b"a b label\n1 2 1\n", "--delimiter"),
        (b"Report\na;b;y\n1,5;2,5;1\n3,5;4,5;0\n", "columns found: 'a', 'b', 'y'"),
        (b'[{"label": 1}, {"lab', "cut short"),
        (gzip.compress(b"x,label\n1,1\n" * 999)[:-20], "damaged or cut short"),
        (bz2.compress(gzip.compress(b"x,label\n")), "compressed twice"),
        (b"PK\x03\x04 a workbook", "save the sheet as CSV"),
        ("x,label\n1,1\n".encode("utf-16")[:-1], "not valid utf-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(content, message):
    with pytest.raises(UsageError, match=message):
        records_of(content)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text('"\\[]{},'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.fixed_dictionaries({"x": JSON, "label": st.booleans() | JSON})
PIECES = [b"label", b"x", b"1", b"0.5", b"1,5", b"1e999", b"3:1", b'{"label":', b"\r\n", b"\xef\xbb\xbf"]
SCRAPS = st.sampled_from([*PIECES, *(bytes([code]) for code in b',;\t"\\ \n\n[]{}#\0\xe9')])
STARTS = st.sampled_from([b"", b"x,label\n", b"label;x\n", b"[", b"1 1:1\n", b"\xff\xfe", b"\x1f\x8b\x08"])


@given(st.lists(OBJECTS, min_size=1, max_size=4), st.sampled_from([None, 1]), st.integers(1, 9))
def test_an_array_gives_back_its_items_wherever_chunks_end(items, indent, size):
    with (
        mock.patch.object(source, "CHUNK_BYTES", size),
        mock.patch("perceptrond.files.formats._HEAD_BYTES", 1),
    ):
        found = records_of(json.dumps(items, indent=indent).encode(), "json")
    assert [json.dumps(json.loads(record)) for record in found] == list(map(json.dumps, items))


@given(st.lists(st.text('ab,"\n;é', max_size=6), min_size=1, max_size=6), st.integers(1, 9))
def test_a_table_gives_back_its_cells_wherever_chunks_end(cells, size):
    rows = [{"x": cell, "label": "1"} for cell in cells]
    with (
        mock.patch.object(source, "CHUNK_BYTES", size),
        mock.patch("perceptrond.files.table.HEAD_LINES", 1),
        mock.patch("perceptrond.files.formats._HEAD_BYTES", 1),
    ):
        assert records_of(as_table(rows).replace("\n", "\r\n").encode(), "csv") == rows


@settings(max_examples=600)
@given(
    st.tuples(STARTS, st.lists(SCRAPS | st.binary(max_size=3), max_size=40).map(b"".join)).map(b"".join)
    | st.lists(OBJECTS | JSON, max_size=4).map(lambda values: as_lines(values).encode())
    | JSON.map(lambda value: json.dumps(value).encode()),
    st.sampled_from([None, None, None, "csv", "tsv", "jsonl", "json", "libsvm"]),
)
def test_any_bytes_end_as_examples_or_named_refusals(data, format):
    try:
        records = records_of(data, format)
    except UsageError as error:
        assert str(error).startswith("data")
        return
    pipeline = Pipeline(Settings(budget=2))
    processed = pipeline.process(records)
    report = pipeline.report()
    assert all(isinstance(rejection, Rejection) and str(rejection) for _, rejection in processed.rejections)
    assert report["examples"] + len(processed.rejections) == len(records)
    assert not report["examples"] or math.isfinite(report["sharp"]["ratio"] + report["log_loss"])
