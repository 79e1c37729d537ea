"""Settings that are each valid, but not together."""

from itertools import combinations

from mistakebound.config import Roles
from perceptrond.errors import UsageError
from perceptrond.settings import GroupSettings, ModelSettings, flag


def check_fields(settings: Roles) -> None:
    roles: dict[str, set[str]] = {
        "label": {settings.label},
        "id": {settings.id} if settings.id else set(),
        "ignore": set(settings.ignore),
        "categorical": set(settings.categorical),
        "text": set(settings.text),
        "time": set(settings.time),
        "weight": {settings.weight} if settings.weight else set(),
    }
    for first, second in combinations(roles, 2):
        # An id is never a feature, so ignoring it as well contradicts nothing.
        if (shared := roles[first] & roles[second]) and (first, second) != ("id", "ignore"):
            raise UsageError(
                f"The field {shared.pop()!r} is named by both --{first} and --{second}. Give it one role."
            )


def _check_positive(roles: Roles) -> None:
    if roles.positive is not None:
        from mistakebound.engine import Fields

        try:
            Fields(roles)
        except ValueError as error:
            raise UsageError(f"--positive: {error}") from None


def check_model(settings: ModelSettings) -> None:
    check_fields(settings.roles)
    _check_positive(settings.roles)
    if settings.config.kernel == "designed" and None in (settings.config.gamma, settings.config.alpha):
        raise UsageError(
            "--kernel designed needs both --gamma and --alpha. `perceptrond plan` shows what a pair costs."
        )
    if settings.config.multiclass and settings.roles.positive is not None:
        raise UsageError("--positive needs two classes: with --multiclass each label is a class of its own.")
    if settings.config.multiclass and settings.unlabelled_is == "negative":
        raise UsageError(
            "--unlabelled-is negative needs two classes: with --multiclass none is the negative."
        )
    if settings.label_wait and settings.roles.id is None:
        raise UsageError("--label-wait needs --id: the field that joins a late label to its record.")
    if not settings.label_wait and settings.label_timeout is not None:
        raise UsageError("--label-timeout needs --label-wait N: without it no record waits for a label.")
    if not settings.label_wait and settings.unlabelled_is == "negative":
        raise UsageError("--unlabelled-is negative needs --label-wait N: it applies when a wait ends.")


def check_group(group: GroupSettings, label_wait: int | None) -> None:
    """`label_wait` is None for a command that has no such setting."""
    names = ("topic", "labels_topic", "predictions_topic", "dead_letter_topic")
    topics = {flag(name): getattr(group, name) for name in names if getattr(group, name)}
    topics["the state topic of --group"] = f"{group.group}-state"
    for first, second in combinations(topics, 2):
        if topics[first] == topics[second]:
            raise UsageError(f"{first} and {second} are both {topics[first]}. Give each a topic of its own.")
    if group.labels_topic and label_wait == 0:
        raise UsageError("--labels-topic needs --label-wait N and --id: without them no record waits.")
