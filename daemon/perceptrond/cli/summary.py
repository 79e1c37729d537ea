"""A report in plain words, for someone who has not read the paper."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from perceptrond.cli.types import MAX_BUDGET
from perceptrond.words import Report
from perceptrond.words.spelling import count, percent

# Below the first eviction loss a larger budget gains little on real streams. Above the second it helps.
_SMALL_LOSS, _LARGE_LOSS = 0.03, 0.1
_RARE_POSITIVES = 0.05
_WIDEST = 100


def print_summary(report: Report, to_stderr: bool = False) -> None:
    console = Console(stderr=to_stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST)
    console.print(" ".join(_counts(report)))
    if not report["examples"]:
        return
    sections = {
        "Predictions": _predictions,
        "Sharp bound": _sharp_bound,
        "Theorem 10": _theorem10,
        "Budget": _budget,
    }
    for title, section in sections.items():
        console.print(Text(f"\n{title}", style="bold"))
        for part in section(report):
            for line in console.render_lines(Padding(part, (0, 0, 0, 2)), pad=False):
                console.print("".join(segment.text for segment in line).rstrip())


def _counts(report: Report) -> Iterator[str]:
    yield f"Learned from {count(report['examples'], 'example')}."
    if report["rejected"]:
        reasons = sorted(report["rejected_by_reason"].items(), key=lambda item: -item[1])
        listed = ", ".join(f"{n:,} {reason}" for reason, n in reasons)
        yield f"Rejected {count(report['rejected'], 'record')}: {listed}."
    if late := [f"{n:,} {result}" for result, n in report["late_labels"].items() if n]:
        yield f"Late labels: {', '.join(late)}."
    if report["waiting_records"]:
        yield f"Still waiting for a label: {count(report['waiting_records'], 'record')}."


def _predictions(report: Report) -> Iterator[RenderableType]:
    yield _mistakes_table(report)
    outcomes = report["outcomes"]
    if report["waiting_records"] and not outcomes["true_negative"] + outcomes["false_positive"]:
        yield (
            "These counts cover only positives so far. Under --unlabelled-is negative, a record with no "
            "label counts as negative once its wait ends, by --label-wait or --label-timeout."
        )
        return
    served, baseline = report["served_mistakes"], min(report["baseline_mistakes"].values())
    if served < baseline:
        gain = percent(1 - served / baseline)
        yield f"The served prediction made {gain} fewer mistakes than the better baseline."
    else:
        yield (
            "The served prediction did not beat the better baseline. There may be too few examples, or the "
            "fields may say little about the label."
        )
    yield " ".join(_precision_and_recall(outcomes, report["log_loss"]))


def _mistakes_table(report: Report) -> Table:
    recent = report["recent"]
    spans = [report, recent] if 0 < recent["examples"] < report["examples"] else [report]
    table = Table(box=None, pad_edge=False)
    table.add_column()
    for heading in ("mistakes", "rate", f"in the last {recent['examples']:,}")[: len(spans) + 1]:
        table.add_column(heading, justify="right")
    rows = {
        "Served prediction": [span["served_mistakes"] for span in spans],
        "Perceptron, which the bounds are about": [span["mistakes"] for span in spans],
        "Baseline: the commonest label": [span["baseline_mistakes"]["majority"] for span in spans],
        "Baseline: the previous label": [span["baseline_mistakes"]["previous"] for span in spans],
    }
    for name, counts in rows.items():
        rates = [percent(n / span["examples"]) for n, span in zip(counts, spans, strict=True)]
        table.add_row(name, f"{counts[0]:,}", *rates)
    return table


def _precision_and_recall(outcomes: dict[str, int], log_loss: float | None) -> Iterator[str]:
    found = outcomes["true_positive"]
    positives, called = found + outcomes["false_negative"], found + outcomes["false_positive"]
    total = sum(outcomes.values())
    if positives in (0, total):
        yield f"Every label was {'positive' if positives else 'negative'}: check --label and --positive."
        return
    yield f"It found {percent(found / positives)} of the {count(positives, 'positive')} (recall),"
    if called:
        calls = count(called, "positive call")
        yield f"and was right in {percent(found / called)} of its {calls} (precision)."
    else:
        yield "and made no positive call."
    if log_loss is not None:
        yield f"Its log loss is {log_loss:.3g}."
    if positives < _RARE_POSITIVES * total and 2 * found < positives:
        yield "Positives are rare: a lower --threshold finds more of them, with more false alarms."


def _promise(ratio: float, report: Report) -> str:
    if ratio >= 1:
        return f"{percent(ratio)}, which is vacuous: no mistake rate can be above 100%."
    return f"At most {percent(ratio)} mistakes. The Perceptron made {percent(report['mistake_ratio'])}."


def _sharp_bound(report: Report) -> Iterator[str]:
    sharp, recent = report["sharp"], report["recent"]
    if sharp is None:
        yield "There is none yet."
        return
    if sharp["ratio"] >= 1:
        yield f"{_promise(sharp['ratio'], report)} It tightens as examples come."
        return
    yield f"{_promise(sharp['ratio'], report)} This is a proof, and it holds under the budget."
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


def _theorem10(report: Report) -> Iterator[str]:
    bound = report["theorem10"]
    if bound is None:
        if report["kernel"] == "rbf":
            yield "It says nothing under --kernel rbf, where a halfspace of the fields is no witness."
        else:
            yield "There is none yet: it needs a witness, and the first is frozen after 32 examples."
        return
    if bound["applies"]:
        standing = "It is true, and says nothing." if bound["ratio"] >= 1 else "This is a proof."
    else:
        standing = (
            "It is a reference and not a proof, because the theorem is about a Perceptron that never evicts. "
            "Under --budget none it is a proof."
        )
    yield f"{_promise(bound['ratio'], report)} {standing}"
    witness = (
        f"The best halfspace found misses a margin of γ = {bound['gamma']:.3g} on "
        f"{percent(bound['margin_error_ratio'])} of the examples, and the theorem counts each of those "
        f"{1 + bound['alpha']:.3g} times."
    )
    if bound["noise"] >= 1:
        witness += " That is usual for real streams: go by the sharp bound."
    elif bound["ratio"] >= 1:
        witness += " The rest is the cost of learning, which falls as examples come."
    yield witness


def _budget(report: Report) -> Iterator[str]:
    held, budget, loss = (
        count(report["support_vectors"], "support vector"),
        report["budget"],
        report["eviction_loss"],
    )
    if budget is None:
        yield f"None. The model holds {held}, and each mistake adds one, so it slows as it grows."
        return
    if not report["evictions"]:
        yield f"{held} of at most {budget:,}. Nothing was evicted, so a larger budget would change nothing."
        return
    if loss < _SMALL_LOSS:
        advice = "A larger budget would gain little."
    elif budget >= MAX_BUDGET:
        advice = "The budget is at its largest, so try to --ignore fields that say little."
    else:
        gain = "is likely to help" if loss > _LARGE_LOSS else "may help a little"
        advice = f"A larger budget {gain}, at a cost in speed: try --budget {min(2 * budget, MAX_BUDGET)}."
    yield (
        f"{held} of at most {budget:,}. {count(report['evictions'], 'eviction')} threw away "
        f"{percent(loss)} of what was learned. {advice}"
    )
