"""A report in plain words, for someone who has not read the paper."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from perceptrond.logs import escaped
from perceptrond.wording import Report, bounds, budget, promise, quality
from perceptrond.wording.labels import UNLABELLED
from perceptrond.wording.spelling import count, percent, sentence

_WIDEST = 100
_LONGEST_NAME = 40
_MOST_THRESHOLDS, _MOST_FIELDS, _MOST_CLASSES = 7, 8, 20
_LATE_LABELS = {
    "matched": "matched a record",
    "corrected": "corrected an earlier label",
    "withdrawn": "withdrawn",
    "repeated": "repeated what had come",
    "unmatched": "unmatched, since no record waited for them",
}

Parts = Iterator[RenderableType]


def print_summary(report: Report, to_stderr: bool = False, early_labels: int = 0) -> None:
    console = Console(stderr=to_stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST)
    early = [f"Unmatched so far, since no record has had their id: {count(early_labels, 'label')}."]
    console.print(" ".join([*_counts(report), *early * bool(early_labels)]))
    if not report["examples"]:
        return
    sections = {
        "Warnings": _warnings,
        "Predictions": _predictions,
        "Promise": _promise,
        "Thresholds": _thresholds,
        "Classes": _classes,
        "Fields": _fields,
        "Bounds": bounds.of_both,
        "Theorem 10": bounds.of_theorem10,
        "Sharp bound": bounds.of_sharp_bound,
        "Budget": _budget,
    }
    for title, section in sections.items():
        if parts := list(section(report)):
            console.print(Text(f"\n{title}", style="bold"))
        for part in parts:
            for line in console.render_lines(Padding(part, (0, 0, 0, 2)), pad=False):
                console.print("".join(segment.text for segment in line).rstrip())


def _counts(report: Report) -> Iterator[str]:
    yield f"Learned from {count(report['examples'], 'example')}."
    if report["rejected"]:
        reasons = sorted(report["rejected_by_reason"].items(), key=lambda item: -item[1])
        listed = ", ".join(f"{n:,} {reason}" for reason, n in reasons)
        yield f"Rejected {count(report['rejected'], 'record')}: {listed}."
    results = report["late_labels"]
    if late := [f"{results[result]:,} {words}" for result, words in _LATE_LABELS.items() if results[result]]:
        yield f"Late labels: {', '.join(late)}."
    if results["expired"]:
        yield f"The wait ended with no label for {count(results['expired'], 'record')}."
    if report["entities"] is not None:
        forgotten = f". Forgotten: {report['entity_evictions']:,}" * bool(report["entity_evictions"])
        yield f"Entities remembered: {report['entities']:,}{forgotten}."
    if report["waiting_records"]:
        yield f"Still waiting for a label: {count(report['waiting_records'], 'record')}."
        yield UNLABELLED[report["unlabelled_is"]]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Names, then figures. Cells beyond the last heading are left out."""
    table = Table(box=None, pad_edge=False)
    table.add_column(headings[0], max_width=_LONGEST_NAME, overflow="ellipsis")
    for heading in headings[1:]:
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(*(Text(escaped(cell)) for cell in row[: len(headings)]))
    return table


def _warnings(report: Report) -> Parts:
    for warning in report.get("warnings", ()):
        yield escaped(sentence(warning))


def _predictions(report: Report) -> Parts:
    outcomes, recent = report["outcomes"], report["recent"]
    lately = [f"last {recent['examples']:,}"] if 0 < recent["examples"] < report["examples"] else []
    yield quality.verdict(report)
    if quality.standing(report) == "guessing":
        yield "The fields may say little about the label: check --label, --ignore and --text."
    figures = [[name, *values] for name, values in quality.figures(report).items()]
    yield _table(["", "in all", *lately], [*figures, *_mistakes(report)])
    if outcomes is None:
        return
    scope = ["That is `prediction`, by --threshold: the decisions are below."] if report["promise"] else []
    yield " ".join([*_precision_and_recall(outcomes), *scope])
    baselines = report["baseline_mistakes"]
    if baselines["previous"] < min(report["served_mistakes"], baselines["majority"] / 2):
        yield "Labels come in runs, so the previous label would make a good field."


def _mistakes(report: Report) -> Iterator[list[str]]:
    spans = quality.mistake_ratios(report), quality.mistake_ratios(report["recent"])
    rows = {
        "served": "served prediction",
        "perceptron": "Perceptron, as bounded below",
        "majority": "guessing the commonest label",
        "previous": "repeating the previous label",
    }
    for predictor, name in rows.items():
        yield [f"Mistakes: {name}", *(percent(ratios[predictor] or 0) for ratios in spans)]


def _precision_and_recall(outcomes: dict[str, int]) -> Iterator[str]:
    found = outcomes["true_positive"]
    positives, called = found + outcomes["false_negative"], found + outcomes["false_positive"]
    if positives in (0, sum(outcomes.values())):
        yield f"Every label was {'positive' if positives else 'negative'}: check --label and --positive."
        return
    yield f"It found {percent(found / positives)} of the {count(positives, 'positive')} (recall),"
    if called:
        calls = count(called, "positive call")
        yield f"and was right in {percent(found / called)} of its {calls} (precision)."
    else:
        yield "and made no positive call."


def _promise(report: Report) -> Parts:
    if not (made := report["promise"]):
        return
    target, results, slack, verdict = promise.wording(made)
    yield sentence(target)
    yield verdict
    if results:
        yield f"Achieved: {'; '.join(results)}."
    yield slack
    if not made["kept"]:
        yield promise.BREACH
    if hollow := promise.hollowness(report, made["records"], made["bold"]):
        yield hollow


def _thresholds(report: Report) -> Parts:
    if report["promise"] or not report.get("thresholds"):
        return
    lowest = min(2 * quality.positive_share(report), 0.1)  # Any lower would flag a great part of the stream.
    useful = [row for row in report["thresholds"] if row["threshold"] >= lowest and row["flag_ratio"]]
    if not useful:
        return
    rows = (
        [f"{row['threshold']:.3g}", *(percent(row[key]) for key in ("precision", "recall", "flag_ratio"))]
        for row in useful[:_MOST_THRESHOLDS]
    )
    yield _table(["--threshold", "precision", "recall", "flagged"], rows)
    yield "To hold one of these steady as the stream changes, use --promise."


def _classes(report: Report) -> Parts:
    if not (classes := report.get("classes")):
        return
    rows = (
        [each["name"], f"{each['examples']:,}", percent(each["precision"]), percent(each["recall"])]
        for each in classes[:_MOST_CLASSES]
    )
    yield _table(["", "examples", "precision", "recall"], rows)
    yield from _more(len(classes) - _MOST_CLASSES)


def _fields(report: Report) -> Parts:
    if not (fields := report.get("fields")):
        return
    rows = (
        [field["name"], field["kind"], percent(field["importance"]), percent(field["missing_ratio"])]
        for field in fields[:_MOST_FIELDS]
    )
    yield _table(["", "read as", "importance", "missing lately"], rows)
    yield from _more(len(fields) - _MOST_FIELDS)


def _more(left_out: int) -> Parts:
    if left_out > 0:
        yield f"--json has {left_out:,} more."


def _budget(report: Report) -> Parts:
    most = f" of at most {report['budget']:,}" if report["budget"] else ""
    yield f"{count(report['support_vectors'], 'support vector')}{most}. {budget.advice(report)}"
