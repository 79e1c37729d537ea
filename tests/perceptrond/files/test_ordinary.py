"""Ordinary files are learned with no flags, or refused with the cause."""

import csv
import datetime as dt
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mistakebound.settings import Settings
from perceptrond.files import open_records
from tests.support.cli import invoke, json_of
from tests.support.runs import feed, pipeline_for, reopened

START = dt.datetime(2025, 2, 1)


def table(rows, header=("x", "label")):
    csv.writer(out := io.StringIO()).writerows([header, *rows])
    return out.getvalue()


def drawn(cell, count=1000):
    """The label is whether a share from 0 to 1 is over a half."""
    draw = random.Random(0)
    return table((cell(share := draw.random(), draw), share > 0.5) for _ in range(count))


def hour(share, draw):
    return START + dt.timedelta(days=draw.randrange(300), minutes=int(1440 * share))


def others(draw):
    return [f"w{n}" for n in draw.sample(range(40), 4)]


CELLS = {
    "prose": lambda share, draw: " ".join([*others(draw), "late" if share > 0.5 else "fine"]),
    "tags": lambda share, draw: str(others(draw) + ["rush"] * (share > 0.5)),
    "choices": lambda share, draw: ";".join(others(draw) + ["rush"] * (share > 0.5)),
    "case": lambda share, draw: (
        "".join(draw.choice([c, c.upper()]) for c in "hillsborough") + "ab"[share > 0.5]
    ),
    "json": lambda share, draw: json.dumps({"risk": share}),
    "objects": lambda share, draw: json.dumps([{"sku": s} for s in others(draw) + ["gun"] * (share > 0.5)]),
    "vector": lambda share, draw: f"[{draw.random()} {share}]",
    "unit": lambda share, draw: f"{60 * share:.2f} kg",
    "minus": lambda share, draw: f"{abs(400 * share - 200):.2f}" + "-" * (share < 0.5),
    "currency": lambda share, draw: "$¥"[share > 0.5] + str(draw.randrange(999)),
    "clock": lambda share, draw: f"{hour(share, draw):%H:%M}",
    "epoch": lambda share, draw: int(hour(share, draw).replace(tzinfo=dt.UTC).timestamp()),
    "birth": lambda share, draw: f"{START - dt.timedelta(int(20_000 * share)):%m/%d/%Y}",
}


@pytest.mark.parametrize("kind", CELLS)
def test_it_is_learned(kind):
    report = json_of("replay", "-", input=drawn(CELLS[kind]))
    assert report["examples"] == 1000 and report["served_mistake_ratio"] < 0.04
    assert [field["name"] for field in report["fields"] if "#" in field["name"]] == []


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_a_table_settles_the_order_of_day_and_month(spelling):
    spelled, iso = drawn(lambda *a: f"{hour(*a):{spelling}}", 300), drawn(hour, 300)
    assert json_of("replay", "-", input=spelled) == json_of("replay", "-", input=iso)


def test_labels():
    rows = [(n % 10, ["f", "t", "\\N", "#N/A", "None", "null"][n % 6]) for n in range(60)]
    for flags in ([], ["--positive", "t"]):
        assert json_of("replay", "-", *flags, input=table(rows))["examples"] == 20
    misspelt = invoke("replay", "-", "--positive", "ture", input=table(rows))
    assert misspelt.exit_code == 2 and "'f', 't'" in misspelt.stderr
    three = invoke("replay", "-", input=table((n, n % 3 - 1) for n in range(30)))
    assert three.exit_code == 2 and "--multiclass" in three.stderr
    cased = table(enumerate(["Low", "HIGH", "low", "High"] * 9))
    assert len(json_of("replay", "-", "--multiclass", input=cased)["classes"]) == 2


def test_a_third_label_is_rejected_after_a_restart_too():
    feed(pipeline := pipeline_for(), [{"x": 1, "label": -1}])
    feed(pipeline := reopened(pipeline), [{"x": 1, "label": y} for y in (0, 1, -1)])
    assert pipeline.report()["rejected_by_reason"] == {"bad_label": 1}


def test_unnamed_and_repeated_columns_and_the_commonest_kind():
    rows = [(n, "300" if n == 7 else "a", n % 3, n % 5, n % 2) for n in range(50)]
    report = json_of("replay", "-", input=table(rows, ["", "a", "", "a", "label"]))
    assert {each["name"]: each["kind"] for each in report["fields"]} == {
        "a": "category",
        "3": "number",
        "a_2": "number",
    }


def test_a_leak_in_a_short_file_or_by_a_time():
    for cell in (
        lambda s, draw: hour(s, draw) if s > 0.5 else "",
        lambda s, draw: draw.choice("ab") if s > 0.5 else "c",
    ):
        [warning] = json_of("replay", "-", input=drawn(cell, 300))["warnings"]
        assert "'x' gives the label away" in warning


@pytest.mark.parametrize(
    ("whole", "words"),
    [
        ({"results": [{"x": 1, "label": 1}]}, "jq -c"),
        ({"x": {"0": 1}, "label": {"0": 1}}, "column by column"),
    ],
)
def test_a_table_in_one_object(whole, words):
    result = invoke("replay", "-", input=json.dumps(whole, indent=1))
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize(("mark", "kind"), [(".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")])
def test_tables_with_superseded_rows(mark, kind, tmp_path):
    (tmp_path / mark).parent.mkdir()
    (tmp_path / mark).touch()
    assert kind in invoke("replay", tmp_path).stderr


@pytest.mark.parametrize(
    ("array", "int96", "cell"),
    [
        (pa.array([dt.datetime(9999, 12, 31)]), True, "9999-12-31T00:00:00Z"),
        (pa.array([12600], pa.timestamp("s", "America/New_York")), False, "1969-12-31T22:30:00-05:00"),
        (pa.array([dt.time(14, 30)]), False, "14:30:00"),
    ],
)
def test_parquets_times(array, int96, cell, tmp_path):
    pq.write_table(pa.table({"x": array}), tmp_path / "t", use_deprecated_int96_timestamps=int96)
    with open_records(tmp_path / "t", None, Settings(), labelled=False) as source:
        assert next(source.batches()).payloads.columns["x"] == [cell]


def test_arffs_weights():
    rows = [(n % 7, n % 2, 1 + n % 3) for n in range(60)]
    arff = "@relation r\n@attribute x real\n@attribute label real\n@data\n"
    arff += "".join(f"{x},{y},{{{w}}}\n" for x, y, w in rows)
    weighted = json_of("replay", "-", "--weight", "w", input=table(rows, ["x", "label", "w"]))
    assert json_of("replay", "-", input=arff) == weighted


def test_reasons_name_words():
    draw = random.Random(0)
    feed(pipeline := pipeline_for(), [{"x": CELLS["prose"](n % 2, draw), "label": n % 2} for n in range(400)])
    [answer] = pipeline.view().predict([{"x": "w1 w2 LATE w3 w4"}], explain=1)
    assert answer["reasons"][0]["words"][0] == "late"
