"""perceptrond inspect"""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mistakebound.settings import Settings
from perceptrond.cli.connection_options import optional_connection_options
from perceptrond.cli.options import group_name_option, json_option, option, print_json
from perceptrond.cli.types import EXISTING_FILE, MOMENT, OUTPUT_FILE, whole_number
from perceptrond.errors import UsageError
from perceptrond.logs import escaped
from perceptrond.settings import Connection, flag

if TYPE_CHECKING:
    from mistakebound.model.model import Model
    from perceptrond.service.backup import Saved


@click.command()
@click.argument("file", type=EXISTING_FILE, required=False)
@optional_connection_options
@group_name_option
@click.option("--model", type=whole_number(0), help="Only this one of a group's models.")
@click.option("--save", type=OUTPUT_FILE, help="Export the model to this file, as a backup.")
@option("--checkpoint", type=MOMENT, help="Its last checkpoint up to that time, and not its last commit.")
@json_option
def command(
    file: Path | None,
    connection: Connection | None,
    group: str,
    model: int | None,
    save: Path | None,
    checkpoint: int | None,
    as_json: bool,
) -> None:
    """Show a saved model, from a snapshot FILE or a group's state topic.

    A running group is not disturbed: this shows its last commit.
    """
    if file is None and connection is None:
        raise UsageError("Name a snapshot file, or a group's state with --brokers and --group.")
    if file and checkpoint is not None:
        raise UsageError("--checkpoint needs --brokers and --group: a file holds one state.")
    from perceptrond import snapshots
    from perceptrond.cli.summary import print_summary
    from perceptrond.service.backup import Saved

    if file:
        models = [Saved(snapshots.load(snapshots.read(file)))]
    else:
        assert connection is not None
        models = _from_state_topic(connection, group, model, checkpoint, one=save is not None)
    if save:
        snapshots.write(save, models[0].model.save(models[0].model.place))
    if as_json:
        print_json({"models": [_described(saved.model) | _history(saved) for saved in models]})
        return
    for saved in models:
        click.echo(_heading(saved.model))
        history = _history(saved)
        for span in history.get("forgotten", ()):
            click.echo("Forgotten: the labels from {from} until {until}".format(**span))
        for each in history.get("checkpoints", ()):
            click.echo("Checkpoint: {time}, after {examples:,} examples".format(**each))
        print_summary(saved.model.report(flag), saved.model.label_delay)


def _from_state_topic(
    connection: Connection, group: str, model: int | None, at: int | None, *, one: bool
) -> list["Saved"]:
    from perceptrond.kafka.cluster import Cluster
    from perceptrond.service.backup import read_models, saved_models

    with closing(Cluster(connection)) as cluster:
        if one and model is None and (count := saved_models(cluster, group)) > 1:
            raise UsageError(f"A file holds one model, and the group has {count}. Choose one with --model.")
        models = list(read_models(cluster, group, model, at))
    if not models:
        which = "a model" if model is None else f"model {model}"
        raise UsageError(f"The group {group} has not saved {which} yet. Start it with `perceptrond run`.")
    return models


def _described(saved: "Model") -> dict[str, Any]:
    import msgspec

    settings = asdict(saved.settings)
    return {**saved.report(flag), "settings": settings, "place": msgspec.to_builtins(_shown(saved))}


def _history(saved: "Saved") -> dict[str, list[dict[str, Any]]]:
    from perceptrond.topics.checkpoints import as_text

    spans = [
        {"from": as_text(start / 1000), "until": as_text(end / 1000)} for start, end in saved.model.forgotten
    ]
    history: dict[str, list[dict[str, Any]]] = {"forgotten": spans} if spans else {}
    if saved.checkpoints is not None:
        history["checkpoints"] = [
            {"time": as_text(each.time), "examples": each.examples} for each in saved.checkpoints
        ]
    return history


def _heading(saved: "Model") -> str:
    place = saved.place
    lines = [
        f"Model {saved.number}"
        + (f" of {place.models}, counted from 0" if place and place.models > 1 else "")
    ]
    defaults = asdict(Settings())
    changed = {
        name.replace("_", "-"): value
        for name, value in asdict(saved.settings).items()
        if value != defaults[name]
    }
    lines.append(
        "Settings: " + (", ".join(f"{name} = {value!r}" for name, value in changed.items()) or "the defaults")
    )
    for name, topic in place.topics.items() if place else ():
        offsets = ", ".join(f"{offset:,} in partition {number}" for number, offset in topic.offsets.items())
        lines.append(f"Next offsets in {name}: {offsets or 'none'}")
    return "\n".join(map(escaped, lines))


def _shown(saved: "Model") -> object:
    """Its place in the input, without the group's own book-keeping."""
    names = "models", "topics", "topic", "labels_topic"
    return saved.place and {name: getattr(saved.place, name) for name in names}
