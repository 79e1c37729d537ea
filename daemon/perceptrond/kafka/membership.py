"""Which models are this process's. The group subscribes to the state topic, whose partitions are the models.

Membership decides who should write. It is the transactional id that stops anyone else.
"""

import logging
import threading
import time
import uuid
from collections.abc import Collection
from typing import Any

from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor

from perceptrond.kafka.clients import close_consumer, open_consumer
from perceptrond.kafka.failures import Interrupted, translated
from perceptrond.kafka.patches import coordinator_of
from perceptrond.kafka.timing import TIMING, milliseconds
from perceptrond.settings import Connection

log = logging.getLogger(__name__)


class _Assignor(CooperativeStickyAssignor):
    """Unlike a rebalance listener, an assignor also hears of a standby's join, which brings nothing."""

    def __init__(self, member: "Membership") -> None:
        super().__init__()
        self._member = member

    def metadata(self, topics: Any) -> Any:
        if self._member._expelled():
            self.member_assignment = None  # Or it would claim models that are now another's.
        return super().metadata(topics)

    def on_assignment(self, assignment: Any, generation: int) -> None:
        super().on_assignment(assignment, generation)
        self._member._on_assignment(assignment.partitions())


class Membership:
    """`serve` needs a thread of its own: the library restarts a join that nobody is waiting for."""

    def __init__(self, connection: Connection, group: str, state_topic: str) -> None:
        self.client_id = f"perceptrond-{uuid.uuid4().hex[:12]}"
        self.assigned: frozenset[int] | None = None  # None while it is no member.
        self._connection = connection
        self._group = group
        self._state_topic = state_topic
        self._consumer: Any = None
        self._held: frozenset[int] = frozenset()
        self._held_at = time.monotonic()
        self._released = threading.Condition()

    def hold(self, models: Collection[int]) -> None:
        """Say, at each turn of the loop, which models have work that a handover should wait for."""
        self._held_at = time.monotonic()
        if self._held != frozenset(models):
            with self._released:
                self._held = frozenset(models)
                self._released.notify()

    def serve(self, stop: threading.Event) -> None:
        """Be a member until `stop`, then leave the group."""
        while not stop.is_set():
            try:
                self._attend(stop)
            except Interrupted as error:
                log.debug("joining the group again", extra={"cause": str(error)})
            stop.wait(TIMING.retry)

    def _attend(self, stop: threading.Event) -> None:
        if self._loop_is_stuck():
            return
        self._consumer = open_consumer(
            self._connection,
            [self._state_topic],
            client_id=self.client_id,
            group_id=self._group,
            partition_assignment_strategy=[_Assignor(self)],
            session_timeout_ms=milliseconds(TIMING.session),
            heartbeat_interval_ms=milliseconds(TIMING.heartbeat),
            max_poll_interval_ms=milliseconds(TIMING.deadline),
        )
        try:
            with translated("join the group", "Read"):
                self._consumer.subscribe([self._state_topic])
                self._poll(stop)
        finally:
            self.assigned = None
            close_consumer(self._consumer)

    def _poll(self, stop: threading.Event) -> None:
        coordinator = coordinator_of(self._consumer)
        last_contact = time.monotonic()
        while not (stop.is_set() or self._loop_is_stuck()):
            if coordinator.rejoining:
                # Or the library forgets a join that new metadata began, and never sends a heartbeat again.
                coordinator.request_rejoin()
            self._consumer.poll(timeout_ms=1000 if coordinator.need_rejoin() else 200)
            if self._expelled():
                self.assigned = None
            if coordinator.coordinator_id is not None:
                last_contact = time.monotonic()
            elif time.monotonic() - last_contact > TIMING.deadline:
                # The brokers' addresses or the credentials may have changed, which only a new client sees.
                raise Interrupted("The group's coordinator cannot be found")

    def _loop_is_stuck(self) -> bool:
        return time.monotonic() - self._held_at > TIMING.stuck

    def _expelled(self) -> bool:
        return bool(self._consumer.group_metadata().generation_id < 0)

    def _on_assignment(self, partitions: list[Any]) -> None:
        for partition in partitions:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # It is never read, but must have a position.
        assigned = self.assigned = frozenset(partition.partition for partition in partitions)
        # The rejoin that follows gives revoked models away, so let them be committed first. This holds up
        # only this client's heartbeats, and for less than a session.
        with self._released:
            self._released.wait_for(lambda: self._held <= assigned, TIMING.session / 2)
