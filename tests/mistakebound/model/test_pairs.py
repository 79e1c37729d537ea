"""Every pair of features works together, across a save and a load, or is refused at the start by name."""

import json
from itertools import combinations

import pytest

from tests.support.cli import invoke
from tests.support.streams import messages, mixed_records

FEATURES = [
    ["--multiclass"],
    ["--weight", "w"],
    ["--explain", "2"],
    ["--promise", "error=0.2"],
    ["--promise", "recall=0.8"],
    ["--label-wait", "20"],
    ["--unlabelled-is", "negative", "--label-wait", "20"],
    ["--threshold", "0.3"],
    ["--positive", "true"],
    ["--budget", "none"],
    ["--budget", "4"],
    ["--no-readout"],
    ["--no-trees"],
    ["--kernel", "rbf"],
    ["--time", "at"],
    ["--text", "plan"],
]
NOT_WITH_CLASSES = ["--promise recall=0.8", "--unlabelled-is", "--threshold", "--positive", "--budget none"]
RECORDS = [record | {"w": 1 + i % 3, "at": 1.8e9 + 4000 * i} for i, record in enumerate(mixed_records(120))]
LABELS = [{"id": record["id"], "label": record["label"]} for record in RECORDS]
WAITING = [record | {"label": None} for record in RECORDS]
LATE = WAITING[:5] + [half for pair in zip(WAITING[5:], LABELS, strict=False) for half in pair]


@pytest.mark.parametrize(("one", "other"), list(combinations(FEATURES, 2)), ids=" ".join)
def test_a_pair(one, other, tmp_path):
    flags, model, out = ["--id", "id", *one, *other], tmp_path / "model", tmp_path / "out"
    stream = messages(LATE if "--label-wait" in flags else RECORDS)

    def replay(part, *more):
        result = invoke("replay", "-", *flags, "--predictions", out, "--json", *more, input=b"\n".join(part))
        return result, out.read_text().splitlines() if result.exit_code == 0 else None

    whole, expected = replay(stream)
    if one == ["--multiclass"] and " ".join(other).startswith(tuple(NOT_WITH_CLASSES)):
        assert whole.exit_code == 2 and one[0] in whole.stderr and other[0] in whole.stderr
        return
    _, first = replay(stream[:70], "--save", model)
    resumed, second = replay(stream[70:], "--warm-start", model)
    assert first + second == expected and len(expected) == len(RECORDS)
    reports = [json.loads(result.stdout) | {"warnings": None, "scored": None} for result in (whole, resumed)]
    assert reports[0] == reports[1] and reports[0]["mistake_ratio"] <= reports[0]["sharp"]["ratio"]
    keys = {"--explain": "reasons", "--promise": "decision", "--multiclass": "probabilities"}
    assert all((key in json.loads(expected[-1])) == (flag in flags) for flag, key in keys.items())
