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
NOT_THE_DECISIONS = "These figures are of `prediction`. Those of `decision` are under the promise."


class _Kind(NamedTuple):
    target: str
    bad: str


_KINDS = {
    "error": _Kind("at most {} of answers are wrong", "wrong answers"),
    "precision": _Kind("at least {} of flags are right", "false flags"),
    "recall": _Kind("at least {} of positives are flagged", "missed positives"),
    "flags": _Kind("at most {} of records are flagged", "flags"),
}


class Result(NamedTuple):
    name: str
    share: str
    among: str = ""


class Wording(NamedTuple):
    target: str
    results: list[Result]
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
    return Wording(
        kind.target.format(target), _results(promise), slack, "Kept" if promise["kept"] else "Not kept"
    )


def _results(promise: Report) -> list[Result]:
    """What was promised, then its price, all in the decisions' own figures."""
    kind, records, counted, bad = (promise[key] for key in ("kind", "records", "counted", "bad"))
    acted = records - promise["bold"] if kind == "recall" else promise["bold"]
    shares = {
        "Answered" if kind == "error" else "Flagged": (
            acted / records if records else None,
            records,
            "record",
        ),
        "Positives caught": (promise["recall"], 0, ""),
        "Flags right": (promise["precision"], 0, ""),
    }
    own = {
        "error": ("Answers wrong", bad, "answer"),
        "precision": ("Flags right", counted - bad, "flag"),
        "recall": ("Positives caught", counted - bad, "positive"),
        "flags": ("Flagged", bad, "record"),
    }
    name, number, noun = own[kind]
    shares.pop(name, None)
    shares = {name: (number / counted if counted else None, counted, noun)} | shares
    return [
        Result(name, percent(share), f"of {count(among, noun)}" if among else "")
        for name, (share, among, noun) in shares.items()
        if share is not None
    ]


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
