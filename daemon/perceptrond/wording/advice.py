"""What to change about a model, for the top of the status page and of `replay`'s summary."""

from collections.abc import Iterator

from mistakebound.monitoring.findings import Level
from mistakebound.rejection import HARMLESS
from perceptrond.wording import Report, bounds, budget, promise, quality, rejections
from perceptrond.wording.spelling import count

Found = Iterator[tuple[Level, str]]


def troubles(report: Report) -> Found:
    if bounds.is_breached(report):
        yield "bad", bounds.BREACH
    if report["promise"] and not report["promise"]["kept"]:
        yield "bad", promise.BREACH
    if mend := quality.MENDS.get(quality.standing(report)):
        yield "warn" if quality.is_poor(report) else "advice", mend
    if budget.is_too_small(report):
        yield "warn", budget.advice(report)


def tips(report: Report) -> Iterator[str]:
    """Worth trying before a model goes live, and no cause for alarm after."""
    for reason, rejected in report["rejected_by_reason"].items():
        if reason not in HARMLESS and rejected > rejections.NOTABLE_SHARE * report["examples"]:
            cause, mend = rejections.cause(reason), rejections.mend(reason)
            yield f"It rejected {count(rejected, 'record')}: {cause}. {mend}".rstrip()
    outcomes, baselines = report["outcomes"], report["baseline_mistakes"]
    if outcomes and (share := quality.positive_share(report)) in (0, 1):
        yield f"Every label was {'positive' if share else 'negative'}: check --label and --positive."
    if outcomes and baselines["previous"] < min(report["served_mistakes"], baselines["majority"] / 2):
        yield "Labels come in runs, so the previous label would make a good field."
