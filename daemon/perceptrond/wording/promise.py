"""What a promise says, how it has gone, and what it has cost."""

from typing import NamedTuple

from perceptrond.wording import Report
from perceptrond.wording.quality import positive_share
from perceptrond.wording.spelling import count, percent

# As in the alert: a promise is hollow if it takes under this share of the bold actions that it could.
_HOLLOW_SHARE = 0.05
ENOUGH_CHANCES = 200
_EXAMPLES_TO_SETTLE = 1000

BREACH = "The promise has been breached. That is a bug in perceptrond: please report it."


class _Kind(NamedTuple):
    target: str
    achieved: str
    bad: str
    counted: str


_KINDS = {
    "error": _Kind("at most {} of answers are wrong", "wrong", "wrong answers", "answer"),
    "precision": _Kind("at least {} of flags are right", "right", "false flags", "flag"),
    "recall": _Kind("at least {} of positives are flagged", "caught", "missed positives", "positive"),
    "flags": _Kind("at most {} of records are flagged", "flagged", "flags", "record"),
}


class Wording(NamedTuple):
    target: str
    results: list[str]
    slack: str
    verdict: str


def wording(promise: Report) -> Wording:
    kind = _KINDS[promise["kind"]]
    target = f"{100 * promise['target']:.6g}%"
    slack = (
        f"Any stretch of the stream may hold up to {promise['slack'] + promise['forgiven']:,.0f} more "
        f"{kind.bad} than {target} allows. The worst so far held {promise['worst_window']:,.0f} more."
    )
    if promise["slack"] > promise["allowance"] + promise["corrections"] + promise["overdraft"] + 1:
        slack += " The slack grows with the most labels that were ever awaited at once."
    if promise["corrections"] >= 1:
        slack += f" Labels that were corrected later make up {promise['corrections']:,.0f} of the slack."
    if promise["unverified"]:
        slack += f" It leaves out {count(promise['unverified'], 'decision')} whose label never came."
    return Wording(kind.target.format(target), _results(promise), slack, _verdict(promise))


def _verdict(promise: Report) -> str:
    """With its price, in the decisions' own figures."""
    price = [
        words.format(percent(promise[name]))
        for name, words in (
            ("recall", "caught {} of the positives"),
            ("precision", "were right in {} of their flags"),
        )
        if promise[name] is not None
    ]
    return ("Kept." if promise["kept"] else "Not kept.") + (
        f" The decisions {', and '.join(price)}." if price else ""
    )


def _results(promise: Report) -> list[str]:
    name, records, counted = promise["kind"], promise["records"], promise["counted"]
    kind, results = _KINDS[name], []
    if counted:
        shown = promise["bad"] if name in ("error", "flags") else counted - promise["bad"]
        results.append(f"{percent(shown / counted)} {kind.achieved}, of {count(counted, kind.counted)}")
    if records and name != "flags":
        acted = records - promise["bold"] if name == "recall" else promise["bold"]
        verb = "answered" if name == "error" else "flagged"
        results.append(f"{percent(acted / records)} {verb}, of {count(records, 'record')}")
    return results


def chances_a_record(report: Report) -> float:
    """The share of records on which a perfect model would be bold."""
    promise = report["promise"]
    if promise["kind"] == "precision":
        return positive_share(report)
    return float(promise["epsilon"]) if promise["kind"] == "flags" else 1.0


def hollowness(report: Report, records: int, bold: int) -> str | None:
    """If so few bold actions among so many records keep the promise only by doing next to nothing."""
    chances = records * chances_a_record(report)
    if (
        report["examples"] < _EXAMPLES_TO_SETTLE
        or chances < ENOUGH_CHANCES
        or bold >= _HOLLOW_SHARE * chances
    ):
        return None
    how = {
        "error": f"answering almost nothing: {bold:,}",
        "recall": f"flagging almost everything: {records - bold:,}",
    }.get(report["promise"]["kind"], f"flagging almost nothing: {bold:,}")
    return (
        f"The promise is kept only by {how} of the last {records:,} records. "
        "Loosen --promise, or give the model better fields."
    )
