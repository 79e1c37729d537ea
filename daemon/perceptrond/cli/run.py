"""perceptrond run"""

import os
import signal

import click

from perceptrond.choice import Choice
from perceptrond.cli.connection_options import connection_options
from perceptrond.cli.message_options import message_options
from perceptrond.cli.options import group_options, model_options, web_options
from perceptrond.settings import Connection, GroupSettings, MessageSettings, WebSettings


@click.command()
@connection_options
@group_options
@message_options
@model_options
@web_options
def command(
    connection: Connection,
    group: GroupSettings,
    messages: MessageSettings,
    choice: Choice,
    web: WebSettings,
) -> None:
    """Learn from a Kafka topic, and serve metrics and predictions.

    Each record is learned exactly once, through crashes and restarts. Start more processes with the same
    --group to share the models, or to stand by. A setting that is left out keeps its saved value.
    """
    # Until the loop begins there is nothing to save, and the compiler may swallow an exception.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    from perceptrond.service.process import run

    run(connection, group, messages, choice, web)
