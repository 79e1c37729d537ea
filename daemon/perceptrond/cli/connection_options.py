"""The settings that say how to reach the brokers."""

import re
from typing import Any

from perceptrond.cli import types
from perceptrond.cli.config import secret
from perceptrond.cli.options import bundle, setting
from perceptrond.cli.types import EXISTING_FILE, choice
from perceptrond.errors import UsageError
from perceptrond.settings import Connection, flag

_PASSWORD_VARIABLE, _SECRET_VARIABLE = "PERCEPTROND_SASL_PASSWORD", "PERCEPTROND_OAUTH_CLIENT_SECRET"
_CLIENT_CREDENTIALS = ("oauth_token_url", "oauth_client_id", "oauth_client_secret_file", "oauth_scope")
_EXTENSION = re.compile(r"(?!auth=)[A-Za-z]+=[ -~]+")  # RFC 7628, 3.1.

_CONNECTION = {
    "brokers": setting(types.BROKERS, "The brokers to ask first.", multiple=True),
    "security_protocol": setting(
        choice("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
        "PLAINTEXT (the default), SSL, SASL_PLAINTEXT or SASL_SSL.",
        metavar="NAME",
    ),
    "sasl_mechanism": setting(
        choice("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"),
        "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM.",
        metavar="NAME",
    ),
    "sasl_username": setting(str, "The SASL user.", metavar="NAME"),
    "sasl_password_file": setting(EXISTING_FILE, f"Holds the password. Or set {_PASSWORD_VARIABLE}."),
    "oauth_token_url": setting(str, "The endpoint that gives tokens for client credentials.", metavar="URL"),
    "oauth_client_id": setting(str, "The OAuth client.", metavar="NAME"),
    "oauth_client_secret_file": setting(EXISTING_FILE, f"Holds its secret. Or set {_SECRET_VARIABLE}."),
    "oauth_scope": setting(str, "The scopes to ask for, separated by spaces.", metavar="SCOPE"),
    "oauth_token_file": setting(EXISTING_FILE, "Holds a token that another program renews."),
    "oauth_extension": setting(str, "Sent with the token. Repeatable.", metavar="NAME=VALUE", multiple=True),
    "tls_ca": setting(EXISTING_FILE, "The authorities to trust (PEM), in place of the system's."),
    "tls_cert": setting(EXISTING_FILE, "This client's certificate (PEM), for mutual TLS."),
    "tls_key": setting(EXISTING_FILE, "That certificate's key (PEM)."),
    "kafka_option": setting(
        str, "A setting of kafka-python's. Repeatable.", metavar="NAME=VALUE", multiple=True
    ),
}
_REQUIRED_CONNECTION = {**_CONNECTION, "brokers": {**_CONNECTION["brokers"], "required": True}}


def _optional_connection(brokers: tuple[tuple[str, ...], ...], **values: Any) -> Connection | None:
    if not brokers:
        return None
    values |= secret("sasl_password", values) | secret("oauth_client_secret", values)
    connection = Connection(sum(brokers, ()), **values)
    check_connection(connection)
    if connection.kafka_option:
        from perceptrond.kafka.options import parsed

        parsed(connection.kafka_option)
    return connection


def check_connection(connection: Connection) -> None:
    protocol, mechanism = connection.security_protocol or "PLAINTEXT", connection.sasl_mechanism
    # --tls-ca also serves the token endpoint.
    tls = _given(connection, *["tls_ca"] * (not connection.oauth_token_url), "tls_cert", "tls_key")
    password = _given(connection, "sasl_username", "sasl_password_file")
    oauth = _given(connection, *_CLIENT_CREDENTIALS, "oauth_token_file", "oauth_extension")
    if tls and not protocol.endswith("SSL"):
        raise UsageError(f"{tls[0]} needs --security-protocol SSL or SASL_SSL.")
    if connection.tls_key and not connection.tls_cert:
        raise UsageError("--tls-key needs --tls-cert: the certificate that the key belongs to.")
    if oauth and mechanism != "OAUTHBEARER":
        raise UsageError(f"{oauth[0]} needs --sasl-mechanism OAUTHBEARER.")
    if mechanism == "AWS_MSK_IAM" and protocol != "SASL_SSL":
        raise UsageError("--sasl-mechanism AWS_MSK_IAM needs --security-protocol SASL_SSL.")
    if not protocol.startswith("SASL"):
        if sasl := _given(connection, "sasl_mechanism") + password:
            raise UsageError(f"{sasl[0]} needs --security-protocol SASL_SSL or SASL_PLAINTEXT.")
    elif mechanism in ("OAUTHBEARER", "AWS_MSK_IAM"):
        if password:
            raise UsageError(f"--sasl-mechanism {mechanism} takes no {password[0]}. Leave it out.")
        if mechanism == "OAUTHBEARER":
            _check_oauth(connection)
    else:
        _check_password(connection)


def _check_password(connection: Connection) -> None:
    needs = f"--security-protocol {connection.security_protocol} needs"
    for needed in ("sasl_mechanism", "sasl_username"):
        if not getattr(connection, needed):
            raise UsageError(f"{needs} {flag(needed)}.")
    if not (connection.sasl_password_file or connection.sasl_password):
        raise UsageError(f"{needs} --sasl-password-file or {_PASSWORD_VARIABLE}.")


def _check_oauth(connection: Connection) -> None:
    from perceptrond.credentials import is_plain_url

    if not all(map(_EXTENSION.fullmatch, connection.oauth_extension)):
        raise UsageError("--oauth-extension takes NAME=VALUE, such as logicalCluster=lkc-abc123.")
    if connection.oauth_token_file:
        if others := _given(connection, *_CLIENT_CREDENTIALS):
            raise UsageError(f"--oauth-token-file and {others[0]} are two ways to get a token. Choose one.")
    elif not connection.oauth_token_url:
        raise UsageError("--sasl-mechanism OAUTHBEARER needs --oauth-token-url or --oauth-token-file.")
    elif not is_plain_url(connection.oauth_token_url):
        raise UsageError(
            "--oauth-token-url must be one URL, with no user, password or query, "
            "such as https://login.example.com/oauth2/token."
        )
    elif not connection.oauth_client_id:
        raise UsageError("--oauth-token-url needs --oauth-client-id.")
    elif not (connection.oauth_client_secret_file or connection.oauth_client_secret):
        raise UsageError(f"--oauth-token-url needs --oauth-client-secret-file or {_SECRET_VARIABLE}.")


def _given(settings: object, *names: str) -> list[str]:
    return [flag(name) for name in names if getattr(settings, name) not in (None, ())]


connection_options = bundle("connection", _optional_connection, vars(Connection), _REQUIRED_CONNECTION)
optional_connection_options = bundle("connection", _optional_connection, vars(Connection), _CONNECTION)
