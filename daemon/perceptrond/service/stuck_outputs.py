"""Notices a transaction that never ends on an output topic. Commits succeed, but no reader gets past it."""

import logging
from collections.abc import Callable

from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import output_topics

log = logging.getLogger(__name__)


class Stalls:
    """It only warns: the transaction may be another producer's, and may have been meant to commit."""

    def __init__(self, cluster: Cluster, group: GroupSettings, clock: Callable[[], float]) -> None:
        self._cluster = cluster
        self._topics = output_topics(group)
        self._clock = clock
        self._longest_transaction = group.commit_interval + TIMING.transaction_slack
        self._looked_at = clock()
        self._open: set[tuple[Partition, int]] = set()
        self._reported: set[tuple[Partition, int]] = set()

    def look_if_due(self) -> None:
        """Looks are further apart than a transaction of ours can last, so one seen twice is stuck."""
        if not self._topics or self._clock() - self._looked_at <= self._longest_transaction:
            return
        try:
            now_open = set(self._cluster.open_transactions(self._topics).items())
        except Interrupted:  # An output partition without a leader shows in the commits that fail.
            return
        finally:
            self._looked_at = self._clock()
        stuck = now_open & self._open
        for partition, offset in sorted(stuck - self._reported):
            log.warning(
                "A transaction has been open for over %g s, and read_committed readers cannot get past it. "
                "If `kafka-transactions.sh find-hanging` lists it, end it with the same tool: `abort`.",
                self._longest_transaction,
                extra={"topic": partition.topic, "partition": partition.number, "offset": offset},
            )
        self._open, self._reported = now_open, stuck
