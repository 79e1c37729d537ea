"""Each model in words, for the status page."""

from typing import Any

from perceptrond.wording import Report, budget, promise, quality, rejections
from perceptrond.wording.bounds import ceilings, scope
from perceptrond.wording.labels import UNLABELLED
from perceptrond.wording.spelling import count


def summary_of(report: Report, has_input: bool) -> dict[str, Any]:
    return {
        "headline": _headline(report, has_input),
        "unlabelled": UNLABELLED.get(report["unlabelled_is"], ""),
        "ceilings": {name: ceiling._asdict() for name, ceiling in ceilings(report).items()},
        "scope": scope(report),
        "promise": promise.wording(report["promise"])._asdict() if report["promise"] else None,
        "quality": quality.figures(report),
        "budget_advice": budget.advice(report),
        "causes": {reason: rejections.cause(reason) for reason in report["rejected_by_reason"]},
    }


def _headline(report: Report, has_input: bool) -> str:
    if report["examples"]:
        return " ".join(quality.verdict(report))
    if not has_input:
        return "No partition feeds this model, so it learns nothing."
    if report["waiting_records"]:
        return (
            f"Nothing is learned yet. Waiting for the labels of {count(report['waiting_records'], 'record')}."
        )
    return "Waiting for the first labelled record" + (" that is not rejected." if report["rejected"] else ".")
