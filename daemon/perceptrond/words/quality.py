"""Whether the served prediction is any good."""

from perceptrond.words import Report
from perceptrond.words.spelling import percent

TOO_FEW_TO_JUDGE = 200


def verdict(report: Report) -> str:
    """On the recent span of a model that has learned something."""
    recent = report["recent"]
    if report["examples"] < TOO_FEW_TO_JUDGE or not recent["examples"]:
        return "Too few examples to judge the model yet."
    return _by_mistakes(recent)


def _by_mistakes(span: Report) -> str:
    guesses = {"majority": "guessing the commonest label", "previous": "repeating the previous label"}
    best = min(guesses, key=span["baseline_mistakes"].__getitem__)
    served, baseline = (
        n / span["examples"] for n in (span["served_mistakes"], span["baseline_mistakes"][best])
    )
    model = f"The model got {percent(served)} of the last {span['examples']:,} examples wrong"
    if served >= baseline:
        return f"{model}: no better than {guesses[best]} ({percent(baseline)})."
    return f"{model}, against {percent(baseline)} for {guesses[best]}."
