"""What `prediction` catches at its threshold, and what it would at others. A promise has its own figures."""

from perceptrond.wording import Report, quality
from perceptrond.wording.spelling import count, percent

HEADINGS = ("--threshold", "Flagged", "Positives caught", "Flags right")
_MOST_ROWS = 7
_FEW_CAUGHT, _ENOUGH_POSITIVES = 0.25, 20


def _useful(report: Report) -> list[Report]:
    if report["promise"] or not report["thresholds"] or quality.positive_share(report) in (0, 1):
        return []
    lowest = min(2 * quality.positive_share(report), 0.1)  # Any lower would flag a great part of the stream.
    return [row for row in report["thresholds"] if row["threshold"] >= lowest and row["flag_ratio"]][
        :_MOST_ROWS
    ]


def rows(report: Report) -> list[list[str]]:
    return [
        [f"{row['threshold']:.3g}", *(percent(row[key]) for key in ("flag_ratio", "recall", "precision"))]
        for row in _useful(report)
    ]


def in_force(report: Report) -> str:
    outcomes = report["outcomes"]
    if report["promise"] or not outcomes:
        return ""
    found = outcomes["true_positive"]
    positives, flags = found + outcomes["false_negative"], found + outcomes["false_positive"]
    if not positives:
        return ""
    right = (
        f"was right in {percent(found / flags)} of its {count(flags, 'flag')} (precision)" if flags else ""
    )
    return (
        f"Over its life it caught {percent(found / positives)} of the {count(positives, 'positive')} "
        f"(recall), and {right or 'flagged nothing'}."
    )


def advice(report: Report) -> str:
    """Where few positives are caught: the threshold that best balances precision and recall, by F1."""
    catching = [row for row in _useful(report) if row["recall"]]
    if not catching or quality.standing(report) == "guessing":
        return ""
    found = report["outcomes"]["true_positive"]
    positives = found + report["outcomes"]["false_negative"]
    best = min(catching, key=lambda row: 1 / row["precision"] + 1 / row["recall"])
    if positives < _ENOUGH_POSITIVES or found / positives > min(_FEW_CAUGHT, best["recall"] / 2):
        return ""
    return (
        f"Few positives are caught. Try --threshold {best['threshold']:.3g}, which would have caught "
        f"{percent(best['recall'])} of them by flagging {percent(best['flag_ratio'])} of the records."
    )
