"""What the reader of every format must do."""

import json
import tracemalloc
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.rejection import MAX_RECORD_BYTES, Reason
from mistakebound.settings import Settings
from perceptrond.errors import UsageError
from perceptrond.files import open_records, source
from tests.support.cli import invoke, json_of
from tests.support.tables import as_lines, as_parquet, as_table, people, read, write

# LIBSVM has only numbers, under names that are numbers.
ROWS = [{"1": row["age"], "2": row["income"], "label": row["label"]} for row in people()]


def as_arff(rows, line="{1},{2},{label}\n"):
    header = "@relation r\n@attribute 1 integer\n@attribute 2 real\n@attribute label {0,1}\n@data\n"
    return header + as_text(rows, line)


def as_text(rows, line):
    return "".join(line.format(None, row["1"], row["2"], label=row["label"]) for row in rows)


# How each is written, and the position of its first row.
FORMATS = {
    "csv": (as_table, 2),
    "tsv": (lambda rows: as_table(rows, delimiter="\t"), 2),
    "jsonl": (as_lines, 1),
    "json": (lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "]", 2),
    "libsvm": (lambda rows: as_text(rows, "{label} 1:{1} 2:{2}\n"), 1),
    "arff": (as_arff, 6),
    "sparse arff": (lambda rows: as_arff(rows, "{{0 {1}, 1 {2}, 2 {label}}}\n"), 6),
    "parquet": (lambda rows: as_parquet(rows, row_group_size=max(70, len(rows) // 8)), 1),
}
every_format = pytest.mark.parametrize("format", FORMATS)


def saved(folder, format, rows=ROWS):
    return write(folder, FORMATS[format][0](rows))


@every_format
def test_the_same_rows_give_the_same_model(format, tmp_path):
    path, models = saved(tmp_path, format), [tmp_path / name for name in "abc"]
    expected = json_of("replay", "-", "--save", models[0], input=as_lines(ROWS))
    assert json_of("replay", path, "--save", models[1]) == expected and expected["examples"] == len(ROWS)
    json_of("replay", path, "--format", format.split()[-1], "--save", models[2])
    assert len({model.read_bytes() for model in models}) == 1


@every_format
def test_fit_reads_it_too(format, tmp_path):
    path, lines = saved(tmp_path, format, ROWS[:40]), write(tmp_path, as_lines(ROWS[:40]), "lines")
    ours, expected = (
        json_of("fit", each, "--gamma", 0.2, "--alpha", 5, "--test", each) for each in (path, lines)
    )
    assert (ours["test_examples"], ours["test_error"]) == (40, expected["test_error"])


@every_format
def test_a_bad_row_costs_only_itself_and_shifts_no_line(format, tmp_path):
    rows, first = [dict(row) for row in ROWS], FORMATS[format][1]
    rows[100]["label"] = 7
    result = invoke("replay", saved(tmp_path, format, rows), "--predictions", "-")
    lines = [json.loads(line)["line"] for line in result.stdout.splitlines()]
    assert lines == [first + n for n in range(len(rows)) if n != 100]
    assert f"rejected {'row' if format == 'parquet' else 'line'} {first + 100}:" in result.stderr


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"parquet"}))
def test_where_a_chunk_ends_does_not_matter(format, tmp_path, monkeypatch):
    whole = read(path := saved(tmp_path, format))
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    monkeypatch.setattr("perceptrond.files.formats._HEAD_BYTES", 100)
    assert read(path) == whole


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"libsvm"}))
def test_a_wrong_label_lists_the_names_found(format, tmp_path):
    result = invoke("replay", saved(tmp_path, format), "--label", "lable")
    assert result.exit_code == 2 and "'1', '2', 'label'" in result.stderr


@every_format
def test_an_oversized_row_is_rejected_alone(format, tmp_path):
    rows = [{**row, "2": str(row["2"])} for row in ROWS[:30]]
    rows[25]["2"] = "7" * (MAX_RECORD_BYTES + 1)
    records = [record for _, record in read(saved(tmp_path, format, rows))]
    assert len(records) == 30
    assert [(n, each) for n, each in enumerate(records) if isinstance(each, Reason)] == [
        (25, Reason.TOO_LARGE)
    ]


@every_format
def test_memory_does_not_grow_with_the_file(format, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 1 << 12)
    monkeypatch.setattr("perceptrond.files.parquet._BLOCK_ROWS", 256)

    def peak(rows):
        path, arrows = saved(tmp_path, format, rows), []
        tracemalloc.start()
        try:
            with open_records(path, None, Settings()) as opened:
                arrows += (pa.total_allocated_bytes() for _ in opened.batches())
            return tracemalloc.get_traced_memory()[1] + max(arrows)
        finally:
            tracemalloc.stop()

    assert peak(ROWS * 60) < 1.5 * peak(ROWS * 10)


@every_format
@settings(max_examples=40)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4)), max_size=4))
def test_a_damaged_file_is_read_in_order_or_refused_by_name(format, edits, tmp_path):
    data = bytearray(saved(tmp_path, format, ROWS[:20]).read_bytes())
    for where, length, new in edits:
        start = int(where * len(data))
        data[start : start + length] = new
    with suppress(UsageError):
        lines = [line for line, _ in read(write(tmp_path, bytes(data)))]
        assert lines == sorted(lines)
