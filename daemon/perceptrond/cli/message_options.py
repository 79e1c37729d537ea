"""The settings that say how messages are written."""

from typing import Any

from perceptrond.cli.config import secret
from perceptrond.cli.options import bundle, setting
from perceptrond.cli.types import EXISTING_FILE, choice
from perceptrond.settings import MessageSettings

_MESSAGES = {
    "envelope": setting(
        choice("debezium", "none"),
        "Whether every message is a change event, or none is. Unset, they are recognised.",
    ),
    "schema_registry": setting(
        str, "Read Avro, Protobuf and JSON Schema messages with this registry's schemas.", metavar="URL"
    ),
    "schema_registry_username": setting(str, "The registry's user, or API key.", metavar="NAME"),
    "schema_registry_password_file": setting(
        EXISTING_FILE, "Holds its password. Or set PERCEPTROND_SCHEMA_REGISTRY_PASSWORD."
    ),
    "schema_registry_ca": setting(EXISTING_FILE, "The authorities to trust for the registry (PEM)."),
}


def _messages(**values: Any) -> MessageSettings:
    from perceptrond.messages.registry import check

    values |= secret("schema_registry_password", values)
    settings = MessageSettings(**values)
    check(settings)
    return settings


message_options = bundle("messages", _messages, vars(MessageSettings), _MESSAGES)
