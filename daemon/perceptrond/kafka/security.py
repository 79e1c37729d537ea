"""TLS and SASL. The files are read again for each new client, so credentials can be rotated."""

import ssl
from typing import Any, NoReturn

from kafka import errors

from perceptrond import credentials
from perceptrond.errors import UsageError
from perceptrond.kafka import aws
from perceptrond.kafka.oauth import tokens_for
from perceptrond.settings import Connection

_WRONG_PROTOCOL = (errors.IllegalSaslStateError, errors.InvalidReceiveError)


def security_config(connection: Connection) -> dict[str, Any]:
    protocol = connection.security_protocol or "PLAINTEXT"
    config: dict[str, Any] = {"security_protocol": protocol}
    if protocol.endswith("SSL"):
        config["ssl_context"] = _tls_context(connection)
    if protocol.startswith("SASL"):
        config |= {"sasl_mechanism": connection.sasl_mechanism, **_login(connection)}
    return config


def _login(connection: Connection) -> dict[str, Any]:
    """Credentials are tried here, where a failure to get them keeps its own words."""
    if connection.sasl_mechanism == "OAUTHBEARER":
        tokens_for(connection).current()
        return {"sasl_oauth_token_provider": tokens_for(connection)}
    if connection.sasl_mechanism == "AWS_MSK_IAM":
        aws.signed_login(connection.brokers[0].rpartition(":")[0])
        return {}
    password = credentials.read_secret(connection, "sasl_password")
    return {"sasl_plain_username": _username(connection), "sasl_plain_password": password}


def _refused_login(connection: Connection) -> str:
    """The broker's own words are left out: they may repeat what it was sent."""
    if connection.sasl_mechanism == "OAUTHBEARER":
        source = connection.oauth_token_file or connection.oauth_token_url
        return f"the token from {source}. {tokens_for(connection).refused()}"
    if connection.sasl_mechanism == "AWS_MSK_IAM":
        aws.forget_credentials()
        return (
            "this process's AWS identity. Check that its policy allows kafka-cluster:Connect on the cluster, "
            "that its credentials have not expired, and this machine's clock."
        )
    return (
        f"the user {connection.sasl_username!r} or its password. "
        "Check --sasl-username, --sasl-password-file and --sasl-mechanism."
    )


def refusal(error: BaseException, connection: Connection) -> UsageError | None:
    """Why connecting can never work as it is set up, if this error shows that."""
    brokers, text = ",".join(connection.brokers), str(error)
    if isinstance(error, errors.SaslAuthenticationFailedError):
        return UsageError(f"{brokers} refused {_refused_login(connection)}")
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
    context = credentials.trusting(connection, "tls_ca")
    if connection.tls_cert:
        try:
            context.load_cert_chain(connection.tls_cert, connection.tls_key, password=_refuse_passphrase)
        except OSError as error:
            raise UsageError(
                "--tls-cert and --tls-key must be a PEM certificate and its own key "
                f"({credentials.why(error)})."
            ) from None
    return context


def _refuse_passphrase() -> NoReturn:
    raise UsageError("--tls-key has a passphrase. Decrypt it with `openssl pkey`.")


def _username(connection: Connection) -> str:
    name = connection.sasl_username or ""
    if connection.sasl_mechanism == "PLAIN":
        return name
    return name.replace("=", "=3D").replace(",", "=2C")  # RFC 5802 asks for this, and the library omits it.
