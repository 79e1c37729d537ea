import re
import subprocess

import pytest
import yaml
from prometheus_client import generate_latest

from perceptrond.web import metrics
from perceptrond.web.published import Board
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


def scraped_each_minute(batches):
    """The model's gauges as the daemon exports them, with one batch learned between scrapes."""
    board = Board()
    pipeline = own(board, [])
    registry = metrics.registry(board, metrics.PredictCounters())
    values = {}
    for minute, batch in enumerate(batches):
        pipeline.process(batch)
        board.publish(0, pipeline.view())
        exposition = generate_latest(registry).decode()
        for series, value in re.findall(
            r"^(perceptrond_(?:mistake_|recent|theorem)\S+) (\S+)", exposition, re.M
        ):
            values.setdefault(series, ["_"] * minute).append(repr(float(value)))
    return [{"series": series, "values": " ".join(column)} for series, column in values.items()]


@pytest.mark.parametrize("flips", [True, False], ids=["flipping", "steady"])
def test_on_a_real_stream_only_a_flip_raises_an_alert(flips, tmp_path):
    minutes, flip = 70, 55
    batches = (halfspace(2000, seed=minute, flipped=flips and minute >= flip) for minute in range(minutes))
    ever_fired = 'count by (alertname) (last_over_time(ALERTS{alertstate="firing"}[1d]))'
    drift = [{"labels": '{alertname="PerceptrondDrift"}', "value": 1}]
    test = {
        "interval": "1m",
        "input_series": [
            {"series": 'up{job="perceptrond"}', "values": f"1x{minutes}"},
            *scraped_each_minute(batches),
        ],
        "promql_expr_test": [
            {"expr": ever_fired, "eval_time": f"{flip - 1}m", "exp_samples": []},
            {"expr": ever_fired, "eval_time": f"{minutes}m", "exp_samples": drift if flips else []},
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    assert_promtool_passes(tmp_path / "test.yml")
