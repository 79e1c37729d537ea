"""GET /metrics. Every value is read from the board at scrape time: the hot path pushes nothing."""

import platform
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from perceptrond.counters import Counters
from perceptrond.web.metric_help import HELP
from perceptrond.web.model_series import ModelSeries, Sample
from perceptrond.web.published import Board

PREFIX = "perceptrond_"
ROUTES = {"predict": 200, "decide": 200, "label": 202}  # With the status of a success.


class RouteCounters:
    def __init__(self, success: int) -> None:
        self.requests = dict.fromkeys((success, 400, 401, 403, 408, 413, 415, 503), 0)
        self.seconds = 0.0


def registry(board: Board, routes: dict[str, RouteCounters]) -> CollectorRegistry:
    private = CollectorRegistry()
    private.register(_BoardCollector(board, routes))
    ProcessCollector(registry=private)
    return private


class _BoardCollector(Collector):
    def __init__(self, board: Board, routes: dict[str, RouteCounters]) -> None:
        self._board = board
        self._routes = routes
        self._series: defaultdict[int, ModelSeries] = defaultdict(ModelSeries)
        self._build = {"version": version("perceptrond"), "python": platform.python_version()}

    def collect(self) -> Iterator[Metric]:
        families = {name: _family(name) for name in HELP}
        for name, value, labels in self._samples():
            families[name].add_sample(PREFIX + name, labels, value)
        return (family for family in families.values() if family.samples)

    def _samples(self) -> Iterator[Sample]:
        board = self._board
        owned, lag, last_commit = board.owned, board.lag, board.last_commit
        for model, counters in enumerate(board.counters):
            labels = {"model": str(model)}
            view = board.view(model)
            yield from _counted(counters, labels, bool(view and view.settings.multiclass))
            yield Sample("model_owned", model in owned, labels)
        # Only the owner speaks for a model, so that no query meets a stale twin of its gauges.
        for model, view in owned.items():
            labels = {"model": str(model)}
            yield from self._series[model].of(view.report(public=True), labels)
            yield Sample("warnings", len(view.findings), labels)
            yield Sample("schema_registry_waiting", model in board.awaiting_registry, labels)
            yield Sample("relearning_records", board.to_relearn(model), labels)
            if (checkpoints := board.checkpoints.get(model)) is not None:
                yield Sample("checkpoints", len(checkpoints), labels)
            if checkpoints:
                yield Sample("oldest_checkpoint_timestamp_seconds", checkpoints[0], labels)
            if model in last_commit:
                yield Sample("last_commit_timestamp_seconds", last_commit[model], labels)
        for (model, topic, partition), records in lag.items():
            if model in owned:
                place = {"model": str(model), "topic": topic, "partition": str(partition)}
                yield Sample("consumer_lag_records", records, place)
        if board.broker_up is not None:
            yield Sample("broker_up", board.broker_up, {})
        yield Sample("ready", board.not_ready is None, {})
        yield Sample("last_turn_age_seconds", board.seconds_since_turn(), {})
        for route, counted in self._routes.items():
            for code, requests in counted.requests.items():
                yield Sample(f"{route}_requests_total", requests, {"code": str(code)})
            yield Sample(f"{route}_seconds_total", counted.seconds, {})
        yield Sample("build_info", 1, self._build)


def _family(name: str) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(PREFIX + name.removesuffix("_total"), HELP[name], kind)


def _counted(counters: Counters, labels: dict[str, str], multiclass: bool) -> Iterator[Sample]:
    yield Sample("records_total", counters.records, labels)
    yield Sample("examples_total", counters.examples, labels)
    yield Sample("log_loss_total", counters.log_loss, labels)
    yield Sample("predictions_total", counters.predictions, labels)
    yield Sample("evictions_total", counters.evictions, labels)
    yield Sample("failed_commits_total", counters.failed_commits, labels)
    yield Sample("data_losses_total", counters.data_losses, labels)
    yield Sample("lost_records_total", counters.lost_records, labels)
    yield Sample("wrong_clocks_total", counters.wrong_clocks, labels)
    for name, label, counts in (
        ("mistakes_total", "predictor", counters.mistakes),
        ("outcomes_total", "outcome", {} if multiclass else counters.outcomes),
        ("rejected_total", "reason", counters.rejected),
        ("late_labels_total", "result", counters.late_labels),
    ):
        for key, count in counts.items():
            yield Sample(name, count, labels | {label: key})
