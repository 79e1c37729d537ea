"""Each model in words, for the status page."""

from typing import Any

from mistakebound.join.delays import Delay
from perceptrond.wording import Report, budget, labels, promise, quality, rejections, thresholds
from perceptrond.wording.bounds import ceilings, scope
from perceptrond.wording.spelling import count


def summary_of(report: Report, delay: Delay | None, has_input: bool) -> dict[str, Any]:
    headline, evidence = quality.verdict(report) if report["examples"] else (_why_none(report, has_input), "")
    served = promise.NOT_THE_DECISIONS if report["promise"] else thresholds.in_force(report)
    return {
        "headline": headline,
        "evidence": evidence,
        "late_labels": labels.facts(report, delay),
        "unlabelled": labels.UNLABELLED.get(report["unlabelled_is"], ""),
        "ceilings": {name: ceiling._asdict() for name, ceiling in ceilings(report).items()},
        "scope": scope(report),
        "promise": promise.wording(report["promise"])._asdict() if report["promise"] else None,
        "quality": [[name, quality.MEANINGS[name], *row] for name, row in quality.figures(report).items()],
        "served": served,
        "thresholds": [thresholds.HEADINGS, *thresholds.rows(report)],
        "threshold_advice": thresholds.advice(report),
        "budget_advice": budget.advice(report),
        "causes": {reason: rejections.cause(reason) for reason in report["rejected_by_reason"]},
    }


def _why_none(report: Report, has_input: bool) -> str:
    if not has_input:
        return "No partition feeds this model, so it learns nothing."
    if report["waiting_records"]:
        return (
            f"Nothing is learned yet. Waiting for the labels of {count(report['waiting_records'], 'record')}."
        )
    return "Waiting for the first labelled record" + (" that is not rejected." if report["rejected"] else ".")
