"""Whether the served probabilities are any good. Mistakes cannot tell: they depend on --threshold.

The limits are those of the alerts in deploy/prometheus/alerts.yml.
"""

from typing import Literal, NamedTuple

from perceptrond.wording import Report
from perceptrond.wording.spelling import percent

Standing = Literal["unknown", "guessing", "fallen", "ranking", "sound"]

# The base rate's log loss, summed: 290 examples of two even labels, or about 30 of a rare one.
_ENOUGH_TO_JUDGE = 200
_LEAST_SKILL, _LEAST_AUC, _HARMFUL_SKILL, _CLEAR_SKILL = 0.02, 0.65, -0.1, 0.1

MEANINGS = {
    "AUC": "how often a positive outscores a negative, where guessing gives 0.5",
    "Average precision": "the share of flags that are right, averaged over every threshold",
    "Log loss": "how far the probabilities were from the labels, so lower is better",
    "Log loss of guessing": "that of giving every record each label's usual share",
}
MENDS = {
    "guessing": "The predictions are no better than guessing each label's usual share. "
    "See whether fields have gone missing, and check --label, --ignore and --text.",
    "fallen": "The predictions have lost over half of their usual lead on guessing. "
    "See whether a field or the labelling has changed.",
    "ranking": "Go by the order of the probabilities, not by their size: use --promise rather than a fixed "
    "--threshold. They are often off while positives are few or their labels are late.",
}


class Verdict(NamedTuple):
    finding: str
    evidence: str


def skill(span: Report) -> float | None:
    """The share of the base rate's log loss that the model saves."""
    baseline = span.get("baseline_log_loss")
    return 1 - span["log_loss"] / baseline if baseline else None


def standing(report: Report) -> Standing:
    recent = report["recent"]
    now, usual = skill(recent), skill(report)
    if now is None or usual is None or recent["baseline_log_loss"] * recent["examples"] < _ENOUGH_TO_JUDGE:
        return "unknown"
    if now < _LEAST_SKILL and (recent["auc"] or 0) < _LEAST_AUC:
        return "guessing"
    if usual > _CLEAR_SKILL and now < usual / 2:
        return "fallen"
    return "ranking" if now < _LEAST_SKILL else "sound"


def is_poor(report: Report) -> bool:
    """Whether an alert would fire."""
    found = standing(report)
    is_harmful = found == "ranking" and (skill(report["recent"]) or 0) < _HARMFUL_SKILL
    return is_harmful or found in ("guessing", "fallen")


def verdict(report: Report) -> Verdict:
    recent, found = report["recent"], standing(report)
    if found == "unknown":
        return Verdict("Too few examples of each label to judge the model.", "")
    saved = skill(recent) or 0.0
    better = "hardly better" if saved > 0 else "no better"
    finding = {
        "guessing": f"The model is {better} than guessing.",
        "fallen": "The model has got worse.",
        "ranking": f"The model ranks records better than guessing, but its probabilities are {better}.",
        "sound": "The model beats guessing.",
    }[found]
    auc = "" if recent["auc"] is None else f"AUC {recent['auc']:.3f} and "
    usual = f" Over its life it has had {_against(skill(report) or 0.0)}." * (found == "fallen")
    span = f"over the last {recent['examples']:,} examples"
    return Verdict(finding, f"{auc}{_against(saved)} log loss than guessing, {span}.{usual}")


def _against(saved: float) -> str:
    return f"{percent(abs(saved))} {'less' if saved > 0 else 'more'}"


def figures(report: Report) -> dict[str, list[str]]:
    """Each that the model has, over its life and lately."""
    spans = report, report["recent"]
    rows = {
        "AUC": [_decimal(span.get("auc")) for span in spans],
        "Average precision": [_decimal(span.get("average_precision")) for span in spans],
        "Log loss": [_decimal(span.get("log_loss")) for span in spans],
        "Log loss of guessing": [_decimal(span.get("baseline_log_loss")) for span in spans],
    }
    return {name: values for name, values in rows.items() if values != ["–", "–"]}


def positive_share(report: Report) -> float:
    outcomes = report["outcomes"]
    return float((outcomes["true_positive"] + outcomes["false_negative"]) / max(sum(outcomes.values()), 1))


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}" if value < 0.1 else f"{value:.3f}"


def mistake_ratios(span: Report) -> dict[str, float | None]:
    """The Perceptron's are a share of its rounds, as its bounds are."""
    judged = {"served": span["served_mistakes"], **span["baseline_mistakes"]}
    ratios = {name: count / span["examples"] if span["examples"] else None for name, count in judged.items()}
    return {"perceptron": span["mistakes"] / span["rounds"] if span["rounds"] else None, **ratios}
