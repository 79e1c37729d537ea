"""`perceptrond demo`: the daemon on River's Shuttle stream, paced for watching, with no broker."""

import itertools
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from mistakebound.settings import Settings
from perceptrond.cli import types
from perceptrond.cli.options import demo_options, option, web_options
from perceptrond.settings import WebSettings

if TYPE_CHECKING:
    from perceptrond.web.published import Board

TURN_SECONDS = 0.2
MAX_BATCH = 4096


@click.command()
@option("--rate", type=types.number("a rate above 0", lambda x: x > 0), default=250, help="Records a second.")
@demo_options
@web_options
def command(rate: float, settings: Settings, web: WebSettings) -> None:
    """Watch the daemon learn River's Shuttle stream. It needs no broker."""
    _on_stop(lambda *_: os._exit(0))  # The compiler may swallow an exception.
    with suppress(KeyboardInterrupt):
        from perceptrond.web.published import Board
        from perceptrond.web.server import serve

        board = Board()
        with serve(board, web) as url:
            click.echo(f"Watch it learn at {url} (Ctrl-C stops it)")
            _learn_shuttle(board, settings, rate)
            # A second pass would flatter every figure, since the model has seen the answers.
            board.note = "The Shuttle stream has ended. The final model still answers POST /predict."
            click.echo(f"{board.note} Ctrl-C stops it.", err=True)
            while True:
                board.beat()
                time.sleep(TURN_SECONDS)


def _on_stop(handler: Callable[..., Any]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _learn_shuttle(board: "Board", settings: Settings, rate: float) -> None:
    from river.datasets import Shuttle

    from perceptrond.pipeline import Pipeline, prepare
    from perceptrond.web.published import Routine

    board.not_ready = Routine("preparing the compiled code, which takes up to a minute the first time")
    prepare(settings)
    _on_stop(signal.default_int_handler)
    pipeline = Pipeline(settings, counters=board.counters[0])
    stream = Shuttle()
    records = ({**features, settings.label: label} for features, label in stream)
    board.note = f"Demo: finding the anomalies among {stream.n_samples:,} readings from a space shuttle."

    learned, started = 0, time.monotonic()
    while learned < stream.n_samples:
        due = int(min(1 + (time.monotonic() - started) * rate - learned, MAX_BATCH))
        pipeline.process(list(itertools.islice(records, due)))
        learned += due
        board.publish(0, pipeline.view())
        board.not_ready = None
        board.beat()
        if due < MAX_BATCH:
            time.sleep(TURN_SECONDS)
