"""The dashboard's queries, run by a real Prometheus that scrapes a real daemon across a restart."""

import json
import math
import re
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest

from tests.support.deployments import DEPLOY
from tests.support.group import Group
from tests.support.programs import ROOT, require
from tests.support.web import call, halfspace
from tools.processes import Child, free_port, wait_until

pytestmark = pytest.mark.xdist_group("dashboard")

DASHBOARD = json.loads((DEPLOY / "grafana/perceptrond.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
QUERIES = {
    (panel["title"], target["legendFormat"]): target["expr"]
    for panel in PANELS
    for target in panel["targets"]
}
OF_CLASSES = {name: QUERIES.pop(name) for name in list(QUERIES) if name[1] == "{{class}}"}
RATE_SECONDS = 5
UNWATCHED, WATCHED = 50_000, 1000  # Records learned before Prometheus starts, and in each run after.


class Prometheus(Child):
    def __init__(self, folder):
        super().__init__(folder / "prometheus.log")
        self._folder, self._started = folder, time.time()
        self._url = f"http://127.0.0.1:{free_port()}"

    def start(self, target):
        job = {"job_name": "perceptrond", "static_configs": [{"targets": [target]}]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        (self._folder / "prometheus.yml").write_text(json.dumps(config))
        self.launch(
            [
                require("prometheus", "prometheus"),
                f"--config.file={self._folder}/prometheus.yml",
                f"--storage.tsdb.path={self._folder}/data",
                f"--web.listen-address={self._url.removeprefix('http://')}",
            ]
        )
        wait_until(lambda: "ready to receive web requests" in self.log, "Prometheus")

    def ask(self, path, **parameters):
        text = urlencode({name: str(value) for name, value in parameters.items()})
        answer = call(self._url, f"/api/v1/{path}?{text}")
        assert answer.status == 200, answer.text
        return answer.json["data"]

    def until(self, query):
        wait_until(lambda: self.ask("query", query=query)["result"], query)

    def lines(self, query):
        """What Grafana would draw: the values of each series, less its gaps."""
        span = {"start": self._started, "end": time.time(), "step": 0.25}
        result = self.ask("query_range", query=filled(query), **span)["result"]
        return [[float(value) for _, value in series["values"] if value != "NaN"] for series in result]


def filled(query):
    variables = {"job": "perceptrond", "model": "0", "__rate_interval": f"{RATE_SECONDS}s"}
    return re.sub(r"\$(\w+)", lambda found: variables[found[1]], query)


@pytest.fixture(scope="module")
def prometheus(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    prometheus = Prometheus(folder)
    with closing(Group(broker, folder)) as group:
        group.create()
        group.send(halfspace(UNWATCHED))
        daemon = group.start("--promise", "error=0.05", "--entity", "who")
        group.settle()
        try:
            prometheus.start(daemon.url.removeprefix("http://"))
            for run in (1, 2):
                prometheus.until("count_over_time(perceptrond_lifetime_examples[4s]) > 1")
                if run == 1:  # A gain needs a sample from a whole interval before.
                    prometheus.until(f"perceptrond_lifetime_examples offset {RATE_SECONDS}s")
                group.send([*halfspace(WATCHED, seed=run), b"not JSON"])
                prometheus.until(f"perceptrond_lifetime_examples == {UNWATCHED + run * WATCHED}")
                if run == 1:
                    assert daemon.stop() == 0
                    prometheus.until("up == 0")
                    daemon.launch(daemon.process.args)  # At the same address, so that its counters reset.
                    prometheus.until("perceptrond_ready == 1")
            yield prometheus
        finally:
            prometheus.kill()


def test_every_panel_says_how_to_read_it_and_the_first_is_the_bounds():
    assert all(len(panel["description"]) > 40 for panel in PANELS)
    first = PANELS[0]
    assert {"Perceptron", "Theorem 10", "Sharp bound"} <= {
        target["legendFormat"] for target in first["targets"]
    }
    assert first["fieldConfig"]["defaults"]["custom"]["scaleDistribution"]["type"] == "log"


def test_every_query_returns_data(prometheus):
    for name, query in QUERIES.items():
        lines = prometheus.lines(query)
        assert lines and all(line and all(map(math.isfinite, line)) for line in lines), name
        assert len(lines) == 1 or "{{" in name[1], name


def test_the_queries_of_classes_return_a_line_a_class(group, tmp_path):
    group.create()
    group.send([{"id": f"r{i}", "x": i % 3, "label": "abc"[i % 3]} for i in range(300)])
    daemon, prometheus = group.start("--multiclass"), Prometheus(tmp_path)
    group.settle()
    try:
        prometheus.start(daemon.url.removeprefix("http://"))
        prometheus.until("perceptrond_lifetime_examples offset 1s == 300")
        assert len(OF_CLASSES) == 2
        for query in OF_CLASSES.values():
            assert [line[-1] > 0.9 for line in prometheus.lines(query)] == [True] * 3
    finally:
        prometheus.kill()


def test_the_manuals_query_returns_data(prometheus):
    [query] = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/watching.md").read_text(), re.DOTALL)
    [line] = prometheus.lines(query)
    assert 0 < line[-1] < 0.5


def test_the_variables_find_the_job_and_the_model(prometheus):
    found = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        found[variable["name"]] = prometheus.ask(f"label/{label}/values", **{"match[]": filled(series)})
    assert found == {"job": ["perceptrond"], "model": ["0"]}


def test_a_restart_leaves_no_false_spike(prometheus):
    def highest(name):
        return max(max(line) for line in prometheus.lines(QUERIES[name]))

    assert highest(("Throughput", "Learned")) > 0
    assert max(prometheus.lines("resets(perceptrond_examples_total[1h])")[0]) == 1
    units = {panel["title"]: panel["fieldConfig"]["defaults"]["unit"] for panel in PANELS}
    for name in QUERIES:
        if units[name[0]] == "cps":
            # A rate may be extrapolated, but never takes in the examples of the model's past.
            assert highest(name) * RATE_SECONDS < 5 * WATCHED, name
    assert highest(("Lag", "{{topic}}")) <= 2 * WATCHED
    assert highest(("Served mistakes against the baselines", "Served")) < 0.5
    for legend in ("Perceptron", "Sharp bound", "Theorem 10"):
        [line] = prometheus.lines(QUERIES["Mistake rate against its bounds", legend])
        assert max(line) < 1.1 * min(line), legend
