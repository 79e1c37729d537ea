"""perceptrond undo"""

from contextlib import closing

import click

from perceptrond.cli.connection_options import connection_options
from perceptrond.cli.options import group_name_option, json_option, option, print_json
from perceptrond.cli.types import MOMENT
from perceptrond.errors import UsageError
from perceptrond.settings import Connection


@click.command()
@connection_options
@group_name_option
@option("--from", "start", type=MOMENT, required=True, help="The record time at which the bad labels began.")
@option("--until", "end", type=MOMENT, help="The time from which they were sound again. Unset, now.")
@json_option
def command(connection: Connection, group: str, start: int, end: int | None, as_json: bool) -> None:
    """Make a group forget the labels of a span of time.

    Each model goes back to a checkpoint, and learns on from there without them. The group may be running: it
    goes on answering, and no record gets a second prediction.
    """
    if end is not None and end <= start:
        raise UsageError("--until must be later than --from.")
    from perceptrond.kafka.cluster import Cluster
    from perceptrond.service.undo import undo
    from perceptrond.topics.checkpoints import as_text

    with closing(Cluster(connection)) as cluster:
        span, pasts = undo(cluster, group, start, end)
    since, until = (as_text(moment / 1000) for moment in span)
    models = [
        {"model": number, "examples": past.model.examples, "to_relearn": past.place.to_relearn()}
        for number, past in pasts.items()
    ]
    if as_json:
        print_json({"group": group, "from": since, "until": until, "models": models})
        return
    click.echo(f"The group {group} forgets the labels from {since} until {until}.")
    line = "Model {model} goes on from {examples:,} examples, and reads {to_relearn:,} offsets again."
    for each in models:
        click.echo(line.format(**each))
