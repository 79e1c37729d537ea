import math
import platform
import re
import subprocess
from importlib.metadata import version

import pytest

from mistakebound.rejection import Reason
from perceptrond.snapshots import Place, Reached, TopicPlace
from perceptrond.web import model_series
from perceptrond.web.metric_help import HELP
from perceptrond.web.published import Board
from tests.support.programs import ROOT, require
from tests.support.web import call, halfspace, own, predict, samples, serving


@pytest.fixture(scope="module")
def scraped():
    board = Board(clock=lambda: 0.0)
    report = own(
        board, [*halfspace(3000), b"{", {"a": 1, "label": "maybe"}], budget=32, promise="recall=0.9"
    ).report()
    vars(board.counters[0]).update(failed_commits=2, data_losses=3, lost_records=40, wrong_clocks=5)
    board.broker_up = True
    board.awaiting_registry = {0: "The schema registry does not answer"}
    board.lag = {(0, "events", 3): 17}
    board.last_commit = {0: 1_700_000_000.5}
    board.checkpoints = {0: [1_600_000_000.0, 1_700_000_000.0]}
    board.owned[0].place = Place(1, {"t": TopicPlace("t", {0: 5})}, reached={"t": Reached("t", {0: 12}, [])})
    with serving(board) as url:
        predict(url, {"a": 1})
        predict(url, 5)
        return call(url, "/metrics").text, report


def expected_from(report):
    recent, theorem10 = report["recent"], report["theorem10"]
    expected = {
        "records_total{model=0}": 3002,
        "examples_total{model=0}": 3000,
        "predictions_total{model=0}": 0,
        "log_loss_total{model=0}": report["log_loss"] * 3000,
        "evictions_total{model=0}": report["evictions"],
        "failed_commits_total{model=0}": 2,
        "data_losses_total{model=0}": 3,
        "lost_records_total{model=0}": 40,
        "wrong_clocks_total{model=0}": 5,
        "warnings{model=0}": 0,
        "recent_eviction_loss_ratio{model=0}": recent["eviction_loss"],
        "promise_info{kind=recall,model=0}": 1,
        "promise_target_ratio{model=0}": 0.1,
        "model_owned{model=0}": 1,
        "lifetime_examples{model=0}": 3000,
        "lifetime_mistakes{model=0}": report["mistakes"],
        "recent_examples{model=0}": recent["examples"],
        "support_vectors{model=0}": report["support_vectors"],
        "support_budget{model=0}": 32,
        "eviction_loss_ratio{model=0}": report["eviction_loss"],
        "features{model=0}": report["features"],
        "waiting_records{model=0}": 0,
        "consumer_lag_records{model=0,partition=3,topic=events}": 17,
        "last_commit_timestamp_seconds{model=0}": 1_700_000_000.5,
        "checkpoints{model=0}": 2,
        "oldest_checkpoint_timestamp_seconds{model=0}": 1_600_000_000,
        "relearning_records{model=0}": 7,
        "schema_registry_waiting{model=0}": 1,
        "broker_up": 1,
        "ready": 1,
        "last_turn_age_seconds": 0,
        f"build_info{{python={platform.python_version()},version={version('perceptrond')}}}": 1,
    }
    for name in ("gamma", "alpha", "margin_error_ratio"):
        expected[f"theorem10_{name}{{model=0}}"] = theorem10[name]
    for name in ("allowance", "slack", "debt", "worst_window", "threshold", "kept", "precision", "recall"):
        expected[f"promise_{name}{{model=0}}"] = float(report["promise"][name])
    for name in ("records", "bold", "counted", "bad", "vetoes", "forgiven", "unverified"):
        expected[f"promise_{name}_total{{model=0}}"] = report["promise"][name]
    for span, part in (("lifetime", report), ("recent", recent)):
        quality = {name: part[name] for name in ("auc", "average_precision", "baseline_log_loss")}
        quality["log_loss_skill"] = 1 - part["log_loss"] / part["baseline_log_loss"]
        expected |= {f"{name}{{model=0,span={span}}}": value for name, value in quality.items()}
        mistakes = {"perceptron": part["mistakes"], "served": part["served_mistakes"]}
        for predictor, count in (mistakes | part["baseline_mistakes"]).items():
            expected[f"mistake_ratio{{model=0,predictor={predictor},span={span}}}"] = count / part["examples"]
            expected.setdefault(f"mistakes_total{{model=0,predictor={predictor}}}", count)
    for name, span, bound, terms in (
        ("theorem10", "lifetime", theorem10, ("noise", "learning", "budget")),
        ("sharp", "lifetime", report["sharp"], ("noise", "learning", "budget")),
        ("sharp", "recent", recent["sharp"], ("noise", "learning", "budget")),
    ):
        expected[f"mistake_bound_ratio{{bound={name},model=0,span={span}}}"] = bound["ratio"]
        for term in terms:
            expected[f"mistake_bound_term_ratio{{bound={name},model=0,span={span},term={term}}}"] = bound[
                term
            ]
    for field in report["fields"]:
        for name, key in (("missing_ratio",) * 2, ("shift",) * 2, ("importance",) * 2, ("warning", "warned")):
            expected[f"field_{name}{{field={field['name']},model=0}}"] = (
                int(field[key]) if key == "warned" else field[key]
            )
    for outcome, count in report["outcomes"].items():
        expected[f"outcomes_total{{model=0,outcome={outcome}}}"] = count
    for reason in Reason:
        expected[f"rejected_total{{model=0,reason={reason}}}"] = int(reason in ("not_json", "bad_label"))
    for result in ("matched", "expired", "repeated", "unmatched", "corrected", "withdrawn"):
        expected[f"late_labels_total{{model=0,result={result}}}"] = 0
    for code in (200, 400, 401, 403, 408, 413, 415, 503):
        expected[f"predict_requests_total{{code={code}}}"] = int(code in (200, 400))
        expected[f"decide_requests_total{{code={code}}}"] = expected["decide_seconds_total"] = 0
        expected[f"label_requests_total{{code={202 if code == 200 else code}}}"] = expected[
            "label_seconds_total"
        ] = 0
    return expected


def test_a_whole_scrape(scraped):
    text, report = scraped
    found = samples(text)
    assert found.pop("predict_seconds_total") > 0
    assert found["process_resident_memory_bytes"] > 0
    ours = {series: value for series, value in found.items() if not series.startswith("process_")}
    assert ours == pytest.approx(expected_from(report), rel=1e-12, abs=1e-9)


def test_promtool_finds_nothing(scraped):
    command = [require("promtool", "prometheus"), "check", "metrics"]
    result = subprocess.run(command, input=scraped[0], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_manual_lists_every_metric_with_its_labels(scraped):
    exported = {}
    for series in samples(scraped[0]):
        if not series.startswith("process_"):
            exported[series.partition("{")[0]] = set(re.findall(r"(\w+)=", series))
    page = (ROOT / "docs/reference.md").read_text().partition("## Metrics")[2]
    rows = re.findall(r"^\| `(\w+)(.*?)`", page, re.MULTILINE)
    listed = {name: set(re.findall(r"\w+", labels)) for name, labels in rows}
    assert exported.items() <= listed.items()
    assert listed.keys() == HELP.keys()


def scrape(board):
    with serving(board) as url:
        return samples(call(url, "/metrics").text)


def test_a_standby_exports_counters_at_zero_and_none_of_the_models_gauges():
    board = Board(2)
    own(board, halfspace(200), model=1)
    board.followed = {0: own(Board(), halfspace(200)).view()}
    board.lag = {(0, "events", 0): 5}
    board.last_commit = {0: 1.0}
    found = scrape(board)
    of_model_0 = {series: value for series, value in found.items() if "model=0" in series}
    assert {series for series in of_model_0 if "_total" not in series} == {"model_owned{model=0}"}
    assert set(of_model_0.values()) == {0}
    assert found["lifetime_examples{model=1}"] == 200


def test_a_new_model_has_no_ratios_and_no_theorem_10():
    board = Board()
    own(board, [], budget=None)
    found = scrape(board)
    assert found["lifetime_examples{model=0}"] == 0
    assert found["support_budget{model=0}"] == math.inf
    assert not [series for series in found if re.search("theorem10|mistake_.*ratio|broker_up", series)]


def test_names_from_records_cannot_add_series_without_limit(scraped):
    series, seen = model_series.ModelSeries(), {"field": set(), "class": set()}
    field = {"missing_ratio": 0.0, "shift": 0.0, "importance": 0.0}

    def scrape_with(names, warned=False):
        fields = [field | {"name": name, "warned": warned} for name in names]
        classes = [{"name": name, "precision": None, "recall": 1.0} for name in names]
        for sample in series.of(scraped[1] | {"fields": fields, "classes": classes}, {}):
            for label in seen.keys() & sample.labels.keys():
                seen[label].add(sample.labels[label])

    for turn in range(5):
        scrape_with([f"{'x' * 300}{turn}.{n}" for n in range(60)])
    assert [len(names) for names in seen.values()] == [100, 100]
    assert max(map(len, seen["field"] | seen["class"])) == 100
    scrape_with(["amount", *map(str, range(60))], warned=True)
    assert [len(names) for names in seen.values()] == [120, 100]
    assert "amount" in seen["field"]
