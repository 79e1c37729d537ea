"""perceptrond restore"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from perceptrond.cli.options import connection_options, group_options, json_option, print_json
from perceptrond.cli.types import EXISTING_FILE, whole_number
from perceptrond.settings import Connection, GroupSettings


@click.command()
@click.argument("file", type=EXISTING_FILE)
@connection_options
@group_options
@click.option("--model", type=whole_number(0), help="The model to replace. By default, the backup's own.")
@json_option
def command(
    file: Path, connection: Connection, group: GroupSettings, model: int | None, as_json: bool
) -> None:
    """Replace a stopped group's model with a snapshot FILE.

    The model goes on from --start-from. Without that, a backup goes on from where it was taken, so that it
    learns no record twice.
    """
    from perceptrond.kafka.cluster import Cluster
    from perceptrond.service.backup import count_models, restore
    from perceptrond.state.files import read_snapshot

    data = read_snapshot(file)
    with closing(Cluster(connection)) as cluster:
        if not _given("models"):
            group = replace(group, models=count_models(cluster, group.group) or group.models)
        places = restore(cluster, group, data, model, from_saved_place=not _given("start_from"))
    restored = [
        {"model": number, "topic": topic, "partition": partition, "offset": offset}
        for number, offsets in places.items()
        for (topic, partition), offset in offsets.items()
    ]
    if as_json:
        print_json({"group": group.group, "models": list(places), "offsets": restored})
        return
    click.echo(f"Restored model {', '.join(map(str, places))} of the group {group.group}.")
    for place in restored:
        click.echo(
            "Model {model} goes on from offset {offset:,} of {topic}, partition {partition}.".format(**place)
        )


def _given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT
