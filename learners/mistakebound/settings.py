"""Every setting of a model: its default, its check, and whether it may change.

It imports no numpy, so --help is quick.
"""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from datetime import timedelta
from itertools import combinations
from numbers import Integral, Real
from typing import Any, NamedTuple

from mistakebound.rejection import Worded, quoted

MAX_BUDGET = 4096
MAX_CLASSES = 1024
MAX_REASONS = 100
SCALES = ("standard", "none")
KERNELS = ("theorem10", "designed", "rbf")
PROMISES = ("error", "precision", "recall", "flags")
UNLABELLED_IS = ("auto", "dropped", "negative")
FIELD_LISTS = ("ignore", "categorical", "text", "time")
ROLES = ("label", "id", *FIELD_LISTS, "weight")  # Every setting that names fields.
ODDS = "entities: odds"
USUAL_WAIT = 1_000_000  # Records, where another setting turns waiting on.
A_DURATION = "a duration above 0, such as 90s, 15m, 12h or 3d"
LEAST_TARGET = 1e-6  # And as far from 1.
DATE_ORDERS = ("dmy", "mdy")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Conflict(Worded):
    """Settings that are each valid, but not together."""


class Changed(Worded):
    """Settings under which a saved model would mean something else."""


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def _whole(least: int, most: float = math.inf) -> Rule:
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return Rule(
        f"a whole number {span}",
        lambda n: isinstance(n, Integral) and not isinstance(n, bool) and least <= int(n) <= min(most, 2**62),
    )


def _number(wanted: str, holds: Callable[[Any], bool]) -> Rule:
    return Rule(wanted, lambda x: isinstance(x, Real) and math.isfinite(x) and holds(x))


def _one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", choices.__contains__)


def _setting(default: Any, rule: Rule | None = None, *, fixed: bool = False) -> Any:
    """What was learned under one value of a fixed setting would mean something else under another."""
    return field(default=default, metadata={"rule": rule, "fixed": fixed})


