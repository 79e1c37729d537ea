"""Which ceilings a model has, and how far to trust each."""

from typing import NamedTuple

from perceptrond.words import Report


class Ceiling(NamedTuple):
    bound: Report | None
    proven: bool
    caption: str


def ceilings(report: Report) -> dict[str, Ceiling]:
    """Theorem 10 and the sharp bound. The lower of those that are proofs is the one to read."""
    theorem10 = report["theorem10"]
    found = {
        "theorem10": (theorem10, bool(theorem10 and theorem10["applies"])),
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
