import re
import subprocess

import pytest
import yaml
from prometheus_client import generate_latest

from perceptrond.pipeline import Pipeline
from perceptrond.web import metrics
from perceptrond.web.published import Board
from perceptrond.wording import bounds
from tests.support import sabotage
from tests.support.payments import ROLES, broken, payments
from tests.support.programs import ROOT, require
from tests.support.web import halfspace, own

RULES = ROOT / "deploy/prometheus/alerts.yml"
RULE_TESTS = RULES.with_name("alerts.test.yml")
ALERTS = {
    rule["alert"]: rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]
}


def assert_promtool_passes(tests):
    command = [require("promtool", "prometheus"), "test", "rules", tests]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_fires_and_stays_quiet():
    assert set(re.findall(r'alertname="(\w+)"', RULE_TESTS.read_text())) == ALERTS.keys()
    assert_promtool_passes(RULE_TESTS)


def test_the_rules_name_only_metrics_that_exist():
    assert set(re.findall(r"perceptrond_(\w+)", RULES.read_text())) <= metrics.HELP.keys()


def test_each_alert_has_its_runbook():
    assert re.findall(r"^## (Perceptrond\w+)", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE) == [
        *ALERTS
    ]
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"


def scraped_each_minute(batches, learn=Pipeline.process, **settings):
    """The model's gauges as the daemon exports them, with one batch learned between scrapes."""
    board = Board()
    pipeline = own(board, [], **settings)
    registry = metrics.registry(board, {})
    values = {}
    for minute, batch in enumerate(batches):
        learn(pipeline, batch)
        board.publish(0, pipeline.view())
        exposition = generate_latest(registry).decode()
        for series, value in re.findall(
            r"^(perceptrond_(?:mistake_|recent|theorem|auc|log_loss_skill|baseline|field_warning)\S+) (\S+)",
            exposition,
            re.M,
        ):
            values.setdefault(series, ["_"] * minute).append(repr(float(value)))
    return [{"series": series, "values": " ".join(column)} for series, column in values.items()]


@pytest.mark.parametrize("flips", [True, False], ids=["flipping", "steady"])
def test_on_a_real_stream_only_a_flip_raises_the_drift_alert(flips, tmp_path):
    minutes, flip = 70, 55
    batches = (halfspace(2000, seed=minute, flipped=flips and minute >= flip) for minute in range(minutes))
    drift = ["PerceptrondDrift"] * flips
    assert_fired(
        tmp_path,
        scraped_each_minute(batches),
        {flip - 1: [], minutes: drift},
        "Drift|AboveBound" if flips else ".*",
    )


@pytest.mark.parametrize("threshold", [0.01, 0.05, 0.5])
@pytest.mark.parametrize("dies", [True, False], ids=["dead", "healthy"])
def test_a_dead_model_raises_an_alert_and_a_healthy_one_none_at_any_threshold(dies, threshold, tmp_path):
    records, death = payments(160_000), 40
    records[2000 * death :] = [broken(each, "all null") if dies else each for each in records[2000 * death :]]
    batches = (records[start : start + 2000] for start in range(0, len(records), 2000))
    series = scraped_each_minute(batches, **ROLES, threshold=threshold)
    fired = ["PerceptrondFieldChanged", "PerceptrondWorseThanBaseline"] * dies
    assert_fired(
        tmp_path, series, {death - 1: [], 80: fired}, "FieldChanged|WorseThanBaseline" if dies else ".*"
    )


def assert_fired(tmp_path, series, by_minute, among):
    firing = f'ALERTS{{alertstate="firing", alertname=~"Perceptrond({among})"}}'
    test = {
        "interval": "1m",
        "input_series": [{"series": 'up{job="perceptrond"}', "values": f"1x{max(by_minute)}"}, *series],
        "promql_expr_test": [
            {
                "expr": f"group by (alertname) (last_over_time({firing}[1d]))",
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names],
            }
            for minute, names in by_minute.items()
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    assert_promtool_passes(tmp_path / "test.yml")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("fault", [*sabotage.FAULTS, sabotage.sound], ids=lambda fault: fault.__name__)
def test_a_sabotaged_learner_breaches_a_bound_and_raises_the_alert(fault, classes, tmp_path):
    records, is_faulty = sabotage.ordinary(4000, classes), fault is not sabotage.sound
    reports = []

    def learn(pipeline, batch):
        sabotage.learn_with(fault if reports else sabotage.sound, pipeline, batch)
        reports.append(pipeline.report())

    series = scraped_each_minute([records[:2048], records[2048:]], learn, budget=32, multiclass=classes > 2)
    assert [bounds.is_breached(report) for report in reports] == [False, is_faulty]
    assert (bounds.BREACH in next(bounds.in_two_lines(reports[1]))) == is_faulty
    if classes == 2:
        for name in ("theorem10", "sharp"):
            assert (reports[1]["mistake_ratio"] > reports[1][name]["ratio"]) == is_faulty, name
    assert_fired(tmp_path, series, {0: [], 1: ["PerceptrondAboveBound"] * is_faulty}, "AboveBound")
