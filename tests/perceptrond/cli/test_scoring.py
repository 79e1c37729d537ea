"""`replay` with a saved model and rows that have no label."""

import json

import pytest

from tests.support.cli import invoke, json_of
from tests.support.tables import as_table, people

TABLE = "age,income\n88,10\n40,5,extra\n18,8000\n20,8500\n"


@pytest.fixture
def score(tmp_path):
    json_of("replay", "-", "--save", tmp_path / "model", input=as_table(people()))
    flags = ("--warm-start", tmp_path / "model", "--predictions", tmp_path / "scores")
    return lambda table, *more: invoke("replay", "-", *flags, *more, input=table)


def test_the_report_is_of_the_predictions_written(score, tmp_path):
    scored = json.loads(score(TABLE, "--json").stdout)["scored"]
    written = list(map(json.loads, (tmp_path / "scores").read_text().splitlines()))
    assert [(each["line"], each["prediction"]) for each in written] == [(2, True), (4, False), (5, False)]
    chances = [each["probability"] for each in written]
    assert scored.pop("probability") == pytest.approx(
        {"mean": sum(chances) / 3, "min": min(chances), "max": max(chances)}
    )
    assert scored == {"rows": 3, "learned": 0, "rejected": 1, "predictions": {"false": 2, "true": 1}}


def test_the_summary_is_not_the_training_runs(score):
    text = score(TABLE).stdout
    assert "Scored 3 rows with a model that had learned from 200" in text and "Rejected 1" in text
    assert "false for 2 (66.7%)" in text and "Mistakes" not in text
    mixed = score("age,label\n80,1\n20,\n").stdout
    assert "learned from the 1 with a label" in mixed and "Mistakes" in mixed
    assert "Scored" not in score("age,label\n80,1\n").stdout


def test_one_constant_prediction_is_called_out(score):
    assert "check that the model knows these fields" in score("Years,Pay\n88,10\n18,8000\n").stdout
