"""kafka-python's errors, sorted into those that may pass and those that someone must mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from perceptrond.errors import Failure, UsageError

_DENIALS = (
    (errors.TransactionalIdAuthorizationFailedError, "Write on the transactional ids GROUP-model-N"),
    (errors.GroupAuthorizationFailedError, "Read on the group"),
    (errors.ClusterAuthorizationFailedError, "IdempotentWrite on the cluster"),
)


class Interrupted(Failure):
    """A call failed in a way that may pass. The client that made it must not be used again."""


class Denied(UsageError):
    """The broker's ACLs refuse a call."""

    def __init__(self, right: str) -> None:
        super().__init__(f"The broker refuses this user a right: it needs {right}. Grant it with kafka-acls.")


@contextmanager
def translated(doing: str, topic_right: str = "Describe") -> Iterator[None]:
    try:
        yield
    # The library raises RuntimeError once its event loop has closed.
    except (errors.KafkaError, OSError, RuntimeError) as error:
        if "can't start new thread" in str(error):  # No fault of the broker's.
            raise
        raise translate(error, doing, topic_right) from error


def translate(error: BaseException, doing: str, topic_right: str = "Describe") -> Failure:
    for kind, right in _DENIALS:
        if isinstance(error, kind):
            return Denied(right)
    if isinstance(error, errors.TopicAuthorizationFailedError):
        topics = error.args[0] if error.args else "it uses"
        return Denied(f"{topic_right} on the topic {topics if isinstance(topics, str) else min(topics)}")
    if "InvalidTransactionTimeout" in str(error):
        return UsageError(
            "A transaction lasts up to a minute longer than --commit-interval, which this broker does not "
            "allow. Lower --commit-interval, or raise the broker's transaction.max.timeout.ms."
        )
    if isinstance(error, errors.InvalidSessionTimeoutError):
        return UsageError("The broker refuses a 10 s session. Lower its group.min.session.timeout.ms.")
    if isinstance(error, errors.InconsistentGroupProtocolError):
        return UsageError("Another kind of consumer is using this group. Choose another --group.")
    if isinstance(error, errors.InvalidRecordError):
        return UsageError(
            f"The broker refuses a record ({describe(error)}). A compacted topic takes none without a key: "
            "give the output topic cleanup.policy=delete."
        )
    cause = "no broker can be reached" if isinstance(error, errors.NodeNotReadyError) else describe(error)
    return Interrupted(f"Could not {doing}: {cause}")


def describe(error: BaseException) -> str:
    """The library's message, without its repeated class names."""
    return re.sub(r"\[Error -?\d+\] |Kafka\w*Error: ", "", str(error))[:300] or type(error).__name__
