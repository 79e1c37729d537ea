"""The process around the loop: signals, the web server and systemd."""

import gc
import logging
import signal
from dataclasses import replace
from types import FrameType

from mistakebound.learner.learner import Learner
from mistakebound.model.warm_up import EVERY_PART
from mistakebound.settings import Settings
from perceptrond import pipeline
from perceptrond.choice import Choice
from perceptrond.files import grid
from perceptrond.kafka import scanning
from perceptrond.service import allocator
from perceptrond.service.loop import Loop
from perceptrond.service.systemd import Notifier
from perceptrond.settings import Connection, GroupSettings, MessageSettings, WebSettings
from perceptrond.web.published import Board
from perceptrond.web.server import serve

log = logging.getLogger(__name__)


def prepare(like: Settings = EVERY_PART) -> None:
    """Load all the compiled code that a daemon needs, or compile it. A saved model may bring any part."""
    pipeline.prepare(replace(EVERY_PART, multiclass=like.multiclass, entity=like.entity))
    scanning.load()


def prepare_all() -> None:
    """For an image, in which nothing should have to compile."""
    for multiclass in (False, True):
        prepare(Settings(multiclass=multiclass, entity=("who",)))
        learner = Learner(Settings(budget=2 if multiclass else None, multiclass=multiclass))
        for budget in (3, 4):
            learner.reconfigure(Settings(budget=budget, multiclass=multiclass))
    grid.load()


def run(
    connection: Connection,
    group: GroupSettings,
    messages: MessageSettings,
    choice: Choice,
    web: WebSettings,
) -> None:
    """Learn until SIGTERM or SIGINT."""
    allocator.keep_little()
    board, notifier = Board(group.models), Notifier()
    with serve(board, web) as url:
        log.info("serving", extra={"url": url})
        prepare(Settings(multiclass=choice.given.get("multiclass", False)))
        gc.freeze()  # Or every full collection walks all that the imports have made.
        signals: list[int] = []

        def note(number: int, _: FrameType | None) -> None:
            signals.append(number)

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, note)
        loop = Loop(connection, group, messages, choice, board)
        notifier.ready()
        try:
            while not signals:
                loop.turn()
                notifier.beat()
                notifier.status(board.not_ready or ("learning" if board.owned else "standing by"))
            log.info("stopping", extra={"signal": signal.Signals(signals[0]).name})
        finally:
            notifier.stopping()
            loop.close()
    log.info("stopped")
