"""TLS and SASL. The files are read again for each new client, so credentials can be rotated."""

import ssl
from pathlib import Path
from typing import Any, NoReturn

from kafka import errors

from perceptrond.errors import UsageError
from perceptrond.settings import Connection

_WRONG_PROTOCOL = (errors.IllegalSaslStateError, errors.InvalidReceiveError)


def security_config(connection: Connection) -> dict[str, Any]:
    protocol = connection.security_protocol or "PLAINTEXT"
    config: dict[str, Any] = {"security_protocol": protocol}
    if protocol.endswith("SSL"):
        config["ssl_context"] = _tls_context(connection)
    if protocol.startswith("SASL"):
        config["sasl_mechanism"] = connection.sasl_mechanism
        config["sasl_plain_username"] = _username(connection)
        config["sasl_plain_password"] = _password(connection)
    return config


def refusal(error: BaseException, connection: Connection) -> UsageError | None:
    """Why connecting can never work as it is set up, if this error shows that."""
    brokers, text = ",".join(connection.brokers), str(error)
    if isinstance(error, errors.SaslAuthenticationFailedError):
        return UsageError(
            f"{brokers} refused the user {connection.sasl_username!r} or its password. "
            "Check --sasl-username, --sasl-password-file and --sasl-mechanism."
        )
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return UsageError(f"{brokers} does not offer {connection.sasl_mechanism}. Change --sasl-mechanism.")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        cause = text.partition("verify failed: ")[2].partition(" (_ssl")[0].rstrip(".")
        return UsageError(
            f"The certificate of {brokers} is not trusted: {cause}. Give its authority with --tls-ca, "
            "and use a host name that the certificate holds."
        )
    if "_ALERT_" in text and ("CERTIFICATE" in text or "UNKNOWN_CA" in text):
        return UsageError(
            f"{brokers} asks for a client certificate that it trusts. Give one with --tls-cert and --tls-key."
        )
    if isinstance(error, _WRONG_PROTOCOL) or "WRONG_VERSION_NUMBER" in text:
        protocol = connection.security_protocol or "PLAINTEXT"
        return UsageError(
            f"{brokers} does not speak Kafka over {protocol}. Check --brokers and --security-protocol."
        )
    return None


def _tls_context(connection: Connection) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=connection.tls_ca)
    except OSError as error:
        raise UsageError(f"--tls-ca {connection.tls_ca} holds no PEM certificate ({_why(error)}).") from None
    if connection.tls_cert:
        try:
            context.load_cert_chain(connection.tls_cert, connection.tls_key, password=_refuse_passphrase)
        except OSError as error:
            raise UsageError(
                f"--tls-cert and --tls-key must be a PEM certificate and its own key ({_why(error)})."
            ) from None
    return context


def _refuse_passphrase() -> NoReturn:
    raise UsageError("--tls-key has a passphrase. Decrypt it with `openssl pkey`.")


def _why(error: OSError) -> str:
    return str(getattr(error, "reason", None) or error.strerror)


def _username(connection: Connection) -> str:
    name = connection.sasl_username or ""
    if connection.sasl_mechanism == "PLAIN":
        return name
    return name.replace("=", "=3D").replace(",", "=2C")  # RFC 5802 asks for this, and the library omits it.


def _password(connection: Connection) -> str:
    path: Path | None = connection.sasl_password_file
    if path is None:
        return connection.sasl_password or ""
    try:
        password = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"Cannot read --sasl-password-file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"--sasl-password-file {path} is not UTF-8 text.") from None
    if not password:
        raise UsageError(f"--sasl-password-file {path} is empty. Put the password in it.")
    return password
