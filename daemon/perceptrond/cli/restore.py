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
@option("--resume", is_flag=True, help="The default: go on from the snapshot's place, with no --start-from.")
@json_option
def command(
    file: Path, connection: Connection, group: GroupSettings, model: int | None, resume: bool, as_json: bool
) -> None:
    """Replace a group's model with a snapshot FILE.

    The model goes on from the snapshot's place, so that it learns no record twice, or from --start-from. The
    group may be running: it goes on answering, and no record gets a second prediction.
    """
    if (
        resume
        and click.get_current_context().get_parameter_source("start_from") is ParameterSource.COMMANDLINE
    ):
        raise UsageError("--resume and --start-from each say where to go on. Give one of them.")
    from perceptrond import snapshots
    from perceptrond.kafka.cluster import Cluster
    from perceptrond.service.backup import restore

    snapshot = snapshots.read(file)
    with closing(Cluster(connection)) as cluster:
        pasts = restore(cluster, replace(group, start_from=None) if resume else group, snapshot, model)
    restored = [
        {"model": number, "topic": topic, "partition": partition, "offset": offset}
        for number, (_, place, _) in pasts.items()
        for topic in (place.topic, place.labels_topic)
        for partition, offset in place.offsets(topic).items()
    ]
    if as_json:
        print_json({"group": group.group, "models": list(pasts), "offsets": restored})
        return
    click.echo(f"Restored model {', '.join(map(str, pasts))} of the group {group.group}.")
    for each in restored:
        click.echo(
            "Model {model} goes on from offset {offset:,} of {topic}, partition {partition}.".format(**each)
        )
