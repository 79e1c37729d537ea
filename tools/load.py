"""The chaos run's traffic. Model 0 gets labelled records, and model 1 late labels on another topic."""

import contextlib
import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon
from tools.processes import wait_until

TOPIC, LABELS = "events", "labels"
MODELS, PARTITIONS = 2, 4
LATE_MODEL = 1
TICK_SECONDS, RECORDS_A_TICK = 0.125, 40
DELAY_TICKS = 8
# Ten seconds' worth, so that a backlog loses labels unless it is merged in the right order.
LABEL_WAIT = 1600
TICKS_A_CHANGE = 8  # So seldom that no turn waits for corrections, and the labels' order is the learning's.
TOKEN, FIRST_DECIDED = "chaos", 10**9
STRAY = "stray"  # Begins the id of a record that gets no label, or of a label that has no record.


class Load:
    """The audit trusts the topics, and not this producer."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._stop = threading.Event()
        self._wrong_clocks: queue.SimpleQueue[tuple[str, int, int]] = queue.SimpleQueue()
        self._strays = itertools.count()
        self._daemons: Sequence[Daemon] = ()
        self._may_decide = threading.Semaphore(0)
        self._deciding = True
        self._decided: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()  # Their labels.
        self.answers: dict[str, str | None] = {}  # By id. None where a failed try may have given another.

    def use_what_is_new(self, daemons: Sequence[Daemon]) -> None:
        """From now on it corrects and withdraws labels, and sends some records through /decide."""
        self._daemons = daemons

    def send_strays(self, topic: str, time_ms: int, count: int) -> None:
        """Messages in a row with a wrong time. Having no partner, they should cost no match."""
        self._wrong_clocks.put((topic, time_ms, count))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with ThreadPoolExecutor(2) as pool:
            producing, deciding = pool.submit(self._produce), pool.submit(self._decide)
            try:
                yield
            finally:
                self._stop.set()
            producing.result()
            deciding.result()

    def _decide(self) -> None:
        """Each daemon in turn, until it has answered. Its clock may be wrong, so not many in a row."""
        try:
            for number in itertools.count():
                while not self._may_decide.acquire(timeout=TICK_SECONDS):
                    if self._stop.is_set():
                        return
                [record] = traffic.records(1, FIRST_DECIDED + number)
                daemon = self._daemons[number % len(self._daemons)]
                ask = partial(daemon.post, f"/decide?model={LATE_MODEL}", traffic.unlabelled(record), TOKEN)
                status, answer = ask()
                if status != 200:
                    wait_until(lambda: ask()[0] == 200, "a decision", 300)  # noqa: B023
                self.answers[record["id"]] = answer if status == 200 else None
                while self._may_decide.acquire(blocking=False):
                    pass
                self._decided.put({"id": record["id"], "label": record["label"]})
        finally:
            self._deciding = False

    def _produce(self) -> None:
        labels: deque[list[dict[str, Any]]] = deque()
        with traffic.producer(self._broker, delivery_timeout_ms=300_000) as producer:
            for tick in itertools.count():
                began = time.monotonic()
                if not self._stop.is_set():
                    labels.append(self._changed(self._send_records(producer, tick), tick))
                    self._send_strays(producer)
                elif self._deciding or not self._decided.empty():
                    labels.append(self._labels_of_decided())
                elif not labels:
                    return
                if len(labels) > DELAY_TICKS or self._stop.is_set():
                    # One partition, so it records the order of learning.
                    for label in labels.popleft():
                        _send(producer, LABELS, label, LATE_MODEL)
                producer.flush()  # So that an outage cannot let one topic overtake the other.
                time.sleep(max(0, began + TICK_SECONDS - time.monotonic()))

    def _changed(self, labels: list[dict[str, Any]], tick: int) -> list[dict[str, Any]]:
        if self._daemons:
            self._may_decide.release()
            if tick % TICKS_A_CHANGE == 0:
                labels[1]["label"] = None
                labels.append(labels[0] | {"label": not labels[0]["label"]})
        return labels + self._labels_of_decided()

    def _labels_of_decided(self) -> list[dict[str, Any]]:
        return [self._decided.get() for _ in range(self._decided.qsize())]

    def _send_records(self, producer: Any, tick: int) -> list[dict[str, Any]]:
        """Returns the labels that it has held back."""
        held = []
        for number, record in enumerate(traffic.records(RECORDS_A_TICK, tick * RECORDS_A_TICK)):
            if number % MODELS == LATE_MODEL:
                held.append({"id": record["id"], "label": record.pop("label")})
            # One partition a tick for each model, so that the order is the same when they are read again.
            _send(producer, TOPIC, record, (number % MODELS + MODELS * tick) % PARTITIONS)
        _send(producer, TOPIC, b"bad %d" % tick, tick % PARTITIONS)
        return held

    def _send_strays(self, producer: Any) -> None:
        while not self._wrong_clocks.empty():
            topic, time_ms, count = self._wrong_clocks.get()
            for number in itertools.islice(self._strays, count):
                rest = {"label": True} if topic == LABELS else dict.fromkeys("abcd", 0.5)
                _send(producer, topic, {"id": f"{STRAY}{number}", **rest}, LATE_MODEL, time_ms)


def _send(producer: Any, topic: str, message: Any, partition: int, time_ms: int | None = None) -> None:
    value, key = traffic.encoded(message), traffic.key_of(message)
    producer.send(topic, value, key, partition=partition, timestamp_ms=time_ms)
