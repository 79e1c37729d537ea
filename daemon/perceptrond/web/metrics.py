"""GET /metrics. Every value is read from the board at scrape time: the hot path pushes nothing."""

import math
import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from perceptrond.pipeline.counters import Counters
from perceptrond.web.published import Board

PREFIX = "perceptrond_"

# A name that ends in _total is a counter, and any other is a gauge.
HELP = {
    "records_total": "Records taken in, whatever became of them.",
    "examples_total": "Labelled examples learned.",
    "mistakes_total": "Examples predicted wrongly before they were learned.",
    "outcomes_total": "The served prediction against the label.",
    "log_loss_total": "The served probability's log loss, summed over the examples.",
    "predictions_total": "Predictions made for records of the stream.",
    "rejected_total": "Records refused.",
    "late_labels_total": "What became of waiting records and of late labels.",
    "evictions_total": "Support vectors absorbed or dropped to keep the budget.",
    "failed_commits_total": "Times that the model was taken back to its last commit.",
    "data_losses_total": "Gaps in the input that --on-data-loss skip has passed.",
    "lost_records_total": "Offsets in those gaps, where that is known.",
    "model_owned": "1 if this process learns the model, else 0.",
    "lifetime_examples": "Examples that the model has ever learned.",
    "lifetime_mistakes": "Mistakes that the Perceptron has ever made.",
    "recent_examples": "Examples in the recent span: the last closed epoch and the open one.",
    "mistake_ratio": "Mistakes over examples.",
    "mistake_bound_ratio": "An upper bound on the Perceptron's mistake ratio. From 1 up it says nothing.",
    "mistake_bound_term_ratio": "The terms that add up to a bound.",
    "theorem10_applies": "1 while Theorem 10's bound is a proof, 0 once it is only a reference.",
    "theorem10_gamma": "The margin at which Theorem 10's bound is least.",
    "theorem10_alpha": "The approximation factor at which Theorem 10's bound is least.",
    "theorem10_margin_error_ratio": "The share of examples where the witness's margin is at most gamma.",
    "support_vectors": "Support vectors held.",
    "support_budget": "The most support vectors allowed; +Inf without a budget.",
    "eviction_loss_ratio": "The share of what was learned that the budget threw away.",
    "features": "Feature names held.",
    "waiting_records": "Records that wait for a late label.",
    "consumer_lag_records": "Offsets between the model's position and the partition's end.",
    "last_commit_timestamp_seconds": "Unix time of the last commit, or before one, of the takeover.",
    "schema_registry_waiting": "1 while the model waits for the schema registry, else 0.",
    "broker_up": "1 if the broker answered the last probe, else 0.",
    "ready": "1 while /readyz answers 200, else 0.",
    "last_turn_age_seconds": "Time since the loop last turned.",
    "predict_requests_total": "Requests to POST /predict, by the answer's status.",
    "predict_seconds_total": "Time taken by those requests, summed.",
    "build_info": "Always 1. The labels give the versions.",
}


class Sample(NamedTuple):
    name: str
    value: float
    labels: dict[str, str]


class PredictCounters:
    def __init__(self) -> None:
        self.requests = dict.fromkeys((200, 400, 401, 403, 408, 413, 415, 503), 0)
        self.seconds = 0.0


def registry(board: Board, predict: PredictCounters) -> CollectorRegistry:
    private = CollectorRegistry()
    private.register(_BoardCollector(board, predict))
    ProcessCollector(registry=private)
    return private


class _BoardCollector(Collector):
    def __init__(self, board: Board, predict: PredictCounters) -> None:
        self._board = board
        self._predict = predict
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
            yield from _counted(counters, labels)
            yield Sample("model_owned", model in owned, labels)
        # Only the owner speaks for a model, so that no query meets a stale twin of its gauges.
        for model, view in owned.items():
            labels = {"model": str(model)}
            yield from _reported(view.report(), labels)
            yield Sample("schema_registry_waiting", model in board.awaiting_registry, labels)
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
        for code, requests in self._predict.requests.items():
            yield Sample("predict_requests_total", requests, {"code": str(code)})
        yield Sample("predict_seconds_total", self._predict.seconds, {})
        yield Sample("build_info", 1, self._build)


def _family(name: str) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(PREFIX + name.removesuffix("_total"), HELP[name], kind)


def _counted(counters: Counters, labels: dict[str, str]) -> Iterator[Sample]:
    yield Sample("records_total", counters.records, labels)
    yield Sample("examples_total", counters.examples, labels)
    yield Sample("log_loss_total", counters.log_loss, labels)
    yield Sample("predictions_total", counters.predictions, labels)
    yield Sample("evictions_total", counters.evictions, labels)
    yield Sample("failed_commits_total", counters.failed_commits, labels)
    yield Sample("data_losses_total", counters.data_losses, labels)
    yield Sample("lost_records_total", counters.lost_records, labels)
    for name, label, counts in (
        ("mistakes_total", "predictor", counters.mistakes),
        ("outcomes_total", "outcome", counters.outcomes),
        ("rejected_total", "reason", counters.rejected),
        ("late_labels_total", "result", counters.late_labels),
    ):
        for key, count in counts.items():
            yield Sample(name, count, labels | {label: key})


def _reported(report: dict[str, Any], labels: dict[str, str]) -> Iterator[Sample]:
    yield Sample("lifetime_examples", report["examples"], labels)
    yield Sample("lifetime_mistakes", report["mistakes"], labels)
    yield Sample("recent_examples", report["recent"]["examples"], labels)
    yield Sample("support_vectors", report["support_vectors"], labels)
    yield Sample("support_budget", report["budget"] or math.inf, labels)
    yield Sample("eviction_loss_ratio", report["eviction_loss"] or 0.0, labels)
    yield Sample("features", report["features"], labels)
    yield Sample("waiting_records", report["waiting_records"], labels)
    yield from _span(report, labels | {"span": "lifetime"})
    yield from _span(report["recent"], labels | {"span": "recent"})
    if theorem10 := report["theorem10"]:
        for name in ("applies", "gamma", "alpha", "margin_error_ratio"):
            yield Sample(f"theorem10_{name}", theorem10[name], labels)


def _span(span: dict[str, Any], labels: dict[str, str]) -> Iterator[Sample]:
    if not span["examples"]:
        return
    mistakes = {
        "perceptron": span["mistakes"],
        "served": span["served_mistakes"],
        **span["baseline_mistakes"],
    }
    for predictor, count in mistakes.items():
        yield Sample("mistake_ratio", count / span["examples"], labels | {"predictor": predictor})
    for name in ("theorem10", "sharp"):
        if bound := span.get(name):
            yield Sample("mistake_bound_ratio", bound["ratio"], labels | {"bound": name})
            for term in ("noise", "learning", "budget"):
                if term in bound:
                    yield Sample(
                        "mistake_bound_term_ratio", bound[term], labels | {"bound": name, "term": term}
                    )
