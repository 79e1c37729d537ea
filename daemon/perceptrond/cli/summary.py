"""A report in plain words: whether the model is good, what to change, what it catches, and then the rest."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mistakebound.join.delays import Delay
from perceptrond.logs import escaped
from perceptrond.wording import Report, advice, bounds, labels, promise, quality, thresholds
from perceptrond.wording.spelling import count, percent, sentence

_WIDEST = 100
_MOST_FIELDS, _MOST_CLASSES = 8, 10
_FEWEST_TO_RANK = 10  # A class's examples. The status page has the same.

Parts = Iterator[RenderableType]


def print_summary(
    report: Report, delay: Delay | None = None, to_stderr: bool = False, early_labels: int = 0
) -> None:
    console = Console(stderr=to_stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST)

    def show(part: RenderableType, indent: int = 0) -> None:
        for line in console.render_lines(Padding(part, (0, 0, 0, indent)), pad=False):
            console.print("".join(segment.text for segment in line).rstrip())

    sections = {"Late labels": _late_labels(report, delay, early_labels)}
    if report["examples"]:
        verdict = quality.verdict(report)
        console.print(Text(verdict.finding, style="bold"))
        if verdict.evidence:
            show(verdict.evidence)
        sections = {
            "What to change": _changes(report),
            "Promise": _promise(report),
            "Thresholds": _thresholds(report),
            "Classes, the worst first": _classes(report),
            "Quality of the predictions": _quality(report),
            "Fields": _fields(report),
            **sections,
            "Bounds": bounds.in_two_lines(report),
        }
    show(" ".join(_counts(report)))
    for title, section in sections.items():
        if parts := list(section):
            console.print(Text(f"\n{title}", style="bold"))
        for part in parts:
            show(part, indent=2)


def _counts(report: Report) -> Iterator[str]:
    yield f"Learned from {count(report['examples'], 'example')}."
    if report["rejected"]:
        reasons = sorted(report["rejected_by_reason"].items(), key=lambda item: -item[1])
        listed = ", ".join(f"{n:,} {reason}" for reason, n in reasons)
        yield f"Rejected {count(report['rejected'], 'record')}: {listed}."
    if report["entities"] is not None:
        forgotten = f". Forgotten: {report['entity_evictions']:,}" * bool(report["entity_evictions"])
        yield f"Entities remembered: {report['entities']:,}{forgotten}."


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], names: Sequence[int] = (0,)) -> Table:
    """The columns of `names` wrap, and the rest hold figures. Cells beyond the last heading are left out."""
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for at, heading in enumerate(headings):
        if at in names:
            table.add_column(heading, overflow="fold")
        else:
            table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(escaped(cell)) for cell in row[: len(headings)]))
    return table


def _changes(report: Report) -> Parts:
    made = report["promise"]
    changes = [
        *(escaped(sentence(warning)) for warning in report["warnings"]),
        *(text for _, text in advice.troubles(report)),
        made and promise.hollowness(report, made["records"], made["bold"]),
        thresholds.advice(report),
        *advice.tips(report),
    ]
    listed = Table.grid("", "", padding=(0, 1))
    listed.columns[1].overflow = "fold"
    for change in filter(None, changes):
        listed.add_row("-", Text(change))
    yield listed if listed.rows else "Nothing stands out."


def _promise(report: Report) -> Parts:
    if report["promise"]:
        said = promise.wording(report["promise"])
        yield f"{said.verdict}: {said.target}."
        yield _table(["", "", ""], said.results, names=(0, 2))
        yield said.slack


def _thresholds(report: Report) -> Parts:
    if rows := thresholds.rows(report):
        yield _table(thresholds.HEADINGS, rows)
    if served := thresholds.in_force(report):
        yield served + " To hold such a figure steady as the stream changes, use --promise." * bool(rows)


def _classes(report: Report) -> Parts:
    if not (classes := report["classes"]):
        return
    worst = sorted(classes, key=lambda each: (each["examples"] < _FEWEST_TO_RANK, each["recall"] or 0))
    rows = (
        [
            each["name"],
            f"{each['examples']:,}",
            percent(each["recall"]),
            percent(each["precision"]),
            "".join(each["mistaken_for"][:1]),
        ]
        for each in worst[:_MOST_CLASSES]
    )
    yield _table(["", "Examples", "Recall", "Precision", "Most often taken for"], rows, names=(0, 4))
    yield from _more(len(classes) - _MOST_CLASSES)


def _quality(report: Report) -> Parts:
    recent = report["recent"]
    lately = [f"Last {recent['examples']:,}"] if 0 < recent["examples"] < report["examples"] else []
    spans = quality.mistake_ratios(report), quality.mistake_ratios(recent)
    mistakes = {
        "served": "Mistakes",
        "majority": "  by guessing the commonest label",
        "previous": "  by repeating the previous label",
    }
    figures = quality.figures(report)
    rows = [[name, *values] for name, values in figures.items()]
    rows += [[name, *(percent(span[key] or 0) for span in spans)] for key, name in mistakes.items()]
    yield _table(["", "In all", *lately], rows)
    yield " ".join(f"{name}: {quality.MEANINGS[name]}." for name in ("AUC", "Log loss") if name in figures)
    if report["promise"]:
        yield promise.NOT_THE_DECISIONS


def _fields(report: Report) -> Parts:
    if not (fields := report["fields"]):
        return
    rows = (
        [field["name"], field["kind"], percent(field["importance"]), percent(field["missing_ratio"])]
        for field in fields[:_MOST_FIELDS]
    )
    yield _table(["", "Read as", "Importance", "Missing lately"], rows)
    yield from _more(len(fields) - _MOST_FIELDS)


def _late_labels(report: Report, delay: Delay | None, early: int) -> Parts:
    if facts := labels.facts(report, delay):
        yield _table(["", ""], facts.items())
    if early:
        yield f"Unmatched so far, since no record has had their id: {count(early, 'label')}."
    if report["waiting_records"]:
        yield labels.UNLABELLED[report["unlabelled_is"]]


def _more(left_out: int) -> Parts:
    if left_out > 0:
        yield f"--json has {left_out:,} more."
