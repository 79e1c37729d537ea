"""`replay --labels` and `--label-delay`: labels come when they really would have."""

import csv
import datetime as dt
import json
import random

import numpy as np
import pandas as pd
import pytest

from tests.support.cli import invoke, json_of
from tests.support.payments import by_time, chargebacks, payments, time_of, unlabelled

PAYMENTS = payments(6000)
RECORDS, LABELS = list(map(unlabelled, PAYMENTS)), chargebacks(PAYMENTS)
TIMED = ["--label", "fraud", "--event-time", "ts", "--budget", 16]
FLAGS = [*TIMED, "--id", "txn_id", "--label-time", "cb_time", "--unlabelled-is", "negative"]


@pytest.fixture
def write(tmp_path):
    def written(name, rows):
        path = tmp_path / name
        if isinstance(rows, str):
            path.write_text(rows)
        elif path.suffix == ".csv":
            pd.DataFrame(rows).to_csv(path, index=False, quoting=csv.QUOTE_MINIMAL)
        elif path.suffix == ".parquet":
            pd.DataFrame(rows).assign(cb_time=list(map(time_of, rows))).to_parquet(path)
        else:
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return written


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", ["labels.jsonl", "labels.csv", "labels.parquet"])
def test_a_label_file_in_any_order_gives_the_report_of_the_merged_messages(write, name):
    flags, shuffled = [*FLAGS, "--label-timeout", "1d"], random.Random(0).sample(LABELS, len(LABELS))
    report = json_of("replay", write("records.jsonl", RECORDS), "--labels", write(name, shuffled), *flags)
    assert report == json_of("replay", write("merged.jsonl", by_time(PAYMENTS, LABELS)), *flags)
    assert all(report["late_labels"][result] for result in ("matched", "corrected", "expired", "unmatched"))
    assert report["wrong_clocks"] == report["rejected"] == 0 < report["waiting_records"]


def test_a_delay_is_a_label_file_of_the_rows_own_labels(write):
    rows, later = PAYMENTS[:2000], dt.timedelta(hours=2)
    labels = [
        {"txn_id": r["txn_id"], "fraud": r["fraud"], "ts": (time_of(r) + later).isoformat()} for r in rows
    ]
    joined, records = write("joined.jsonl", rows), write("records.jsonl", RECORDS[:2000])
    report = json_of("replay", records, "--labels", write("labels.csv", labels), *TIMED, "--id", "txn_id")
    assert report == json_of("replay", joined, "--label-delay", "2h", *TIMED, "--id", "txn_id")
    assert report == json_of("replay", joined, "--label-delay", "2h", *TIMED, "--ignore", "txn_id")
    assert report["late_labels"]["matched"] == report["examples"] == 2000


def test_a_back_test_from_a_joined_table_does_not_flatter(write):
    """A stolen card is used ten times within minutes. Only a label that comes at once could stop that."""
    rng, rows = np.random.default_rng(0), []
    for card in range(400):
        stolen = bool(rng.random() < 0.2)
        rows += [
            {"ts": 1_700_000_000 + 600 * card + 60 * k, "card": f"c{card}", "fraud": stolen}
            for k in range(10)
        ]
    path, flags = write("joined.csv", rows), [*TIMED, "--ignore", "ts"]
    assert json_of("replay", path, *flags)["average_precision"] > 0.5
    for delay in ("3h", 180):
        report = json_of("replay", path, *flags, "--label-delay", delay)
        assert report["examples"] == 4000 and report["average_precision"] < 0.3


