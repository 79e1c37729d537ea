"""--kafka-option: kafka-python's settings. A value is never shown, since a proxy's may hold a password."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from perceptrond.errors import UsageError

_EXACTLY_ONCE = (
    *("acks", "allow_auto_create_topics", "api_version", "auto_commit_interval_ms", "auto_offset_reset"),
    *("check_crcs", "enable_auto_commit", "enable_idempotence", "enable_incremental_fetch_sessions"),
    *("group_id", "group_instance_id", "isolation_level", "max_in_flight_requests_per_connection"),
    *("partition_assignment_strategy", "partitioner", "retries", "transaction_timeout_ms"),
    "transactional_id",
)
_OWN_FLAGS = {
    "bootstrap_servers": "--brokers",
    "security_protocol": "--security-protocol",
    "sasl_": "the --sasl-… and --oauth-… settings",
    "ssl_": "--tls-ca, --tls-cert and --tls-key",
}
_KNOWN = {name for kind in (KafkaAdminClient, KafkaConsumer, KafkaProducer) for name in kind.DEFAULT_CONFIG}


class Contradiction(UsageError):
    """The library refuses the options together."""


def _whole(least: int) -> tuple[str, Callable[[str], Any]]:
    return (
        f"a whole number from {least:,} to 2,147,483,647",
        lambda text: int(text) if re.fullmatch(r"[0-9]{1,10}", text) and least <= int(text) < 2**31 else None,
    )


def _text(what: str, pattern: str) -> tuple[str, Callable[[str], Any]]:
    return what, lambda text: text if re.fullmatch(pattern, text) else None


def _one_of(*choices: str) -> tuple[str, Callable[[str], Any]]:
    return _text(f"one of {', '.join(choices)}", "|".join(choices))


_POSITIVE = (
    *("batch_size", "bootstrap_timeout_ms", "connections_max_idle_ms", "delivery_timeout_ms"),
    *("fetch_max_bytes", "fetch_max_wait_ms", "fetch_min_bytes", "heartbeat_interval_ms", "max_block_ms"),
    *("max_partition_fetch_bytes", "max_poll_interval_ms", "max_poll_records", "metadata_max_age_ms"),
    *("receive_message_max_bytes", "reconnect_backoff_max_ms", "reconnect_backoff_ms"),
    *("request_timeout_ms", "retry_backoff_ms", "session_timeout_ms"),
)
# What each takes, and what reads that. The library's others take Python objects, or have no effect here.
ALLOWED = {
    **dict.fromkeys(_POSITIVE, _whole(1)),
    "linger_ms": _whole(0),
    "max_request_size": _whole(1 << 16),
    **dict.fromkeys(("client_id", "client_rack"), _text("up to 255 printable characters", r"[ -~]{1,255}")),
    "client_dns_lookup": _one_of("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"),
    "compression_type": _one_of("none", "gzip", "snappy", "lz4", "zstd"),
    "proxy_url": _text(
        "a URL such as socks5://proxy:1080",
        r"(socks5h?|http)://([^\s@/\[\]?#]+@)?([\w.-]+|\[[0-9a-f:]+\]):[0-9]{1,5}",
    ),
}


def parsed(options: Iterable[str]) -> dict[str, Any]:
    """Java's spelling, with dots, is understood. Of two values for a name, the last counts."""
    values = {}
    for option in options:
        name, equals, text = (part.strip() for part in option.partition("="))
        name = re.sub(r"[.-]", "_", name.lower())
        if not equals or not re.fullmatch(r"\w{1,60}", name, re.ASCII):
            raise UsageError("--kafka-option takes NAME=VALUE, such as request_timeout_ms=30000.")
        if name not in ALLOWED:
            raise UsageError(f"--kafka-option {name} is refused: {_why_refused(name)}.")
        what, read = ALLOWED[name]
        if (value := read(text)) is None:
            raise UsageError(f"--kafka-option {name} takes {what}.")
        values[name] = None if (name, value) == ("compression_type", "none") else value
    return values


def tuned(kind: Any, config: dict[str, Any], options: Iterable[str]) -> dict[str, Any]:
    """One kind of client's settings, with those of the options that it knows."""
    own = {name: value for name, value in parsed(options).items() if name in kind.DEFAULT_CONFIG}
    if "group_id" in config:  # The group tells its members apart by this.
        own.pop("client_id", None)
    if size := config.get("batch_size"):  # A batch must still fit its topic, and a request.
        own["batch_size"] = min(size, own.get("batch_size", size), own.get("max_request_size", size))
    if "delivery_timeout_ms" in config:  # The library wants room in it for a whole request.
        longer = sum(max(own.get(name, 0) - config[name], 0) for name in ("request_timeout_ms", "linger_ms"))
        own.setdefault("delivery_timeout_ms", config["delivery_timeout_ms"] + longer)
    return config | own


def largest_message(limit: int, options: Iterable[str]) -> int:
    """A topic's limit, or max_request_size if that is less."""
    return int(min(limit, parsed(options).get("max_request_size", limit)))


def _why_refused(name: str) -> str:
    if name in _EXACTLY_ONCE:
        return "learning each record exactly once rests on it" + "; use --group" * (name == "group_id")
    for start, flags in _OWN_FLAGS.items():
        if name.startswith(start):
            return f"use {flags}"
    if name in _KNOWN:
        return "it takes a Python object, or would have no effect"
    [nearest] = difflib.get_close_matches(name, ALLOWED, n=1, cutoff=0)
    return f"kafka-python has no such setting. The nearest is {nearest}"
