"""AWS_MSK_IAM: kafka-python signs the login, with credentials that botocore finds and renews."""

import functools
import os
import re
import threading
from typing import Any

from kafka import errors
from kafka.net.sasl import register_sasl_mechanism
from kafka.net.sasl.msk import AwsMskIamClient, SaslMechanismAwsMskIam

from perceptrond.errors import Failure, UsageError
from perceptrond.kafka.failures import Interrupted

_REGION_OF_HOST = re.compile(
    r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?$", re.IGNORECASE
)
_lock = threading.Lock()  # A session is not safe from several threads.


@functools.cache
def _session() -> Any:
    try:
        from botocore.session import Session
    except ImportError:
        raise UsageError("AWS_MSK_IAM needs botocore: pip install 'perceptrond[aws]'.") from None
    return Session()


def signed_login(host: str) -> bytes:
    """Raises Failure."""
    with _lock:
        session = _session()
        try:
            found, configured = session.get_credentials(), session.get_config_variable("region")
            keys = found and found.get_frozen_credentials()
        except Exception as error:  # Each source has errors of its own, and some quote what it gave.
            _session.cache_clear()
            passing = not re.search("Profile|Config|Partial", kind := type(error).__name__)
            raise (Interrupted if passing else UsageError)(
                f"AWS gave no credentials ({kind}). Try `aws sts get-caller-identity` in its environment."
            ) from None
    if not keys:
        raise UsageError(
            "AWS_MSK_IAM found no AWS credentials. Give this process a role, "
            "or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    named = _REGION_OF_HOST.search(host)
    if not (region := named[1].lower() if named else os.environ.get("AWS_REGION") or configured):
        raise UsageError(f"The name {host} does not tell the cluster's region. Set AWS_REGION.")
    return AwsMskIamClient(host, keys.access_key, keys.secret_key, region, keys.token).first_message()


def forget_credentials() -> None:
    """Keys in a file are read once a session, and may have been rotated."""
    _session.cache_clear()


class _Mechanism(SaslMechanismAwsMskIam):
    """The original looks for credentials afresh at every login, and ignores AWS_REGION."""

    def auth_bytes(self) -> bytes:
        try:
            return signed_login(self.host)
        except Failure as failure:  # The library's thread copes only with its own errors.
            raise errors.KafkaConnectionError(str(failure)) from None


register_sasl_mechanism("AWS_MSK_IAM", _Mechanism, overwrite=True)
