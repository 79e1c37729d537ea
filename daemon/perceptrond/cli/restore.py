"""perceptrond restore"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from perceptrond.cli.connection_options import connection_options
from perceptrond.cli.options import group_options, json_option, option, print_json
from perceptrond.cli.types import EXISTING_FILE, whole_number
from perceptrond.errors import UsageError
from perceptrond.settings import Connection, GroupSettings


@click.command()
@click.argument("file", type=EXISTING_FILE)
@connection_options
@group_options
@click.option("--model", type=whole_number(0), help="The model to replace. By default, the backup's own.")
@option("--resume", is_flag=True, help="Go on from where the backup was taken, in place of --start-from.")
@json_option
def command(
    file: Path, connection: Connection, group: GroupSettings, model: int | None, resume: bool, as_json: bool
) -> None:
    """Replace a stopped group's model with a snapshot FILE.

    The model goes on from --start-from or, with --resume, from where the backup was taken, so that it learns
    no record twice.
    """
    if (
        resume
        and click.get_current_context().get_parameter_source("start_from") is ParameterSource.COMMANDLINE
    ):
        raise UsageError("--resume and --start-from each say where to go on. Give one of them.")
    from perceptrond import snapshots
    from perceptrond.kafka.cluster import Cluster
    from perceptrond.service.backup import count_models, restore

    snapshot = snapshots.read(file)
    with closing(Cluster(connection)) as cluster:
        if not _given("models"):
            group = replace(group, models=count_models(cluster, group.group) or group.models)
        offsets_by_model = restore(cluster, group, snapshot, model, from_saved_place=resume)
    restored = [
        {"model": number, "topic": topic, "partition": partition, "offset": offset}
        for number, offsets in offsets_by_model.items()
        for (topic, partition), offset in offsets.items()
    ]
    if as_json:
        print_json({"group": group.group, "models": list(offsets_by_model), "offsets": restored})
        return
    click.echo(f"Restored model {', '.join(map(str, offsets_by_model))} of the group {group.group}.")
    for each in restored:
        click.echo(
            "Model {model} goes on from offset {offset:,} of {topic}, partition {partition}.".format(**each)
        )


def _given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT
