"""Which ceilings a model has, and how far to trust each."""

from collections.abc import Iterator
from typing import NamedTuple

from perceptrond.wording import Report
from perceptrond.wording.spelling import percent

_PROOF = " This is a proof, and it holds under the budget."


class Ceiling(NamedTuple):
    bound: Report | None
    proven: bool
    caption: str


def theorem10(report: Report) -> Report | None:
    """The form that holds under the budget, where the kernel has it, and else the paper's own."""
    tight: Report | None = report["theorem10_tight"]
    return tight or report["theorem10"]


def ceilings(report: Report) -> dict[str, Ceiling]:
    """Theorem 10 and the sharp bound. The lower of those that are proofs is the one to read."""
    leading = theorem10(report)
    found = {
        "theorem10": (leading, bool(leading and leading.get("applies", True))),
        "sharp": (report["sharp"], bool(report["sharp"])),
    }
    lowest = min((bound["ratio"] for bound, proven in found.values() if proven), default=1)
    return {
        name: Ceiling(bound, proven, _standing(bound, proven, lowest) if bound else _why_none(name, report))
        for name, (bound, proven) in found.items()
    }


def _standing(bound: Report, proven: bool, lowest: float) -> str:
    if bound["ratio"] >= 1:
        return "over 100%, so it says nothing"
    if not proven:
        return "no proof since the first eviction"
    return "proven: read this one" if bound["ratio"] <= lowest else "proven too, but looser"


def _why_none(name: str, report: Report) -> str:
    if name == "sharp":
        return "comes with the first example"
    if report["kernel"] == "rbf":
        return "does not apply to --kernel rbf"
    return "comes after 32 examples" if report.get("classes") is None else "does not apply to --multiclass"


def of_theorem10(report: Report) -> Iterator[str]:
    bound, proven, caption = ceilings(report)["theorem10"]
    if bound is None:
        yield f"It {caption}."
        return
    reference = " It is a reference and not a proof: this kernel's theorem allows no eviction."
    yield _ceiling(bound, report) + ("" if bound["ratio"] >= 1 else _PROOF if proven else reference)
    witness = (
        f"The best linear rule found misses a margin of γ = {bound['gamma']:.3g} on "
        f"{percent(bound['margin_error_ratio'])} of the examples, and the theorem counts each of those "
        f"{1 + bound['alpha']:.3g} times."
    )
    if bound["noise"] >= 1:
        witness += " That is usual for noisy streams: go by the sharp bound."
    elif bound["ratio"] >= 1 and bound["learning"] >= bound.get("budget", 0):
        witness += " Most of the rest is the cost of learning, which falls as examples come."
    yield witness


def of_sharp_bound(report: Report) -> Iterator[str]:
    sharp, recent = report["sharp"], report["recent"]
    if sharp["ratio"] >= 1:
        yield _ceiling(sharp, report)
        return
    yield _ceiling(sharp, report) + _PROOF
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
    return f"At most {percent(bound['ratio'])} mistakes so far. The Perceptron made {made}."
