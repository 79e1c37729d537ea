"""The settings that commands share. Each decorator hands its command one checked object."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import click
from click.core import ParameterSource

from mistakebound.settings import (
    FIELD_LISTS,
    KERNELS,
    SCALES,
    UNLABELLED_IS,
    USUAL_WAIT,
    Conflict,
    Settings,
)
from perceptrond.cli import types
from perceptrond.cli.config import Setting
from perceptrond.cli.types import EXISTING_FILE, FIELD, TOPIC, choice, number, ruled, whole_number
from perceptrond.errors import UsageError
from perceptrond.settings import ROW, FileFormat, GroupSettings, WebSettings, flag

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(*declarations: str, **attributes: Any) -> Decorator:
    """Like click.option, and also read from PERCEPTROND_NAME and from --config."""
    return click.option(*declarations, cls=Setting, **{"show_default": True, **attributes})


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


def bundle(
    keyword: str, build: Callable[..., Any], defaults: Mapping[str, Any], settings: dict[str, dict[str, Any]]
) -> Decorator:
    """Declares a flag for each of `settings`, and passes `build(**their values)` as `keyword`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def bundled(**values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in settings})
            return command(**values, **{keyword: built})

        decorated: Callable[..., Any] = bundled
        for name, attributes in reversed(settings.items()):
            default = defaults.get(name)
            flags = flag(name) + (f"/--no-{name}" if default is True else "")
            shown = {} if default in (None, ()) else {"default": default}
            decorated = option(flags, **shown, **attributes)(decorated)
        return decorated

    return decorate


def setting(kind: Any, help: str, **attributes: Any) -> dict[str, Any]:
    return {"type": kind, "help": help, **attributes}


_RECORD = {
    "label": setting(FIELD, "The label's field. A dotted path reaches into objects."),
    "positive": setting(types.LABEL_VALUE, "The label that is positive. Every other is then negative."),
    "ignore": setting(FIELD, "A field to drop. Repeatable.", multiple=True),
    "categorical": setting(FIELD, "A field whose values are categories. Repeatable.", multiple=True),
    "text": setting(FIELD, "A field to split into words. Repeatable.", multiple=True),
    "time": setting(FIELD, "A field of epoch seconds or milliseconds. Repeatable.", multiple=True),
    "id": setting(FIELD, "The field that identifies a record. It is never a feature."),
}
_SCALE = setting(choice(*SCALES), "With none, the numbers are the vector: keep its norm within 1.")
_MODEL = {
    **_RECORD,
    "weight": setting(FIELD, "The field with a record's weight. It is never a feature."),
    "entity": setting(
        FIELD, "A field that names a card, user or device whose past matters. Repeatable.", multiple=True
    ),
    "max_entities": setting(
        ruled("max_entities", int), "Past this, those seen least recently are forgotten."
    ),
    "multiclass": setting(bool, "Each distinct label is a class. Fixed for a model's life.", is_flag=True),
    "max_classes": setting(ruled("max_classes", int), "With --multiclass, a further label is rejected."),
    "budget": setting(
        ruled("budget", int, "n|none"), "The most support vectors. With none, the textbook algorithm."
    ),
    "scale": _SCALE,
    "window": setting(ruled("window", int), "The sharp bound's longest epoch, in examples."),
    "kernel": setting(choice(*KERNELS), "designed needs --gamma and --alpha."),
    "gamma": setting(ruled("gamma", float, "x"), "The designed margin."),
    "alpha": setting(ruled("alpha", float, "x"), "The designed noise factor."),
    "threshold": setting(
        ruled("threshold", float, "p"),
        "The probability above which the served label is positive.",
    ),
    "readout": setting(bool, "Without the readout, learning is faster and predictions are worse."),
    "trees": setting(bool, "Without the forest, learning is faster and predictions on tables are worse."),
    "explain": setting(ruled("explain", int), "Each prediction lists this many fields that moved it most."),
    "promise": setting(
        types.PROMISE, "A target for each decision: error=0.05, precision=0.9, recall=0.9 or flags=0.01."
    ),
    "promise_slack": setting(
        ruled("promise_slack", float, "s"),
        "The bad decisions that the promise allows on top of its target.",
    ),
    "label_wait": setting(
        ruled("label_wait", int), "The most records that wait for a late label. Needs --id."
    ),
    "label_timeout": setting(
        types.DURATION, "The longest wait for a label, in record time. Turns waiting on."
    ),
    "event_time": setting(FIELD, "When a record happened, in place of Kafka's timestamp. Still a feature."),
    "label_time": setting(FIELD, "When a late label came. By default, the --event-time field."),
    "unlabelled_is": setting(
        choice(*UNLABELLED_IS),
        "What a record with no label is. auto: negative, if only positives get labels.",
    ),
}
_FILE = {
    "format": setting(
        choice("csv", "tsv", "jsonl", "json", "libsvm", "arff", "parquet"), "Detected unless given."
    ),
    "encoding": setting(types.ENCODING, "The file's encoding. Detected unless given."),
    "delimiter": setting(types.DELIMITER, "What separates a table's cells. Detected unless given."),
    "decimal": setting(choice(".", ","), "A table's decimal mark. Detected unless given."),
    "header_line": setting(whole_number(1), "The line with a table's column names. Detected unless given."),
    "no_header": setting(bool, "The table has no line of names. Its columns are named 1, 2, …", is_flag=True),
}
_GROUP = {
    "topic": setting(TOPIC, "The topic to learn from.", required=True),
    "group": setting(types.GROUP, "The consumer group. Its state topic is GROUP-state."),
    "models": setting(whole_number(1, 1024), "The number of models. Partition p feeds model p mod N."),
    "start_from": setting(types.START, "earliest, latest or a time. For a first start and for restore."),
    "on_data_loss": setting(choice("stop", "skip"), "What to do when unread records have been deleted."),
    # A transaction may last a minute longer than this, and brokers allow 15 minutes by default.
    "commit_interval": setting(
        number("a number of seconds above 0, up to 600", lambda x: 0 < x <= 600, "seconds"),
        "The time between commits.",
    ),
    "predictions_topic": setting(TOPIC, "Where predictions go."),
    "dead_letter_topic": setting(TOPIC, "Where rejected records go."),
    "labels_topic": setting(TOPIC, "A second topic, on which late labels arrive."),
    "warm_start": setting(types.FILE_IF_NEEDED, "A snapshot to begin from, where there is no saved state."),
}
_WEB = {
    "listen": setting(types.LISTEN, "The HTTP address."),
    "token_file": setting(EXISTING_FILE, "Holds the bearer token that POST /predict asks for."),
}


