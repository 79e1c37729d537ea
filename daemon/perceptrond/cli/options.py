"""The settings that commands share. Each decorator hands its command one checked object."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import click
from click.core import ParameterSource

from mistakebound.config import KERNELS, SCALES
from perceptrond.cli import conflicts, types
from perceptrond.cli.config import PASSWORD_VARIABLE, Setting
from perceptrond.cli.types import EXISTING_FILE, FIELD, SECONDS, TOPIC, choice, number, whole_number
from perceptrond.errors import UsageError
from perceptrond.settings import Connection, FileFormat, GroupSettings, ModelSettings, WebSettings, flag

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(*declarations: str, **attributes: Any) -> Decorator:
    """Like click.option, and also read from PERCEPTROND_NAME and from --config."""
    return click.option(*declarations, cls=Setting, **{"show_default": True, **attributes})


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


def _bundle(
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
            flags = flag(name) + (f"/--no-{name}" if isinstance(default, bool) else "")
            shown = {} if default in (None, ()) else {"default": default}
            decorated = option(flags, **shown, **attributes)(decorated)
        return decorated

    return decorate


def _setting(kind: Any, help: str, **attributes: Any) -> dict[str, Any]:
    return {"type": kind, "help": help, **attributes}


_RECORD = {
    "label": _setting(FIELD, "The label's field. A dotted path reaches into objects."),
    "positive": _setting(types.LABEL_VALUE, "The label that is positive. Every other is then negative."),
    "ignore": _setting(FIELD, "A field to drop. Repeatable.", multiple=True),
    "categorical": _setting(FIELD, "A field whose values are categories. Repeatable.", multiple=True),
    "text": _setting(FIELD, "A field to split into words. Repeatable.", multiple=True),
    "id": _setting(FIELD, "The field that identifies a record. It is never a feature."),
}
_SCALE = _setting(choice(*SCALES), "With none, the numbers are the vector: keep its norm within 1.")
_MODEL = {
    **_RECORD,
    "budget": _setting(types.BUDGET, "The most support vectors. With none, the textbook algorithm."),
    "scale": _SCALE,
    "window": _setting(whole_number(1), "The sharp bound's longest epoch, in examples."),
    "kernel": _setting(choice(*KERNELS), "designed needs --gamma and --alpha."),
    "gamma": _setting(number("a margin above 0 and below 1", lambda x: 0 < x < 1), "The designed margin."),
    "alpha": _setting(number("a number of at least 1", lambda x: x >= 1), "The designed noise factor."),
    "threshold": _setting(
        number("a probability above 0 and below 1", lambda x: 0 < x < 1, "p"),
        "The probability above which the served label is positive.",
    ),
    "readout": _setting(bool, "Without the readout, learning is faster and predictions are worse."),
    "label_wait": _setting(whole_number(0), "The most records that wait for a late label. Needs --id."),
    "label_timeout": _setting(SECONDS, "The longest wait for a label, in record time."),
    "unlabelled_is": _setting(choice("dropped", "negative"), "What becomes of a record whose wait ends."),
}
_FILE = {
    "format": _setting(choice("csv", "tsv", "jsonl", "json", "libsvm"), "Detected unless given."),
    "encoding": _setting(types.ENCODING, "The file's encoding. Detected unless given."),
    "delimiter": _setting(types.DELIMITER, "What separates a table's cells. Detected unless given."),
    "decimal": _setting(choice(".", ","), "A table's decimal mark. Detected unless given."),
    "header_line": _setting(whole_number(1), "The line with a table's column names. Detected unless given."),
}
_CONNECTION = {
    "brokers": _setting(types.BROKERS, "The brokers to ask first.", multiple=True),
    "security_protocol": _setting(
        choice("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
        "PLAINTEXT (the default), SSL, SASL_PLAINTEXT or SASL_SSL.",
        metavar="NAME",
    ),
    "sasl_mechanism": _setting(
        choice("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
        "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.",
        metavar="NAME",
    ),
    "sasl_username": _setting(str, "The SASL user.", metavar="NAME"),
    "sasl_password_file": _setting(EXISTING_FILE, f"Holds the password. Or set {PASSWORD_VARIABLE}."),
    "tls_ca": _setting(EXISTING_FILE, "The authorities to trust (PEM), in place of the system's."),
    "tls_cert": _setting(EXISTING_FILE, "This client's certificate (PEM), for mutual TLS."),
    "tls_key": _setting(EXISTING_FILE, "That certificate's key (PEM)."),
}
_GROUP = {
    "topic": _setting(TOPIC, "The topic to learn from.", required=True),
    "group": _setting(types.GROUP, "The consumer group. Its state topic is GROUP-state."),
    "models": _setting(whole_number(1, 1024), "The number of models. Partition p feeds model p mod N."),
    "start_from": _setting(types.START, "earliest, latest or a time. For a first start and for restore."),
    "on_data_loss": _setting(choice("stop", "skip"), "What to do when unread records have been deleted."),
    # A transaction may last a minute longer than this, and brokers allow 15 minutes by default.
    "commit_interval": _setting(
        number("a number of seconds above 0, up to 600", lambda x: 0 < x <= 600, "seconds"),
        "The time between commits.",
    ),
    "predictions_topic": _setting(TOPIC, "Where predictions go."),
    "dead_letter_topic": _setting(TOPIC, "Where rejected records go."),
    "labels_topic": _setting(TOPIC, "A second topic, on which late labels arrive."),
    "warm_start": _setting(EXISTING_FILE, "A snapshot to begin from, where there is no saved state."),
}
_WEB = {
    "listen": _setting(types.LISTEN, "The HTTP address."),
    "token_file": _setting(EXISTING_FILE, "Holds the bearer token that POST /predict asks for."),
}


def _model(**values: Any) -> ModelSettings:
    for name in ("ignore", "categorical", "text"):
        values[name] = tuple(sorted(set(values[name])))
    if values.get("kernel", "designed") != "designed":
        # The environment or a shared file may hold these for `plan` and `fit`.
        for name in ("gamma", "alpha"):
            if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
                raise UsageError(f"--{name} needs --kernel designed: no other kernel uses it.")
            values[name] = None
    settings = ModelSettings.of(**values)
    conflicts.check_model(settings)
    return settings


def _optional_connection(brokers: tuple[tuple[str, ...], ...], **values: Any) -> Connection | None:
    if not brokers:
        return None
    password = None if values["sasl_password_file"] else os.environ.get(PASSWORD_VARIABLE) or None
    connection = Connection(sum(brokers, ()), sasl_password=password, **values)
    conflicts.check_connection(connection)
    return connection


def _group(**values: Any) -> GroupSettings:
    group = GroupSettings(**values)
    conflicts.check_group(group, click.get_current_context().params.get("label_wait"))
    return group


_REQUIRED_CONNECTION = {**_CONNECTION, "brokers": {**_CONNECTION["brokers"], "required": True}}

model_options = _bundle("settings", _model, ModelSettings().flat(), _MODEL)
record_options = _bundle("settings", _model, ModelSettings().flat(), _RECORD)
feature_options = _bundle("settings", _model, ModelSettings().flat(), {**_RECORD, "scale": _SCALE})
file_options = _bundle("format", FileFormat, vars(FileFormat), _FILE)
connection_options = _bundle("connection", _optional_connection, vars(Connection), _REQUIRED_CONNECTION)
optional_connection_options = _bundle("connection", _optional_connection, vars(Connection), _CONNECTION)
group_options = _bundle("group", _group, vars(GroupSettings), _GROUP)
group_name_option = option("--group", default=GroupSettings.group, **_GROUP["group"])
web_options = _bundle("web", WebSettings, vars(WebSettings), _WEB)
json_option = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