def test_a_delay_with_no_id_gives_lines_and_a_model_that_needs_none(write, tmp_path):
    path = write("rows.csv", [{"x": n % 3, "label": "abc"[n % 3] if n % 10 else ""} for n in range(200)])
    flags, saved = ["--multiclass", "--label-delay", 20], tmp_path / "model"
    result = invoke("replay", path, *flags, "--predictions", "-", "--save", saved)
    answers = list(map(json.loads, result.stdout.splitlines()))
    assert [(each["id"], each["line"]) for each in answers] == [(None, n + 2) for n in range(200)]
    assert [each["prediction"] is None for each in answers[21:23]] == [True, False]
    assert json_of("replay", path, *flags, "--warm-start", saved)["late_labels"]["matched"] == 360
    assert json_of("replay", path, "--multiclass", "--warm-start", saved)["examples"] == 360


SMALL = "id,ts,x\n" + "".join(f"{n},2026-01-{n:02},{n}\n" for n in range(1, 21))
SMALL_FLAGS = ["--id", "id", "--event-time", "ts"]


def test_the_summary_counts_each_kind_of_label_and_names_the_unmatched(write):
    labels = "id,ts,label\n1,2026-01-01,1\n1,2026-01-02,0\n2,2026-01-03,\n"
    labels += "3,2026-01-19,1\n99,2026-01-20,1\n4,2026-01-05,7\n"
    path = write("labels.csv", labels)
    result = invoke(
        "replay", write("rows.csv", SMALL), "--labels", path, *SMALL_FLAGS, "--label-timeout", "12d"
    )
    summary = words(result.stdout)
    assert "Matched 1 Corrected 1 Still awaited" in summary and "Withdrawn 1 Matched no record 1" in summary
    assert "Usual delay 24 hours" in summary
    assert "no record has had their id: 1 label" in summary
    for said in (
        f"unmatched label on {path}, line 5",
        f"unmatched label on {path}, line 6",
        f"rejected {path}, line 7",
    ):
        assert said in result.stderr


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        ("id,ts,label\n1,2026-01-02,1\n2,Tuesday,1\n", "line 3: the time in field 'ts' is 'Tuesday'"),
        ("id,ts,label\n1,2026-01-02,1\n2,,1\n", "line 3: the label has no time"),
        ("id,ts,label\n1,2026-01-02,1\n2,1\n", "line 3: the row has 2 cells"),
        ("id,ts,label\n1,46024.5,1\n", "line 2: the latest label is from 1970-01-01"),
        ("id,when,label\n1,2026-01-02,1\n", "--label-time"),
        ("key,ts,label\n1,2026-01-02,1\n", "no field 'id'"),
        ("id,ts,fraud\n1,2026-01-02,1\n", "no column 'label'"),
    ],
)
def test_a_bad_label_file_is_refused(write, labels, said):
    result = invoke("replay", write("rows.csv", SMALL), "--labels", write("labels.csv", labels), *SMALL_FLAGS)
    assert result.exit_code == 2 and said in words(result.stderr)


def test_a_records_bad_time_is_named_and_so_is_a_field_that_is_not_there(write):
    path = write("rows.csv", SMALL.replace("2026-01-07", "7 Jan"))
    result = invoke("replay", path, *SMALL_FLAGS, "--label-timeout", "3d")
    assert result.exit_code == 0 and "rejected line 8: the time in field 'ts' is '7 Jan'" in result.stderr
    result = invoke("replay", path, "--id", "id", "--event-time", "tz", "--label-timeout", "3d")
    assert result.exit_code == 2 and "has no field 'tz'" in result.stderr


def test_records_far_out_of_order_are_told_of_and_a_wrong_clock_lets_no_label_out(write):
    def replayed(records):
        return json_of("replay", write("rows.jsonl", records), "--labels", labels, *FLAGS, "--ignore", "ts")

    labels, records = write("labels.csv", LABELS), RECORDS[:3000]
    assert "far out of order" in replayed(records[1500:] + records[:1500])["warnings"][0]
    right, wrong = (
        replayed(records),
        replayed([*records[:9], records[9] | {"ts": "2099-01-01"}, *records[10:]]),
    )
    assert not any("out of order" in warning for warning in right["warnings"] + wrong["warnings"])
    assert wrong["log_loss"] == right["log_loss"]
