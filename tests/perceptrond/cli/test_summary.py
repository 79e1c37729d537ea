"""What `replay` says of a model, in words."""

import json
from collections import Counter

import pytest

from mistakebound.settings import Settings
from perceptrond.cli.summary import print_summary
from perceptrond.pipeline import Pipeline
from perceptrond.wording import promise
from perceptrond.wording.spelling import percent
from tests.support.web import halfspace, own, steady_board


@pytest.fixture
def said(capsys):
    def said(report):
        print_summary(report)
        return " ".join(capsys.readouterr().out.split())

    return said


def report_of(records, **settings):
    return own(steady_board(), records, **settings).report()


@pytest.mark.parametrize("made", ["error=0.05", "precision=0.9", "recall=0.9", "flags=0.1"])
def test_a_promise_is_told_as_the_decisions_went(made, said):
    records = halfspace(3000, noise=0.05)
    pipeline = Pipeline(Settings(promise=made), predictions=True)
    decisions = [json.loads(line)["decision"] for _, line in pipeline.process(records).predictions]
    pairs = Counter(zip(decisions, (record["label"] for record in records), strict=True))
    hits, flags, answers = pairs[True, True], decisions.count(True), 3000 - decisions.count(None)
    flagged = f"{percent(flags / 3000)} flagged, of 3,000 records"
    expected = {
        "error": [
            "At most 5% of answers are wrong",
            f"{percent((pairs[True, False] + pairs[False, True]) / answers)} wrong",
            f"{percent(answers / 3000)} answered",
        ],
        "precision": ["At least 90% of flags are right", f"{percent(hits / flags)} right", flagged],
        "recall": [f"{percent(hits / (hits + pairs[False, True]))} caught", flagged],
        "flags": ["At most 10% of records are flagged", flagged],
    }[made.partition("=")[0]]
    text = said(pipeline.report())
    assert [phrase for phrase in expected if phrase not in text] == []
    assert "kept only by" not in text and "breached" not in text and "Thresholds" not in text


@pytest.mark.parametrize(
    ("made", "how"),
    [
        ("error=0.01", "answering almost nothing"),
        ("precision=0.99", "flagging almost nothing"),
        ("recall=0.99", "flagging almost everything"),
    ],
)
def test_a_promise_that_noise_keeps_is_called_hollow(made, how, said):
    assert f"kept only by {how}" in said(report_of(halfspace(3000, noise=0.5), promise=made))


def test_a_breach_is_called_a_bug(said):
    report = report_of(halfspace(500), promise="error=0.05")
    assert "Kept. The decisions caught" in said(report)
    report["promise"]["kept"] = False
    assert promise.BREACH in said(report) and "Not kept." in said(report)
