"""The daemon's loop. One turn never waits for long, whatever the broker does."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import NamedTuple

from perceptrond.choice import Choice
from perceptrond.counters import Counters
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.delivering import Courier
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.membership import Membership
from perceptrond.kafka.timing import TIMING
from perceptrond.service.follower import Follower
from perceptrond.service.owned_model import OwnedModel
from perceptrond.service.takeover import Takeover
from perceptrond.service.watcher import Watcher
from perceptrond.settings import Connection, GroupSettings, MessageSettings
from perceptrond.snapshots import Place
from perceptrond.threads import spawn
from perceptrond.topics.layout import input_topics, state_topic
from perceptrond.web.published import Board, Inlet, Routine

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
# A turn takes no further model's step after this long. The next turn begins with those that it left out.
TURN_SECONDS = 0.25
LEAVING_SECONDS = 1.5


class Setback(NamedTuple):
    """Why a model is not being learned."""

    cause: str
    at: float
    since: float  # The first in a row.


class Loop:
    def __init__(
        self,
        connection: Connection,
        group: GroupSettings,
        messages: MessageSettings,
        choice: Choice,
        board: Board,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._cluster = cluster = Cluster(connection)
        self._board = board
        self._topic = group.topic
        self._clock = clock
        self._watcher = Watcher(cluster, group, choice, clock)
        self._membership = Membership(connection, group.group, state_topic(group.group))
        self._messages, self._choice = messages, choice
        self._work_as(group)
        self._stop = threading.Event()
        self._services = {"watcher": self._serve("watcher", self._watcher.serve)}
        self._arriving: dict[int, Future[OwnedModel]] = {}
        self._owned: dict[int, OwnedModel] = {}
        self._setbacks: dict[int, Setback] = {}
        self._assigned: frozenset[int] | None = None
        self._busy = False
        self._places: dict[int, Place] = {}  # Of each model's last commit. It is replaced whole.

    def _work_as(self, group: GroupSettings) -> None:
        """At first as it is given, and then with what the group has saved."""
        cluster, member, board = self._cluster, self._membership, self._board
        self._follower = Follower(cluster, group, self._choice, member)
        self._take_over = Takeover(
            cluster, group, self._messages, self._choice, member.client_id, self._clock
        )
        self._courier = Courier(cluster.connection, input_topics(group))
        board.inlet = Inlet(group, self._courier)
        board.counters = board.counters + [Counters() for _ in range(len(board.counters), group.models)]

    def turn(self) -> None:
        """Raises Failure for what cannot pass by itself."""
        self._board.beat()
        self._tend_services()
        self._follow_assignment()
        self._share_places()
        self._step_models()
        self._update_board()

    def close(self) -> None:
        """Commit what can be committed in time, and leave the group."""
        self._board.not_ready = Routine("stopping")
        try:
            for owned in self._owned.values():
                owned.release()
            wait([owned.writer.ended for owned in self._owned.values()], TIMING.last_commit)
            for model, owned in self._owned.items():
                if owned.writer.committing:
                    log.warning(
                        "stopping without a commit: the next owner will redo it", extra={"model": model}
                    )
        finally:
            self._courier.give_up()
            self._membership.hold(())
            self._stop.set()
            leaving = [self._services[name] for name in self._services.keys() & {"membership"}]
            wait([*leaving, spawn("close", self._cluster.close)], LEAVING_SECONDS)

    def _serve(self, name: str, serve: Callable[[threading.Event], None]) -> Future[None]:
        return spawn(name, partial(serve, self._stop))

    def _tend_services(self) -> None:
        for service in self._services.values():
            if service.done():
                service.result()
        if self._watcher.layout and "membership" not in self._services:
            self._courier.give_up()
            self._work_as(self._watcher.group)
            self._services["membership"] = self._serve("membership", self._membership.serve)
            self._services["follower"] = self._serve("follower", self._follower.serve)

    def _follow_assignment(self) -> None:
        assigned, layout = self._membership.assigned, self._watcher.layout
        if assigned != self._assigned:
            self._assigned = assigned
            _log_assignment(assigned)
        assigned = assigned or frozenset()
        for model in [model for model, arriving in self._arriving.items() if arriving.done()]:
            self._welcome(model, self._arriving.pop(model))
        for model, owned in list(self._owned.items()):
            if owned.writer.ended.done():
                self._forget(model)
            elif model not in assigned or owned.layout != layout:
                owned.release()
        self._membership.hold(self._owned)
        if layout is None or self._watcher.waiting:
            return
        for model in assigned - self._owned.keys() - self._arriving.keys():
            if model not in self._setbacks or self._clock() - self._setbacks[model].at >= TIMING.retry:
                take_over = partial(self._take_over, model, layout, self._board.counters[model])
                self._arriving[model] = spawn("takeover", take_over)

    def _welcome(self, model: int, arrived: Future[OwnedModel]) -> None:
        try:
            self._owned[model] = arrived.result()
        except Interrupted as error:
            if model not in self._setbacks or str(error) != self._setbacks[model].cause:
                log.warning("cannot take a model over yet: %s", error, extra={"model": model})
            self._set_back(model, error)
        else:
            self._setbacks.pop(model, None)
            self._watcher.rescue.writers[model] = self._owned[model].writer
            self._board.last_commit = {model: time.time(), **self._board.last_commit}

    def _set_back(self, model: int, error: Interrupted) -> None:
        now, last = self._clock(), self._setbacks.get(model)
        self._setbacks[model] = Setback(str(error), now, last.since if last else now)

    def _forget(self, model: int) -> None:
        """After an error, nobody knows whether the commit happened. Restoring settles it."""
        owned = self._owned.pop(model)
        owned.abandon()
        try:
            owned.writer.ended.result()
        except Interrupted as error:
            log.warning("going back to the last commit: %s", error, extra={"model": model})
            self._board.counters[model].failed_commits += 1
            self._set_back(model, error)
        else:
            log.info("released a model", extra={"model": model})

    def _share_places(self) -> None:
        for model, owned in self._owned.items():
            if owned.writer.last:
                self._note_place(model, owned.writer.last[0].place if owned.writer.commits else None)
        for owned in self._owned.values():
            owned.places = self._places

    def _note_place(self, model: int, place: Place | None) -> None:
        if place and place is not self._places.get(model):
            self._places = {**self._places, model: place}

    def _step_models(self) -> None:
        active = {model: owned for model, owned in self._owned.items() if not owned.leaving}
        reading = {model: owned for model, owned in active.items() if not owned.resting}
        # A model that waits for records must not hold up one that has some.
        patience = 0 if self._busy and len(reading) > 1 else IDLE_SECONDS / max(1, len(reading))
        self._busy = False
        deadline = time.monotonic() + TURN_SECONDS
        for model, owned in reading.items():
            self._busy |= owned.learn() or (self._fetch(model, owned, patience) and owned.learn())
            self._owned[model] = self._owned.pop(model)
            if time.monotonic() > deadline:
                break
        for model, owned in active.items():
            if not owned.leaving:
                owned.commit_if_due(self._follower.ends.get(model, 0))
        if not reading:
            time.sleep(IDLE_SECONDS / 10 if self._owned or self._board.not_ready else IDLE_SECONDS)

    def _fetch(self, model: int, owned: OwnedModel, patience: float) -> bool:
        try:
            owned.fetch(patience)
            if owned.silent_since is not None and not self._watcher.waiting:
                silence = self._clock() - max(owned.silent_since, self._watcher.well_since)
                if silence > TIMING.deadline:
                    raise Interrupted("The broker is up, but answers no fetch")
        except Interrupted as error:
            # A takeover checks the place against the topic, and opens new clients.
            log.warning("reading again from a commit: %s", error, extra={"model": model})
            self._set_back(model, error)
            owned.release()
        return not owned.leaving

    def _update_board(self) -> None:
        board = self._board
        while not self._follower.views.empty():
            view = self._follower.views.get()
            board.followed = {**board.followed, view.number: view}
            if view.number not in self._owned:  # Its next owner has read the commit, and so has a copy.
                self._note_place(view.number, view.place)
                self._watcher.rescue.writers.pop(view.number, None)
        for model, owned in self._owned.items():
            if not owned.leaving and (fresh := owned.view_if_due()):
                board.publish(model, fresh)
            board.answers.stand(owned.answered)
            owned.answered = []
            if owned.writer.last_commit:
                board.last_commit = {**board.last_commit, model: owned.writer.last_commit}
        for model in board.owned.keys() - self._owned.keys() - (self._assigned or set()):
            board.followed = {**board.followed, model: board.owned[model]}
            board.withdraw(model)
            board.last_commit = {other: at for other, at in board.last_commit.items() if other != model}
        board.checkpoints = {model: owned.writer.checkpoints for model, owned in self._owned.items()}
        board.lag = {
            (model, *partition): lag
            for model, owned in self._owned.items()
            for partition, lag in owned.lag().items()
        }
        if layout := self._watcher.layout:
            board.partitions = layout.inputs[self._topic].partitions
            board.label_partitions = [*layout.inputs.values()][-1].partitions
        self._note_hold_ups()
        board.broker_up = self._watcher.broker_up
        board.not_ready = self._why_not_ready()

    def _note_hold_ups(self) -> None:
        held_up = {model: owned.held_up for model, owned in self._owned.items() if owned.held_up}
        for model in held_up.keys() - self._board.awaiting_registry.keys():
            log.warning("%s", held_up[model], extra={"model": model})
        for model in (self._board.awaiting_registry.keys() & self._owned.keys()) - held_up.keys():
            log.info("learning again", extra={"model": model})
        self._board.awaiting_registry = held_up

    def _why_not_ready(self) -> str | None:
        if self._watcher.waiting:
            return self._watcher.waiting
        if self._assigned is None:
            return Routine("joining the group")
        for model in sorted(self._assigned):
            owned = self._owned.get(model)
            if owned is None or not owned.writer.commits:
                setback = self._setbacks.get(model)
                # A new cluster, or a rebalance, fails the first few tries.
                if setback and self._clock() - setback.since >= TIMING.session:
                    return f"restoring model {model}. {setback.cause}"
                return Routine(f"restoring model {model}")
            if owned.held_up:
                return owned.held_up
        return None if self._follower.caught_up else Routine("reading the other processes' models")


def _log_assignment(assigned: frozenset[int] | None) -> None:
    if assigned is None:
        log.warning("no longer a member of the group: joining again")
    elif assigned:
        log.info("joined the group", extra={"models": sorted(assigned)})
    else:
        log.info("joined the group as a standby")
