"""The settings that commands share. Each decorator hands its command one checked object."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

import click
from click.core import ParameterSource

from mistakebound.settings import (
    DATE_ORDERS,
    FIXED,
    KERNELS,
    SCALES,
    UNLABELLED_IS,
    Settings,
)
from perceptrond.choice import Choice
from perceptrond.cli import types
from perceptrond.cli.config import Setting
from perceptrond.cli.types import EXISTING_FILE, FIELD, TOPIC, OrNone, choice, number, ruled, whole_number
from perceptrond.errors import UsageError
from perceptrond.settings import FileFormat, GroupSettings, WebSettings, flag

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
    "text": setting(FIELD, "A field that is only its words. Repeatable.", multiple=True),
    "time": setting(FIELD, "A field of epoch times, of any size. Repeatable.", multiple=True),
    "date_order": setting(
        choice(*DATE_ORDERS), "For a date such as 03/04/2026, where nothing else settles it."
    ),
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
    "start_from": setting(
        types.START, "earliest, latest or a time. Unset, a snapshot's own place, or else earliest."
    ),
    "on_data_loss": setting(choice("stop", "skip"), "What to do when unread records have been deleted."),
    # A transaction may last a minute longer than this, and brokers allow 15 minutes by default.
    "commit_interval": setting(
        number("a number of seconds above 0, up to 600", lambda x: 0 < x <= 600, "seconds"),
        "The time between commits.",
    ),
    "predictions_topic": setting(OrNone(TOPIC), "Where predictions go."),
    "dead_letter_topic": setting(OrNone(TOPIC), "Where rejected records go."),
    "labels_topic": setting(OrNone(TOPIC), "A second topic, on which late labels arrive."),
    "warm_start": setting(types.FILE_IF_NEEDED, "A snapshot to begin from, where there is no saved state."),
    "keep_checkpoints": setting(OrNone(types.DURATION), "How far back undo can go, or none."),
}
_WEB = {
    "listen": setting(types.LISTEN, "The HTTP address."),
    "token_file": setting(EXISTING_FILE, "Holds the bearer token that POST /predict asks for."),
}


def _sources(names: Iterable[str]) -> dict[str, ParameterSource | None]:
    """Of those that were given."""
    sources = {name: click.get_current_context().get_parameter_source(name) for name in names}
    return {name: source for name, source in sources.items() if source is not ParameterSource.DEFAULT}


def _choice(**values: Any) -> Choice:
    sources, others = _sources(values), click.get_current_context().params
    given = {
        name: tuple(sorted(set(value) - {None})) if isinstance(value, tuple) else value
        for name, value in values.items()
        if name in sources
    }
    if given.get("positive") is not None:
        from mistakebound.encoding.labels import TwoLabels

        try:
            TwoLabels(values["label"], given["positive"])
        except ValueError as error:
            raise UsageError(f"--positive: {error}") from None
    typed = [name for name, source in sources.items() if source is ParameterSource.COMMANDLINE]
    labels_from = next((name for name in ("labels", "label_delay") if others.get(name)), None)
    choice = Choice(given, list(values), typed, labels_from)
    choice.check_alone()
    return choice


def _model(**values: Any) -> Settings:
    return _choice(**values).over()


def _group(**values: Any) -> GroupSettings:
    group = GroupSettings(**values, left_out=frozenset(values.keys() - _sources(values)))
    group.check_topics()
    return group


def _with_ways_back(settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Whatever is unset by default, and may change, takes none."""
    return {
        name: each | {"type": OrNone(each["type"])}
        if getattr(Settings, name) in (None, ()) and name not in FIXED
        else each
        for name, each in settings.items()
    }


_MODEL = _with_ways_back(_MODEL)
model_options = bundle("choice", _choice, asdict(Settings()), _MODEL)
demo_options = bundle(
    "settings",
    _model,
    asdict(Settings()),
    {name: _MODEL[name] for name in ("budget", "promise", "promise_slack")},
)
record_options = bundle("settings", _model, asdict(Settings()), {name: _MODEL[name] for name in _RECORD})
feature_options = bundle(
    "settings", _model, asdict(Settings()), {name: _MODEL[name] for name in (*_RECORD, "scale")}
)
file_options = bundle("format", FileFormat, vars(FileFormat), _FILE)
group_options = bundle("group", _group, {**vars(GroupSettings), "keep_checkpoints": "3d"}, _GROUP)
group_name_option = option("--group", default=GroupSettings.group, **_GROUP["group"])
web_options = bundle("web", WebSettings, vars(WebSettings), _WEB)
json_option = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
