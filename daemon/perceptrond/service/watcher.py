"""Keeps looking at the group's topics. It is also the probe: to a consumer, a dead broker looks idle."""

import logging
import threading
import time
from collections.abc import Callable

from perceptrond.choice import Choice
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.timing import TIMING
from perceptrond.pipeline import prepare
from perceptrond.service.foreign_group import check_group
from perceptrond.service.lost_state import Rescue
from perceptrond.service.recall import recalled
from perceptrond.service.stuck_outputs import Stalls
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import Layout, MissingTopic, check_state_topic, find_layout
from perceptrond.web.published import Routine

log = logging.getLogger(__name__)


class Watcher:
    def __init__(
        self,
        cluster: Cluster,
        group: GroupSettings,
        choice: Choice,
        clock: Callable[[], float] = time.monotonic,
    ):
        self._cluster = cluster
        self._choice = choice
        self.group = group  # Once there is a layout, with what was left out as it is saved.
        self._recalled = False
        self._clock = clock
        self._stalls = Stalls(cluster, group, clock)
        self.layout: Layout | None = None  # The last good one.
        self.rescue = Rescue(cluster, group)
        self.broker_up: bool | None = None
        self.waiting: str | None = Routine("connecting")  # What keeps the group from working, if anything.
        self._reason = ""
        self.well_since = clock()

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._look()
            stop.wait(TIMING.retry if self.waiting else TIMING.probe)

    def _look(self) -> None:
        try:
            if self.layout is None:
                check_group(self._cluster, self.group)
                self._recall()
            elif self.rescue.is_needed(self.layout):
                self._wait("Putting the models back, since the state topic has been deleted", broker_up=True)
                self.layout = self.rescue.put_back(self.layout)
            layout = find_layout(self._cluster, self.group)
            if self.layout and layout.state.id != self.layout.state.id:
                return  # Deleted since the check above. The next look sees to it.
            if self.layout is None:
                check_state_topic(self._cluster, self.group.group)
                self._warn_of_idle_models(layout)
        except MissingTopic as missing:
            self._wait(str(missing), broker_up=True)
        except Interrupted as error:
            self._wait("Waiting for the broker", error, broker_up=False)
        else:
            if self.waiting:
                self.well_since = self._clock()
                log.info("connected", extra={"brokers": ",".join(self._cluster.connection.brokers)})
            self.layout, self.broker_up, self.waiting = layout, True, None
            self._stalls.look_if_due()

    def _recall(self) -> None:
        if not self._recalled:
            self.group, settings = recalled(self._cluster, self.group, self._choice)
            self._stalls = Stalls(self._cluster, self.group, self._clock)
            self.rescue, self._recalled = Rescue(self._cluster, self.group), True
            if settings and settings.multiclass and "multiclass" not in self._choice.given:
                prepare(settings)

    def _wait(self, reason: str, cause: object = "", *, broker_up: bool) -> None:
        text = f"{reason}. {cause}" if cause else reason
        # The cause of one outage changes from look to look.
        if not self.waiting or reason != self._reason:
            log.warning("%s", text)
        self.waiting, self._reason, self.broker_up = text, reason, broker_up

    def _warn_of_idle_models(self, layout: Layout) -> None:
        partitions = layout.inputs[self.group.topic].partitions
        if partitions < layout.models:
            log.warning(
                "some models will learn nothing, since --models is more than the topic's partitions",
                extra={"models": layout.models, "partitions": partitions},
            )
