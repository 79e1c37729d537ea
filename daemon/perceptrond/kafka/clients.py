"""Opens kafka-python's clients, so that a failure to connect is quick, named, and leaves no thread behind."""

import contextlib
from collections.abc import Collection
from typing import Any

from kafka import KafkaConsumer, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from perceptrond.kafka.failures import Interrupted, describe, translate
from perceptrond.kafka.security import refusal, security_config
from perceptrond.kafka.timing import TIMING, milliseconds
from perceptrond.settings import Connection

# Where the library's defaults would lose records, or learn aborted ones.
_CONSUMER: dict[str, Any] = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "metrics_enabled": False,
}


class _Connections(KafkaConnectionManager):
    """Gives up once every broker has failed, and with the cause. The original retries, and hides it."""

    def __init__(self, net: Any, **config: Any) -> None:
        super().__init__(net, **config)
        self._failures: dict[str, BaseException] = {}

    def get_connection(self, node_id: Any, *args: Any, **kwargs: Any) -> Any:
        if self.bootstrapped or not self.cluster.is_bootstrap(node_id):
            return super().get_connection(node_id, *args, **kwargs)
        if len(self._failures) == len(self.cluster.bootstrap_brokers()):
            raise _NoBroker(*self._failures.values())
        connection = super().get_connection(node_id, *args, **kwargs)
        connection.close_future.add_errback(self._failures.setdefault, node_id)
        return connection

    async def _build_transport(self, *args: Any, **kwargs: Any) -> Any:
        """The original drops an answer that arrives with the hang-up, as "wrong password" does."""
        transport = await super()._build_transport(*args, **kwargs)
        receive = transport._sock_recv

        def data_first() -> tuple[bytes, Exception | None]:
            data, error = receive()
            return data, None if data else error  # The next read meets the hang-up again.

        transport._sock_recv = data_first
        return transport


class _Network(KafkaNetClient):
    def await_ready(self, node_id: Any, timeout_ms: int = 30_000) -> bool:
        """When the original raises, the producer forgets the commit that it was about to send."""
        try:
            return super().await_ready(node_id, timeout_ms)
        except errors.KafkaConnectionError:
            self.poll(timeout_ms=50)
            return False


class _NoBroker(Exception):
    """Its arguments are each broker's error."""


def open_client(
    kind: Any, connection: Connection, topics: Collection[str] = (), *, create: bool = False, **config: Any
) -> Any:
    """A connected client that knows `topics`. Only with `create` may asking about one create it."""
    networks = []

    def network(**settings: Any) -> Any:
        net = NetworkSelector(**settings)
        manager = _Connections(net, **settings)
        # The library accepts allow_auto_create_topics, but does not pass it on.
        manager.cluster.config["allow_auto_create_topics"] = create
        manager.cluster._topics = set(topics)
        networks.append(_Network(net, manager))
        return networks[-1]

    common = {
        "bootstrap_servers": list(connection.brokers),
        "client_id": "perceptrond",
        "request_timeout_ms": milliseconds(TIMING.request),
        "bootstrap_timeout_ms": milliseconds(TIMING.request * len(connection.brokers)),
        "reconnect_backoff_max_ms": 1000,
        "retry_backoff_ms": 50,
        "kafka_client": network,
    }
    try:
        return kind(**common | security_config(connection) | config)
    except (_NoBroker, errors.KafkaError, OSError) as error:
        for opened in networks:
            opened.close()
        raise _why_not(error, connection) from None


def open_consumer(connection: Connection, topics: Collection[str], **config: Any) -> Any:
    return open_client(KafkaConsumer, connection, topics, **_CONSUMER, **config)


def close_consumer(consumer: Any) -> None:
    with contextlib.suppress(errors.KafkaError, RuntimeError):
        consumer.close(autocommit=False, timeout_ms=1000)


def _why_not(error: Exception, connection: Connection) -> Exception:
    causes = error.args if isinstance(error, _NoBroker) else (error,)
    for cause in causes:
        if refused := refusal(cause, connection):
            return refused
    if isinstance(error, errors.AuthorizationError):
        return translate(error, "connect")
    cause = describe(causes[0])
    hung_up = "disconnected" in cause or "reset" in cause or "EOF" in cause
    mend = "--security-protocol matches its listener" if hung_up else "it is running, and --brokers is right"
    return Interrupted(
        f"Cannot reach a broker at {','.join(connection.brokers)} ({cause}). Check that {mend}."
    )
