"""A library's model in the daemon's snapshot file."""

import os
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from mistakebound.snapshot.body import DAMAGE, Array, StoredSettings, arrays_of, learner_of, pack, unpack
from mistakebound.snapshot.disk import read_if_marked, replace_file
from mistakebound.snapshot.envelope import unseal

Path = os.PathLike[str] | str
_PLAIN = str | bool | int | float
_NO_WAITING: dict[str, Any] = {"label_wait": 0, "label_timeout": None, "unlabelled_is": "dropped"}


class Extras(Struct):
    """What only the library uses. The daemon skips it."""

    own_labels: bool = False
    labels: list[tuple[str | bool, _PLAIN]] = []  # Each prediction, and the caller's own label for it.
    sparse: list[str] = []


class _Serving(Struct):
    arrays: dict[str, Array]


class _Body(Struct, omit_defaults=True):
    settings: StoredSettings
    arrays: dict[str, Array]
    serving: _Serving | None = None
    library: Extras | None = None


class Saved(NamedTuple):
    learner: Learner
    roles: Settings
    extras: Extras


def save(path: Path, saved: Saved) -> None:
    learner, roles, extras = saved
    positive = None if roles.positive is None else str(roles.positive)
    flat = asdict(roles) | _NO_WAITING | {"positive": positive}
    settings = StoredSettings(**msgspec.to_builtins(flat, enc_hook=lambda number: number.item()))
    extras.labels = [pair for pair in extras.labels if type(pair[1]) in (str, bool, int, float)]
    replace_file(path, pack(_Body(settings, arrays_of(learner), library=extras)))


def load(path: Path) -> Saved:
    """Of a daemon's two models, the one that serves. Records that wait for labels stay in the file."""
    try:
        version, packed = unseal(read_if_marked(path))
        body = unpack(packed, _Body)
        settings, roles = (
            {f.name: getattr(body.settings, f.name) for f in fields(kind)} for kind in (Settings, Settings)
        )
        learner = learner_of((body.serving or body).arrays, Settings(**settings), version)
    except DAMAGE as error:
        raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None
    return Saved(learner, Settings(**roles), body.library or Extras())
