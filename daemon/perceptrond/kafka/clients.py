"""Opens kafka-python's clients, so that a failure to connect is quick, named, and leaves no thread behind."""

import contextlib
from collections.abc import Collection
from typing import Any

from kafka import KafkaConsumer, errors

from perceptrond.errors import UsageError
from perceptrond.kafka.failures import Denied, Interrupted, describe, translate
from perceptrond.kafka.options import Contradiction, tuned
from perceptrond.kafka.patches import NoBroker, new_network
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
# Another service issues these mechanisms' credentials, and may be late with the next ones.
_SHORT_LIVED = ("OAUTHBEARER", "AWS_MSK_IAM")
_has_connected: set[Connection] = set()


def open_client(
    kind: Any, connection: Connection, topics: Collection[str] = (), *, create: bool = False, **config: Any
) -> Any:
    """A connected client that knows `topics`. Only with `create` may asking about one create it."""
    try:
        client = _connected(kind, connection, topics, create, config)
    except (Contradiction, Denied):
        raise
    except UsageError as error:
        if connection.sasl_mechanism in _SHORT_LIVED and connection in _has_connected:
            raise Interrupted(str(error)) from None
        raise
    _has_connected.add(connection)
    return client


def _connected(
    kind: Any, connection: Connection, topics: Collection[str], create: bool, config: dict[str, Any]
) -> Any:
    networks = []

    def network(**settings: Any) -> Any:
        networks.append(new_network(topics, create, settings))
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
        return kind(**tuned(kind, common | security_config(connection) | config, connection.kafka_option))
    except (NoBroker, errors.KafkaError, OSError) as error:
        for opened in networks:
            opened.close()
        raise _why_not(error, connection) from None


def open_consumer(connection: Connection, topics: Collection[str], **config: Any) -> Any:
    return open_client(KafkaConsumer, connection, topics, **_CONSUMER | config)


def close_consumer(consumer: Any) -> None:
    with contextlib.suppress(errors.KafkaError, RuntimeError):
        consumer.close(autocommit=False, timeout_ms=1000)


def _why_not(error: Exception, connection: Connection) -> Exception:
    causes = error.args if isinstance(error, NoBroker) else (error,)
    for cause in causes:
        if refused := refusal(cause, connection):
            return refused
    if isinstance(error, errors.KafkaConfigurationError) and connection.kafka_option:
        return Contradiction(f"--kafka-option: {describe(error).rstrip('.')}.")
    if isinstance(error, errors.AuthorizationError):
        return translate(error, "connect")
    cause = describe(causes[0])
    hung_up = "disconnected" in cause or "reset" in cause or "EOF" in cause
    mend = "--security-protocol matches its listener" if hung_up else "it is running, and --brokers is right"
    return Interrupted(
        f"Cannot reach a broker at {','.join(connection.brokers)} ({cause}). Check that {mend}."
    )
