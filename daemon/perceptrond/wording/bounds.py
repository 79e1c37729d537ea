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
    when = " at the moment of learning each late label, with a correction as one more round" if late else ""
    covers = f"bound covers only the Perceptron's past mistakes{when}: not what is served, nor the future."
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
    return quality.standing(report) in quality.MENDS or (report["served_mistake_ratio"] or 0) > _lowest(
        report
    )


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


def of_theorem10(report: Report) -> Iterator[str]:
    bound, caption = ceilings(report)["theorem10"]
    if bound is None:
        yield f"It {caption}."
        return
    yield _ceiling(bound, report)
    witness = (
        f"The best linear rule found misses a margin of γ = {bound['gamma']:.3g} on "
        f"{percent(bound['margin_error_ratio'])} of the examples, and the theorem counts each of those "
        f"{1 + bound['alpha']:.3g} times."
    )
    if bound["noise"] >= 1:
        witness += " That is usual for noisy streams: go by the sharp bound."
    elif bound["ratio"] >= 1 and bound["learning"] >= bound["budget"]:
        witness += " Most of the rest is the cost of learning, which falls as examples come."
    yield witness


def of_sharp_bound(report: Report) -> Iterator[str]:
    sharp, recent = report["sharp"], report["recent"]
    if not sharp:
        return
    yield _ceiling(sharp, report)
    if sharp["ratio"] >= 1:
        return
    yield (
        f"It adds up from noise ({percent(sharp['noise'])}: what a model frozen earlier could not explain), "
        f"learning ({percent(sharp['learning'])}: the cost of catching up with that model) and "
        f"evictions ({percent(sharp['budget'])})."
    )
    if recent["sharp"] and recent["examples"] < report["examples"]:
        drift = recent["sharp"]["noise"] > 2 * sharp["noise"]
        yield f"Over the last {recent['examples']:,} examples it is {percent(recent['sharp']['ratio'])}." + (
            " The noise there is over twice the average: the stream has probably changed." if drift else ""
        )


def _ceiling(bound: Report, report: Report) -> str:
    if bound["ratio"] >= 1:
        return f"{percent(bound['ratio'])}, which says nothing: no mistake rate can be above 100%."
    made = percent(report["mistake_ratio"])
    proof = "" if _is_passed(bound, report) else " This is a proof, and it holds under the budget."
    return f"At most {percent(bound['ratio'])} mistakes so far. The Perceptron made {made}.{proof}"


def of_both(report: Report) -> Iterator[str]:
    yield scope(report)
    if is_breached(report):
        yield BREACH
