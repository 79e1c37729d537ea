"""Writes the parts of the manual that come from the code: python -m docs.generate"""

import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import click
import yaml

from benchmarks.tables import filled
from mistakebound import KernelPerceptron
from mistakebound.rejection import Reason
from perceptrond.cli.help import EVERYDAY, SUBJECTS, subject_of
from perceptrond.cli.main import COMMANDS, cli
from perceptrond.web.metric_help import HELP
from perceptrond.wording import rejections

DOCS = Path(__file__).parent
OF_THE_PAPER = "Planning and batch fits"
# Each metric's labels are set where it is sampled. A test compares these with a real scrape.
OF_THE_PROCESS = r"broker_up|ready|last_turn_age_seconds|build_info|\w+_(requests|seconds)_total"
LABELS = {
    "predictor": "mistakes_total|mistake_ratio",
    "bound": r"mistake_bound_\w+",
    "span": r"mistake_\w*ratio|auc|average_precision|baseline_log_loss|log_loss_skill",
    "term": "mistake_bound_term_ratio",
    "outcome": "outcomes_total",
    "reason": "rejected_total",
    "result": "late_labels_total",
    "kind": "promise_info",
    "field": r"field_\w+",
    "class": r"class_\w+",
    "topic,partition": "consumer_lag_records",
    "code": r"\w+_requests_total",
    "version,python": "build_info",
}


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def as_markdown(text: str) -> str:
    return re.sub(r"(?<![`\w])(--[a-z][a-z-]*|PERCEPTROND_\w+)", r"`\1`", text).removesuffix(".")


def commands() -> str:
    rows = [
        [f"`{name}`", as_markdown(cli.get_command(None, name).get_short_help_str(200))] for name in COMMANDS
    ]
    return table(["Command", "What it does"], rows)


def settings() -> str:
    """A table for each of --help's subjects. Commands that take a setting alike share its row."""
    subjects = {subject: defaultdict(list) for subject in (EVERYDAY, *SUBJECTS, OF_THE_PAPER)}
    for name in COMMANDS:
        context = click.Context(cli.get_command(None, name))
        for option in context.command.params:
            if isinstance(option, click.Option):
                row = _setting(option, context)
                own = name in ("plan", "fit") and row not in subjects[subject_of(option)]
                subjects[OF_THE_PAPER if own else subject_of(option)][row].append(name)
    parts = []
    for subject, takers in subjects.items():
        rows = [
            [*row, "all" if tuple(names) == COMMANDS else ", ".join(names)] for row, names in takers.items()
        ]
        parts += [f"### {subject}", table(["Setting", "Meaning", "Commands"], rows)]
    return "\n\n".join(parts)


def _setting(option: click.Option, context: click.Context) -> tuple[str, str]:
    value = "" if option.is_flag else f" {option.make_metavar(context).strip('[]')}"
    value = re.sub("NONE|PAPER|LEAST", lambda word: word[0].lower(), value)  # Typed as they are.
    meaning, default = as_markdown(option.help or ""), option.to_info_dict()["default"]
    if not isinstance(default, bool | None):
        meaning += f". Default: `{default}`"
    return ", ".join(f"`{flag}{value}`" for flag in (*option.opts, *option.secondary_opts)), meaning


def reasons() -> str:
    rows = [[f"`{each}`", rejections.cause(each), as_markdown(rejections.mend(each))] for each in Reason]
    return table(["Reason", "The record is, or has", "Mend"], rows)


def labels_of(metric: str) -> list[str]:
    own = [label for label, metrics in LABELS.items() if re.fullmatch(metrics, metric)]
    return ["model"] * (not re.fullmatch(OF_THE_PROCESS, metric)) + own


def metrics() -> str:
    rows = [
        [f"`{name}{{{','.join(labels_of(name))}}}`".replace("{}", ""), as_markdown(text)]
        for name, text in HELP.items()
    ]
    return table(["Metric", "Value"], rows)


def arguments() -> str:
    names = [name for name in inspect.signature(KernelPerceptron).parameters if name != "own_labels"]
    return textwrap.fill(", ".join(f"`{name}`" for name in names) + ".", 120)


def with_alerts(page: str) -> str:
    """The line under each runbook's heading is its rule's severity and summary."""
    for group in yaml.safe_load((DOCS.parent / "deploy/prometheus/alerts.yml").read_text())["groups"]:
        for rule in group["rules"]:
            summary = re.sub(r"The field \{\{.*\}\}", "A field", rule["annotations"]["summary"])
            after = f", after {rule['for']}" if "for" in rule else ""
            line = f"**{rule['labels']['severity'].capitalize()}{after}.** {summary}"
            page = re.sub(rf"(?<=## {rule['alert']}\n\n).*", line, page)
    return page


def generated() -> dict[Path, str]:
    pages = {name: (DOCS / name).read_text() for name in ("reference.md", "library.md", "alerts.md")}
    for part in (commands, settings, reasons, metrics):
        pages["reference.md"] = filled(pages["reference.md"], part.__name__, part())
    pages["library.md"] = filled(pages["library.md"], "arguments", arguments())
    pages["alerts.md"] = with_alerts(pages["alerts.md"])
    return {DOCS / name: text for name, text in pages.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