def _on_command_line(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _waits_for() -> str | None:
    """The setting that turns waiting on, where --label-wait is left out."""
    context = click.get_current_context()
    if context.get_parameter_source("label_wait") is not ParameterSource.DEFAULT:
        return None
    return next(
        (name for name in ("labels", "label_timeout", "label_delay") if context.params.get(name)), None
    )


def _model(**values: Any) -> Settings:
    given = click.get_current_context().params
    if given.get("label_delay") and not given.get("labels"):
        values["id"] = values["id"] or ROW
    if cause := _waits_for():
        if not values["id"]:
            raise UsageError(f"{flag(cause)} needs --id: the field that joins a late label to its record.")
        values["label_wait"] = USUAL_WAIT
    for name in (*FIELD_LISTS, "entity"):
        values[name] = tuple(sorted(set(values.get(name, ()))))
    if values.get("kernel", "designed") != "designed":
        # The environment or a shared file may hold these for `plan` and `fit`.
        for name in ("gamma", "alpha"):
            if _on_command_line(name):
                raise UsageError(f"--{name} needs --kernel designed: no other kernel uses it.")
            values[name] = None
    if not values.get("promise") and _on_command_line("promise_slack"):
        raise UsageError("--promise-slack needs --promise: without one there is nothing to allow for.")
    if not values.get("multiclass") and _on_command_line("max_classes"):
        raise UsageError("--max-classes needs --multiclass: without it there are two classes.")
    try:
        settings = Settings(**values)
        settings.check_roles()
    except Conflict as conflict:
        raise UsageError(conflict.worded(flag) + ".") from None
    if settings.positive is not None:
        from mistakebound.encoding.labels import TwoLabels

        try:
            TwoLabels(settings.label, settings.positive)
        except ValueError as error:
            raise UsageError(f"--positive: {error}") from None
    return settings


def _group(**values: Any) -> GroupSettings:
    group = GroupSettings(**values)
    group.check_topics()
    if group.labels_topic and click.get_current_context().params.get("label_wait") == 0 and not _waits_for():
        raise UsageError("--labels-topic needs --label-wait N and --id: without them no record waits.")
    return group


model_options = bundle("settings", _model, asdict(Settings()), _MODEL)
demo_options = bundle(
    "settings",
    _model,
    asdict(Settings()),
    {name: _MODEL[name] for name in ("budget", "promise", "promise_slack")},
)
record_options = bundle("settings", _model, asdict(Settings()), _RECORD)
feature_options = bundle("settings", _model, asdict(Settings()), {**_RECORD, "scale": _SCALE})
file_options = bundle("format", FileFormat, vars(FileFormat), _FILE)
group_options = bundle("group", _group, vars(GroupSettings), _GROUP)
group_name_option = option("--group", default=GroupSettings.group, **_GROUP["group"])
web_options = bundle("web", WebSettings, vars(WebSettings), _WEB)
json_option = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
