"""The settings that say how to reach the brokers."""

import os
from typing import Any

from perceptrond.cli import types
from perceptrond.cli.config import PASSWORD_VARIABLE
from perceptrond.cli.options import bundle, setting
from perceptrond.cli.types import EXISTING_FILE, choice
from perceptrond.errors import UsageError
from perceptrond.settings import Connection, flag

_CONNECTION = {
    "brokers": setting(types.BROKERS, "The brokers to ask first.", multiple=True),
    "security_protocol": setting(
        choice("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
        "PLAINTEXT (the default), SSL, SASL_PLAINTEXT or SASL_SSL.",
        metavar="NAME",
    ),
    "sasl_mechanism": setting(
        choice("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
        "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.",
        metavar="NAME",
    ),
    "sasl_username": setting(str, "The SASL user.", metavar="NAME"),
    "sasl_password_file": setting(EXISTING_FILE, f"Holds the password. Or set {PASSWORD_VARIABLE}."),
    "tls_ca": setting(EXISTING_FILE, "The authorities to trust (PEM), in place of the system's."),
    "tls_cert": setting(EXISTING_FILE, "This client's certificate (PEM), for mutual TLS."),
    "tls_key": setting(EXISTING_FILE, "That certificate's key (PEM)."),
}
_REQUIRED_CONNECTION = {**_CONNECTION, "brokers": {**_CONNECTION["brokers"], "required": True}}


def _optional_connection(brokers: tuple[tuple[str, ...], ...], **values: Any) -> Connection | None:
    if not brokers:
        return None
    password = None if values["sasl_password_file"] else os.environ.get(PASSWORD_VARIABLE) or None
    connection = Connection(sum(brokers, ()), sasl_password=password, **values)
    check_connection(connection)
    return connection


def check_connection(connection: Connection) -> None:
    protocol = connection.security_protocol or "PLAINTEXT"
    tls = _given(connection, "tls_ca", "tls_cert", "tls_key")
    sasl = _given(connection, "sasl_mechanism", "sasl_username", "sasl_password_file")
    if tls and not protocol.endswith("SSL"):
        raise UsageError(f"{tls[0]} needs --security-protocol SSL or SASL_SSL.")
    if connection.tls_key and not connection.tls_cert:
        raise UsageError("--tls-key needs --tls-cert: the certificate that the key belongs to.")
    if not protocol.startswith("SASL"):
        if sasl:
            raise UsageError(f"{sasl[0]} needs --security-protocol SASL_SSL or SASL_PLAINTEXT.")
        return
    for needed in ("sasl_mechanism", "sasl_username"):
        if not getattr(connection, needed):
            raise UsageError(f"--security-protocol {protocol} needs {flag(needed)}.")
    if not (connection.sasl_password_file or connection.sasl_password):
        raise UsageError(f"--security-protocol {protocol} needs --sasl-password-file or {PASSWORD_VARIABLE}.")


def _given(settings: object, *names: str) -> list[str]:
    return [flag(name) for name in names if getattr(settings, name) is not None]


connection_options = bundle("connection", _optional_connection, vars(Connection), _REQUIRED_CONNECTION)
optional_connection_options = bundle("connection", _optional_connection, vars(Connection), _CONNECTION)
