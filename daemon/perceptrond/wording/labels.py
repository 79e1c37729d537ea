"""How late labels are going, and what becomes of the records that have none."""

from mistakebound.join.delays import Delay
from perceptrond.wording import Report
from perceptrond.wording.spelling import count, duration

UNLABELLED = {
    "undecided": "It is too soon to tell whether a record with no label is negative, so none is learned yet.",
    "negative": "A record with no label is taken for negative, once most labels would have come.",
    "dropped": "A record that gets no label is not learned.",
}


def facts(report: Report, delay: Delay | None) -> dict[str, str]:
    """Empty where every label came with its record. The rarer counts appear once they are not 0."""
    results = report["late_labels"]
    if not (report["waiting_records"] or any(results.values())):
        return {}
    usual = {
        "Matched": results["matched"],
        "Corrected": results["corrected"],
        "Still awaited": report["waiting_records"],
    }
    rarer = {
        "Never came": results["expired"],
        "Withdrawn": results["withdrawn"],
        "Repeated": results["repeated"],
        "Matched no record": results["unmatched"],
        "With a wrong clock": report["wrong_clocks"],
    }
    found = {name: f"{number:,}" for name, number in usual.items()}
    if delay:
        found["Usual delay"] = duration(delay.seconds) if delay.seconds else count(delay.records, "record")
    return found | {name: f"{number:,}" for name, number in rarer.items() if number}
