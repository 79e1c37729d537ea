"""The settings that someone has given. One that is left out keeps its saved value, or takes its default."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from mistakebound.rejection import quoted
from mistakebound.settings import USUAL_WAIT, Conflict, Settings
from perceptrond.errors import UsageError
from perceptrond.settings import ROW, flag

log = logging.getLogger(__name__)

# The environment or a shared file may hold these for another command, so only as flags are they refused.
_USELESS_WITHOUT = {
    "gamma": ("kernel", "{gamma} needs {kernel=designed}: no other kernel uses it"),
    "alpha": ("kernel", "{alpha} needs {kernel=designed}: no other kernel uses it"),
    "promise_slack": (
        "promise",
        "{promise_slack} needs {promise}: without one there is nothing to allow for",
    ),
    "max_classes": ("multiclass", "{max_classes} needs {multiclass}: without it there are two classes"),
}


class Clash(UsageError):
    """Settings that do not go together."""

    def __init__(self, conflict: Conflict, saved: Mapping[str, Any] = {}) -> None:
        self.names, text = conflict.names(), conflict.worded(flag)
        if involved := {name: saved[name] for name in self.names if name in saved}:
            text += f". The saved model has {as_flags(involved)}, which holds until it is given another value"
        super().__init__(text + ".")


@dataclass(frozen=True)
class Choice:
    given: Mapping[str, Any] = field(default_factory=dict)
    offered: Collection[str] = ()  # Those that the command has flags for.
    typed: Collection[str] = ()  # Those of `given` that were on the command line.
    labels_from: str | None = None  # A back-test's setting that brings late labels.

    def over(self, saved: Settings | None = None) -> Settings:
        """Raises Clash."""
        kept = self._kept(saved)
        try:
            return self._checked({**kept, **self.given})
        except Conflict as conflict:
            raise Clash(conflict, kept) from None

    def check_alone(self) -> None:
        """Refuse what no saved model could put right."""
        try:
            self.over()
        except Clash as clash:
            if self.given.keys() >= set(clash.names):
                raise

    def tell(self, saved: Settings, now: Settings, **where: Any) -> None:
        before, after = ({name: getattr(each, name) for name in self.offered} for each in (saved, now))
        tell(before, after, self._kept(saved), **where)

    def _kept(self, saved: Settings | None) -> dict[str, Any]:
        """The library's "" says that labels or ids came beside the records, as they never do here."""
        defaults = asdict(Settings())
        return {
            name: value
            for name, value in (asdict(saved) if saved else {}).items()
            if name not in self.given and value not in (defaults[name], "")
        }

    def _checked(self, values: dict[str, Any]) -> Settings:
        if self.labels_from == "label_delay":
            values["id"] = values.get("id") or ROW
        cause = self.labels_from or (self.given.get("label_timeout") and "label_timeout")
        if cause and "label_wait" not in values:
            if not values.get("id"):
                raise Conflict(
                    "", f"{{{cause}}} needs {{id}}: the field that joins a late label to its record"
                )
            values["label_wait"] = USUAL_WAIT
        if not (designed := values.get("kernel") == "designed"):
            values |= {"gamma": None, "alpha": None}
        for name, (needed, why) in _USELESS_WITHOUT.items():
            if name in self.typed and not (designed if needed == "kernel" else values.get(needed)):
                raise Conflict("", why)
        settings = Settings(**values)
        settings.check_roles(among=self.given)
        return settings


def tell(before: Mapping[str, Any], after: Mapping[str, Any], kept: Collection[str], **where: Any) -> None:
    """Log what was taken from a saved model, and each change to it."""
    if taken := {name: value for name, value in after.items() if name in kept and value == before[name]}:
        log.info("taken from the saved model: %s", as_flags(taken), extra=where)
    for name, new in after.items():
        if _shown(before[name]) != _shown(new):
            old, new = _shown(before[name]), _shown(new)
            change = {"setting": flag(name), "old": old, "new": new}
            log.info("changed %s from %s to %s", flag(name), old, new, extra=where | change)


def as_flags(values: Mapping[str, Any]) -> str:
    return ", ".join(
        flag(name if value else f"no_{name}") if isinstance(value, bool) else flag(name, _shown(value))
        for name, value in values.items()
    )


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(sorted(map(_shown, value))) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str) and not (value.isprintable() and len(value.split()) == 1):
        return quoted(value) if value else "none"
    return "none" if value is None else str(value).removesuffix(".0" * isinstance(value, float))
