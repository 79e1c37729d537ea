"""The settings, with their defaults. A field's name is its flag's, with underscores for hyphens."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

from perceptrond.errors import UsageError

ROW = "(row)"  # The id that `replay --label-delay` gives to records that have none.


# The group's settings that are saved with its models, beside --models and --labels-topic.
SAVED_WITH_THE_GROUP = ("predictions_topic", "dead_letter_topic", "keep_checkpoints")


def flag(name: str, value: str | None = None) -> str:
    return "--" + name.replace("_", "-") + (f" {value}" if value else "")


@dataclass(frozen=True)
class MessageSettings:
    """How messages are written, where they are not plain JSON."""

    envelope: str | None = None
    schema_registry: str | None = None
    schema_registry_username: str | None = None
    schema_registry_password_file: Path | None = None
    schema_registry_password: str | None = field(default=None, repr=False)  # From the environment alone.
    schema_registry_ca: Path | None = None


@dataclass(frozen=True)
class Connection:
    """How to reach a Kafka cluster."""

    brokers: tuple[str, ...]
    security_protocol: str | None = None
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password_file: Path | None = None
    sasl_password: str | None = field(default=None, repr=False)  # From the environment alone.
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    oauth_token_url: str | None = None
    oauth_client_id: str | None = None
    oauth_client_secret_file: Path | None = None
    oauth_client_secret: str | None = field(default=None, repr=False)  # From the environment alone.
    oauth_scope: str | None = None
    oauth_extension: tuple[str, ...] = ()
    oauth_token_file: Path | None = None
    kafka_option: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class GroupSettings:
    """What a group of daemons reads and writes."""

    topic: str
    group: str = "perceptrond"
    models: int = 1
    start_from: str | None = None  # Unset, a snapshot's own place, or else the earliest.
    on_data_loss: str = "stop"
    commit_interval: float = 5.0
    predictions_topic: str | None = None
    dead_letter_topic: str | None = None
    labels_topic: str | None = None
    warm_start: Path | None = None
    keep_checkpoints: float | None = 3 * 86400.0
    left_out: frozenset[str] = frozenset()  # Those of the above that nobody gave.

    def without_outputs(self) -> "GroupSettings":
        return replace(self, predictions_topic=None, dead_letter_topic=None)

    def check_topics(self) -> None:
        names = ("topic", "labels_topic", "predictions_topic", "dead_letter_topic")
        topics = {flag(name): getattr(self, name) for name in names if getattr(self, name)}
        topics["the state topic of --group"] = f"{self.group}-state"
        for first, second in combinations(topics, 2):
            if topics[first] == topics[second]:
                raise UsageError(
                    f"{first} and {second} are both {topics[first]}. Give each a topic of its own."
                )


@dataclass(frozen=True)
class WebSettings:
    listen: str = "127.0.0.1:8710"
    token_file: Path | None = None


@dataclass(frozen=True)
class FileFormat:
    """How a file is written. Whatever is None is detected."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    no_header: bool = False
