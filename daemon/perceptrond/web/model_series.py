"""A model's report as series."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

from perceptrond.wording import Report, quality

MAX_NAMES = 100  # Of fields, and of classes, for each model.
MAX_WARNED_NAMES = 20  # Further fields, so that an alert can still name one.
MAX_NAME_LENGTH = 100

Labels = dict[str, str]


class Sample(NamedTuple):
    name: str
    value: float
    labels: Labels


class _Names:
    """Label values that come from records. Prometheus keeps every series it has seen, so none gives way."""

    def __init__(self) -> None:
        self._admitted: set[str] = set()

    def admit(self, name: str, limit: int = MAX_NAMES) -> str | None:
        if len(name) > MAX_NAME_LENGTH:
            digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
            name = f"{name[: MAX_NAME_LENGTH - len(digest) - 1]}…{digest}"
        if len(self._admitted) < limit:
            self._admitted.add(name)
        return name if name in self._admitted else None


class ModelSeries:
    def __init__(self) -> None:
        self._fields, self._classes = _Names(), _Names()

    def of(self, report: Report, labels: Labels) -> Iterator[Sample]:
        yield from _known(_sizes(report), labels)
        yield from _span(report, labels | {"span": "lifetime"})
        yield from _span(report["recent"], labels | {"span": "recent"})
        if theorem10 := report["theorem10"]:
            for name in ("gamma", "alpha", "margin_error_ratio"):
                yield Sample(f"theorem10_{name}", theorem10[name], labels)
        if report["promise"]:
            yield from _promise(report["promise"], labels)
        for field in report.get("fields", ()):
            limit = MAX_NAMES + MAX_WARNED_NAMES * field["warned"]
            if (shown := self._fields.admit(field["name"], limit)) is not None:
                values = {f"field_{key}": field[key] for key in ("missing_ratio", "shift", "importance")}
                yield from _known(values | {"field_warning": field["warned"]}, labels | {"field": shown})
        for each in report.get("classes") or ():
            if (shown := self._classes.admit(each["name"])) is not None:
                values = {f"class_{key}": each[key] for key in ("precision", "recall")}
                yield from _known(values, labels | {"class": shown})


def _known(values: dict[str, float | None], labels: Labels) -> Iterator[Sample]:
    return (Sample(name, value, labels) for name, value in values.items() if value is not None)


def _sizes(report: Report) -> dict[str, float | None]:
    return {
        "lifetime_examples": report["examples"],
        "lifetime_mistakes": report["mistakes"],
        "recent_examples": report["recent"]["examples"],
        "support_vectors": report["support_vectors"],
        "support_budget": report["budget"] or math.inf,
        "eviction_loss_ratio": report["eviction_loss"],
        "recent_eviction_loss_ratio": report["recent"]["eviction_loss"],
        "features": report["features"],
        "waiting_records": report["waiting_records"],
        "entities": report["entities"],
        "entity_evictions_total": report["entity_evictions"],
    }


def _span(span: Report, labels: Labels) -> Iterator[Sample]:
    if not span["examples"]:
        return
    served = {name: span.get(name) for name in ("auc", "average_precision", "baseline_log_loss")}
    yield from _known(served | {"log_loss_skill": quality.skill(span)}, labels)
    for predictor, ratio in quality.mistake_ratios(span).items():
        yield from _known({"mistake_ratio": ratio}, labels | {"predictor": predictor})
    for name in ("theorem10", "sharp"):
        if bound := span.get(name):
            of_bound = labels | {"bound": name}
            yield Sample("mistake_bound_ratio", bound["ratio"], of_bound)
            for term in ("noise", "learning", "budget"):
                yield Sample("mistake_bound_term_ratio", bound[term], of_bound | {"term": term})


def _promise(promise: Report, labels: Labels) -> Iterator[Sample]:
    yield Sample("promise_info", 1, labels | {"kind": promise["kind"]})
    yield Sample("promise_target_ratio", promise["epsilon"], labels)
    for name in ("allowance", "slack", "debt", "worst_window", "threshold"):
        yield Sample(f"promise_{name}", promise[name], labels)
    yield from _known({f"promise_{name}": promise[name] for name in ("kept", "precision", "recall")}, labels)
    for name in ("records", "bold", "counted", "bad", "vetoes", "forgiven", "unverified"):
        yield Sample(f"promise_{name}_total", promise[name], labels)
