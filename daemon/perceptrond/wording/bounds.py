"""Which ceilings a model has, and what they cover."""

from collections.abc import Iterator
from typing import NamedTuple

from perceptrond.wording import Report, quality
from perceptrond.wording.spelling import percent

BREACH = "The Perceptron has made more mistakes than a bound allows. That is a bug: please report it."
_ROUNDING = 1e-6  # As in the alert.


class Ceiling(NamedTuple):
    bound: Report | None
    caption: str


def ceilings(report: Report) -> dict[str, Ceiling]:
    """Theorem 10 and the sharp bound. The lower is the one to read."""
    return {
        name: Ceiling(
            report[name], _standing(report[name], report) if report[name] else _why_none(name, report)
        )
        for name in ("theorem10", "sharp")
    }


def scope(report: Report) -> str:
    """The sentence that goes beside every bound."""
    late = (
        report["rounds"] > report["examples"]
        or any(report["late_labels"].values())
        or report["waiting_records"]
    )
    what = "mistakes at the moment of learning" if late else "past mistakes"
    covers = f"bound covers only the Perceptron's {what}, not what is served."
    if _serves_badly(report):
        return f"The served predictions are doing badly, and no bound says otherwise. A {covers}"
    return f"A {covers}"


def is_breached(report: Report) -> bool:
    spans = (report, "theorem10"), (report, "sharp"), (report["recent"], "sharp")
    return any(_is_passed(span[name], span) for span, name in spans if span[name])


def _is_passed(bound: Report, span: Report) -> bool:
    return bool(span["mistakes"] / span["rounds"] > bound["ratio"] + _ROUNDING)


def _lowest(report: Report) -> float:
    return float(min((report[name]["ratio"] for name in ("theorem10", "sharp") if report[name]), default=1))


def _serves_badly(report: Report) -> bool:
    return quality.is_poor(report) or (report["served_mistake_ratio"] or 0) > _lowest(report)


def _standing(bound: Report, report: Report) -> str:
    if _is_passed(bound, report):
        return "breached: this is a bug"
    if bound["ratio"] >= 1:
        return "over 100%, so it says nothing"
    if _serves_badly(report):
        return "says nothing of what is served"
    return "proven: read this one" if bound["ratio"] <= _lowest(report) else "proven too, but looser"


def _why_none(name: str, report: Report) -> str:
    if name == "sharp":
        return "comes with the first example"
    if report["kernel"] == "rbf":
        return "does not apply to --kernel rbf"
    return "comes after 32 examples" if report.get("classes") is None else "does not apply to --multiclass"


def in_two_lines(report: Report) -> Iterator[str]:
    names = {"sharp": "the sharp bound", "theorem10": "Theorem 10"}
    proven = [
        f"{percent(report[key]['ratio'])} by {name}"
        for key, name in names.items()
        if report[key] and report[key]["ratio"] < 1
    ]
    ceiling = f"Proven: at most {', and '.join(proven)}." if proven else "No bound is under 100%."
    made = percent(report["mistake_ratio"])
    yield f"The Perceptron erred on {made}. {BREACH if is_breached(report) else ceiling}"
    yield scope(report)
