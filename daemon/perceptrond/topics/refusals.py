"""Loading a model from the state topic. A refusal names the model, the cause and the ways out."""

from collections.abc import Iterator
from contextlib import contextmanager

from mistakebound.model.model import Model
from perceptrond.choice import Clash
from perceptrond.errors import SnapshotError, UsageError
from perceptrond.snapshots import SettingsChanged
from perceptrond.topics.layout import state_topic
from perceptrond.topics.state import Damaged


class Unusable(UsageError):
    """The saved state cannot be used, and has been left as it is."""


class Incompatible(Unusable):
    """It is sound, but was made with settings that give it another meaning."""


@contextmanager
def refusing(group: str, model: int) -> Iterator[None]:
    subject = f"The snapshot of model {model} in {state_topic(group)}"
    afresh = f"start afresh with a new --group (or delete both {state_topic(group)} and the group {group})"
    try:
        yield
    except (SettingsChanged, Clash) as error:
        cause = str(error).rstrip(".")
        raise Incompatible(
            f"{subject} cannot be used: {cause}. Go back to its settings, or {afresh}."
        ) from None
    except (Damaged, SnapshotError) as error:
        cause = str(error).rstrip(".")
        raise Unusable(
            f"{subject} cannot be used: {cause}. Put a backup in its place with `perceptrond restore`, "
            f"or {afresh}."
        ) from None


def check_copies(saved: Model, models: int) -> None:
    """Refuse to begin several models from one snapshot, if each would then learn its waiting records."""
    if models > 1 and (waiting := saved.waiting):
        raise UsageError(
            f"The snapshot has {waiting:,} records that wait for labels, and each of {models} models would "
            "get them all. Use one in which none wait, or give it to one model with `restore --model N`."
        )
