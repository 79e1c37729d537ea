"""The settings, with their defaults. A field's name is its flag's, with underscores for hyphens."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from mistakebound.config import Config, Roles

MAX_REASONS = 100


def flag(name: str, value: str | None = None) -> str:
    return "--" + name.replace("_", "-") + (f" {value}" if value else "")


@dataclass(frozen=True)
class ModelSettings:
    """What shapes a model. A snapshot holds these."""

    roles: Roles = field(default_factory=Roles)
    config: Config = field(default_factory=Config)
    label_wait: int = 0
    label_timeout: float | None = None
    unlabelled_is: str = "dropped"
    explain: int = 0

    @classmethod
    def of(cls, **flat: Any) -> Self:
        """From the settings as users give them: by name, with no groups."""
        roles, config = (
            {f.name: flat.pop(f.name) for f in fields(kind) if f.name in flat} for kind in (Roles, Config)
        )
        return cls(Roles(**roles), Config(**config), **flat)

    def flat(self) -> dict[str, Any]:
        own = asdict(self)
        return {**own.pop("roles"), **own.pop("config"), **own}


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
    start_from: str = "earliest"
    on_data_loss: str = "stop"
    commit_interval: float = 5.0
    predictions_topic: str | None = None
    dead_letter_topic: str | None = None
    labels_topic: str | None = None
    warm_start: Path | None = None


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