@dataclass(frozen=True, kw_only=True)
class Settings:
    # What a record's fields are for. A role that is given to a field holds for those nested in it too.
    label: str = _setting("label", fixed=True)  # Empty where labels are passed beside the records.
    positive: Any = field(default=None, metadata={"fixed": True})
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = _setting((), fixed=True)
    text: tuple[str, ...] = _setting((), fixed=True)
    id: str | None = None  # Empty where ids are passed beside the records.
    time: tuple[str, ...] = _setting((), fixed=True)
    weight: str | None = None
    entity: tuple[str, ...] = _setting(
        (), fixed=True
    )  # Each is a field, or several with commas between them.
    max_entities: int = _setting(1_000_000, _whole(1, 1 << 30))
    event_time: str | None = None  # These two may have another role too.
    label_time: str | None = None
    date_order: str | None = _setting(None, _one_of(*DATE_ORDERS))

    budget: int | None = _setting(256, _whole(1, MAX_BUDGET))
    scale: str = _setting("standard", _one_of(*SCALES), fixed=True)
    window: int = _setting(16384, _whole(1))
    kernel: str = _setting("theorem10", _one_of(*KERNELS), fixed=True)
    gamma: float | None = _setting(
        None, _number("a margin above 0 and below 1", lambda x: 0 < x < 1), fixed=True
    )
    alpha: float | None = _setting(None, _number("a number of at least 1", lambda x: x >= 1), fixed=True)
    readout: bool = True
    trees: bool = True
    multiclass: bool = _setting(False, fixed=True)
    max_classes: int = _setting(256, _whole(2, MAX_CLASSES))

    threshold: float = _setting(0.5, _number("a probability from 0 to 1", lambda x: 0 <= x <= 1))
    promise: str | None = None
    promise_slack: float = _setting(20.0, _number("a number from 1 to 1e+09", lambda x: 1 <= x <= 1e9))
    explain: int = _setting(0, _whole(0, MAX_REASONS))

    label_wait: int = _setting(0, _whole(0))
    label_timeout: float | None = _setting(None, _number(A_DURATION, lambda x: x > 0))
    unlabelled_is: str = _setting("auto", _one_of(*UNLABELLED_IS))

    def __post_init__(self) -> None:
        for name, rule in RULES.items():
            unused = name in ("gamma", "alpha") and self.kernel != "designed"
            value = None if unused else getattr(self, name)
            if not (rule.holds(value) or (value is None and name in OPTIONAL)):
                raise ValueError(
                    f"{name} must be {'None or ' * (name in OPTIONAL)}{rule.wanted}, not {value!r}"
                )
        promised = read_promise(self.promise)[0] if self.promise is not None else "error"
        negative, many, waits = self.unlabelled_is == "negative", self.multiclass, self.label_wait > 0
        entities = self.entity_fields()
        others = {self.label, self.id, self.weight, self.event_time, *self.ignore, *self.text, *self.time}
        conflicts = {
            "an {entity} is a category too, so its field can have no other role": not others.isdisjoint(
                entities
            ),
            "{entity} adds numbers to a record, which {scale=none} would find outside the unit ball": (
                bool(entities) and self.scale == "none"
            ),
            "{kernel=designed} needs both {gamma} and {alpha}. `perceptrond plan` shows what a pair costs": (
                self.kernel == "designed" and None in (self.gamma, self.alpha)
            ),
            "{multiclass} needs a {budget}: the classes share one bounded support set": (
                many and self.budget is None
            ),
            "{threshold} needs two classes: with {multiclass} the likeliest is predicted": (
                many and self.threshold != Settings.threshold
            ),
            f"a {{promise}} of {promised} needs two classes: with {{multiclass}}, promise an error rate": (
                many and promised != "error"
            ),
            "{positive} needs two classes: with {multiclass} each label is a class of its own": (
                many and self.positive is not None
            ),
            "{unlabelled_is=negative} needs two classes: with {multiclass} none is the negative": (
                many and negative
            ),
            "{label_wait} needs {id}: the field that joins a late label to its record": (
                waits and self.id is None
            ),
            "{event_time} and {label_time} cannot name the field of {label} or {id}": (
                not self.time_fields().isdisjoint((self.label, self.id))
            ),
            "{label_timeout} needs {label_wait} above 0: at 0 no record waits for a label": (
                not waits and self.label_timeout is not None
            ),
            "{unlabelled_is=negative} needs {label_wait}: it applies when a wait ends": not waits
            and negative,
        }
        for conflict, holds in conflicts.items():
            if holds:
                raise Conflict("", conflict)
        object.__setattr__(self, "categorical", tuple(dict.fromkeys((*self.categorical, *entities))))

    def is_history(self, name: str) -> bool:
        """Whether a field is one that an entity's history adds, such as "card: last label"."""
        entity, mark, _ = name.partition(": ")
        return bool(self.entity and mark) and (
            name == ODDS or entity.partition(" as ")[0] in self.entity_fields()
        )

    def entity_fields(self) -> list[str]:
        return list(
            dict.fromkeys(field.strip() for group in sorted(self.entity) for field in group.split(","))
        )

    def fields_by_role(self) -> dict[str, set[str]]:
        return {role: _unordered(getattr(self, role)) - {None, ""} for role in ROLES}

    def time_fields(self) -> set[str]:
        return set(filter(None, (self.event_time, self.label_time)))

    def check_roles(self, among: Collection[str] = ROLES) -> None:
        """For settings that someone has typed. The library lets the later of two roles win."""
        roles = self.fields_by_role()
        for first, second in combinations(roles, 2):
            if first not in among and second not in among:
                continue
            # An id is never a feature, so ignoring it as well contradicts nothing.
            if (shared := roles[first] & roles[second]) and (first, second) != ("id", "ignore"):
                mend = f" is named by both {{{first}}} and {{{second}}}. Give it one role"
                raise Conflict(f"The field {quoted(shared.pop())}", mend)

    def check_change(self, new: "Settings", waiting: bool) -> None:
        """Raises Changed. With `waiting`, there are records that must still meet their labels."""
        changed = [
            name for name in FIXED if _unordered(getattr(self, name)) != _unordered(getattr(new, name))
        ]
        if not self.label and "label" in changed:  # The library's labels have no field.
            changed.remove("label")
        if waiting:
            changed += ["id"] * (self.id != new.id and (self.id != "" or not new.id)) + ["label_wait"] * (
                not new.label_wait
            )
        if changed:
            parts = ["the saved model means something else under these settings", ""]
            for name in changed:
                parts[-1] += f"{';' if len(parts) > 2 else ':'} {{{name}}}"
                parts += f" was {_shown(getattr(self, name))} and is now {_shown(getattr(new, name))}", ""
            raise Changed(*parts)


RULES: dict[str, Rule] = {each.name: rule for each in fields(Settings) if (rule := each.metadata.get("rule"))}
FIXED = tuple(each.name for each in fields(Settings) if each.metadata.get("fixed"))
OPTIONAL = ("budget", *(each.name for each in fields(Settings) if each.default is None))


def read_duration(given: object) -> float:
    """In seconds, which is also what a bare number means."""
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
    elif parts := re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+) ?([sSmhHdD]?)", str(given).strip()):
        seconds = float(parts[1]) * _SECONDS.get(parts[2].lower(), 1)  # To some, M is a month.
    else:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ValueError(f"{quoted(given)} is not {A_DURATION}")
    return seconds


def read_promise(text: str) -> tuple[str, float]:
    """The kind and the target of a promise such as "error=0.05"."""
    kind, _, value = (part.strip() for part in str(text).lower().partition("="))
    if kind not in PROMISES:
        raise ValueError(
            f"a promise is one of error=0.05, precision=0.9, recall=0.9 and flags=0.01, not {text!r}"
        )
    try:
        target = float(value)
    except ValueError:
        target = math.nan
    if not LEAST_TARGET <= target <= 1 - LEAST_TARGET:
        raise ValueError(
            f"a promise's target is a share from {LEAST_TARGET:f} to {1 - LEAST_TARGET:f}, "
            f"such as {kind}=0.05 for 5 %, not {value!r}"
        )
    return kind, target


def _unordered(value: object) -> set[Any]:
    return set(value) if isinstance(value, tuple) else {value}


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(quoted, value)) or "not set"
    return "not set" if value is None else quoted(value)
