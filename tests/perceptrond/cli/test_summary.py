"""What `replay` says of a model, in words."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from mistakebound.settings import Settings
from perceptrond.cli.summary import print_summary
from perceptrond.pipeline import Pipeline
from perceptrond.wording import promise, quality
from perceptrond.wording.spelling import percent
from tests.support.classes import blobs
from tests.support.payments import ROLES, payments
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
    flagged = f"Flagged {percent(flags / 3000)} of 3,000 records"
    caught = f"Positives caught {percent(hits / sum(record['label'] for record in records))}"
    right = f"Flags right {percent(hits / flags)}"
    expected = {
        "error": [
            "Kept: at most 5% of answers are wrong",
            f"Answers wrong {percent((pairs[True, False] + pairs[False, True]) / answers)}",
            f"Answered {percent(answers / 3000)}",
        ],
        "precision": ["Kept: at least 90% of flags are right", flagged],
        "recall": [flagged],
        "flags": ["Kept: at most 10% of records are flagged", flagged],
    }[made.partition("=")[0]]
    text = said(pipeline.report())
    assert [phrase for phrase in [*expected, caught, right] if phrase not in text] == []
    assert "kept only by" not in text and "breached" not in text and "Thresholds" not in text
    assert "(recall)" not in text and promise.NOT_THE_DECISIONS in text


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
    assert "Kept: at most" in said(report)
    report["promise"]["kept"] = False
    assert promise.BREACH in said(report) and "Not kept:" in said(report)


def test_the_verdict_leads_and_the_bounds_end_it_in_two_lines(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    print_summary(report_of(halfspace(3000)))
    lines = capsys.readouterr().out.splitlines()
    titles = [lines[at + 1] for at, line in enumerate(lines) if not line]
    assert lines[0] == "The model beats guessing." and titles[:2] == ["What to change", "Thresholds"]
    assert lines[-3] == "Bounds"


@pytest.mark.parametrize(
    ("auc", "saved", "usual", "finding", "alarms"),
    [
        (0.835, 0.3, 0.3, "The model beats guessing.", False),
        (0.835, -0.07, 0, "ranks records better than guessing, but its probabilities are no better.", False),
        (0.835, 0.01, 0, "its probabilities are hardly better.", False),
        (0.835, -0.4, 0, "ranks records better than guessing, but its probabilities are no better.", True),
        (0.835, 0.1, 0.5, "The model has got worse.", True),
        (0.55, 0.01, 0, "The model is hardly better than guessing.", True),
        (None, -0.07, 0, "The model is no better than guessing.", True),
    ],
)
def test_the_verdict_agrees_with_its_figures(auc, saved, usual, finding, alarms):
    recent = {"examples": 5000, "auc": auc, "baseline_log_loss": 0.5, "log_loss": 0.5 * (1 - saved)}
    report = {"baseline_log_loss": 0.5, "log_loss": 0.5 * (1 - usual), "recent": recent}
    verdict = quality.verdict(report)
    assert verdict.finding.endswith(finding) and quality.is_poor(report) == alarms
    assert f"{percent(abs(saved))} {'less' if saved > 0 else 'more'} log loss" in verdict.evidence


def test_the_threshold_that_it_suggests_catches_what_it_says(said):
    records = payments(30_000)
    threshold, caught = re.search(
        r"Try --threshold (\S+), which would have caught (\S+)", said(report_of(records, **ROLES))
    ).groups()
    text = said(report_of(records, **ROLES, threshold=float(threshold)))
    assert f"it caught {caught} of" in text and "Try --threshold" not in text


def test_the_worst_class_comes_first(said):
    report = report_of(blobs(3000, 15), id="id", multiclass=True)
    worst = min(
        (each for each in report["classes"] if each["examples"] >= 10), key=lambda each: each["recall"]
    )
    assert f"taken for {worst['name']} {worst['examples']:,} {percent(worst['recall'])}" in said(report)


def test_many_rejections_are_something_to_change(said):
    text = said(report_of(halfspace(500) + [b"{"] * 50))
    assert "What to change - It rejected 50 records: not JSON. Have the producer" in text


def test_a_model_of_words_is_not_told_to_raise_its_budget(said):
    words = np.random.default_rng(0).integers(300, size=(2000, 4)).tolist()
    records = [{"note": " ".join(f"w{n}x" for n in row), "label": sum(row) > 600} for row in words]
    report = report_of(records, text=("note",), budget=8)
    assert report["recent"]["eviction_loss"] > 0.1 and "--budget" not in said(report)
