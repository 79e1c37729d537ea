"""Whether the budget in force is large enough. The model's life may have known others."""

from mistakebound.settings import MAX_BUDGET
from perceptrond.wording import Report
from perceptrond.wording.spelling import count, percent

# Below the first eviction loss a larger budget gains little on real streams. Above the second it helps.
_SMALL_LOSS, _LARGE_LOSS = 0.03, 0.1
_ENOUGH_EVICTIONS = 50
_MOSTLY = 0.75


def is_too_small(report: Report) -> bool:
    recent = report["recent"]
    loses_much = recent["evictions"] >= _ENOUGH_EVICTIONS and recent["eviction_loss"] > _LARGE_LOSS
    return loses_much and not _rests_on_words(report)


def _rests_on_words(report: Report) -> bool:
    """Each word has a weight of its own, which no eviction takes away."""
    return bool(sum(field["importance"] for field in report["fields"] if field["kind"] == "text") > _MOSTLY)


def advice(report: Report) -> str:
    budget, evictions, loss = (
        report["budget"],
        report["recent"]["evictions"],
        report["recent"]["eviction_loss"],
    )
    if budget is None:
        return "No budget: each mistake adds a support vector, so the model slows as it grows."
    if not evictions:
        when = "lately at this size" if report["evictions"] else "so far"
        return f"Nothing was evicted {when}, so there is no call for a larger budget."
    if loss < _SMALL_LOSS:
        mend = "A larger budget would gain little."
    elif _rests_on_words(report):
        mend = "The predictions rest on words, which need no budget, so a larger one would gain little."
    elif budget >= MAX_BUDGET:
        mend = "The budget is at its largest, so try to --ignore fields that say little."
    else:
        gain = "is likely to help" if loss > _LARGE_LOSS else "may help a little"
        mend = f"A larger budget {gain}, at a cost in speed: try --budget {min(2 * budget, MAX_BUDGET)}."
    lost = percent(loss) if loss < 1 else "more than all"
    return f"The last {count(evictions, 'eviction')} threw away {lost} of what was learned meanwhile. {mend}"
