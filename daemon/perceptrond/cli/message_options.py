"""The settings that say how messages are written."""

import os
from typing import Any

from perceptrond.cli.options import bundle, setting
from perceptrond.cli.types import EXISTING_FILE, choice
from perceptrond.settings import MessageSettings

PASSWORD_VARIABLE = "PERCEPTROND_SCHEMA_REGISTRY_PASSWORD"

_MESSAGES = {
    "envelope": setting(
        choice("debezium"), "Messages are change events: learn each row as it was first seen."
    ),
    "schema_registry": setting(
        str, "Read Avro, Protobuf and JSON Schema messages with this registry's schemas.", metavar="URL"
    ),
    "schema_registry_username": setting(str, "The registry's user, or API key.", metavar="NAME"),
    "schema_registry_password_file": setting(
        EXISTING_FILE, f"Holds its password. Or set {PASSWORD_VARIABLE}."
    ),
    "schema_registry_ca": setting(EXISTING_FILE, "The authorities to trust for the registry (PEM)."),
}


def _messages(**values: Any) -> MessageSettings:
    from perceptrond.messages.registry import check

    password = None if values["schema_registry_password_file"] else os.environ.get(PASSWORD_VARIABLE) or None
    settings = MessageSettings(schema_registry_password=password, **values)
    check(settings)
    return settings


message_options = bundle("messages", _messages, vars(MessageSettings), _MESSAGES)
