"""What a classifier holds: its model, kept in step with its parameters, and the caller's own labels."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np

from mistakebound.classifier.cautions import Cautions
from mistakebound.classifier.labels import OwnLabels
from mistakebound.classifier.late import Messages
from mistakebound.classifier.parameters import (
    SETTINGS,
    as_parameter,
    as_settings,
    parameters_of,
    wait_settings,
)
from mistakebound.classifier.pending import Pending
from mistakebound.encoding.labels import MINUS_ONE
from mistakebound.learner.learner import Learner
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.model.classes import third_label
from mistakebound.model.model import Model
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from mistakebound.store.file import Damaged, read_if_marked, replace_file
from mistakebound.store.migrations import pickles
from mistakebound.store.sections import Snapshot

_OWN = (
    "_model",
    "_pending",
    "_messages",
    "_labels",
    "_sparse",
    "_cautions",
    "_said",
    "_two_labels",
    "_is_stream",
)
_HASHED = {bool, int, str, np.bool_, np.int64}


class Holder:
    def _adopt(self, model: Model, attributes: dict[str, Any]) -> None:
        self._labels, self._sparse = OwnLabels(model.library.labels), set(model.library.sparse)
        self._said: set[tuple[str, ...]] = set()
        self._attach(model)
        self.__dict__.update(attributes)

    def _attach(self, model: Model) -> None:
        self._model, self._pending = model, Pending(model.encoder, self._sparse)
        # Whether records have times, and take their turns among others.
        self._is_stream = bool(model.settings.label_wait or model.journal)
        self._messages, self._cautions = Messages(model), Cautions(model, self._said, self._is_stream)
        self._two_labels: dict[tuple[type, object], int] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter takes effect when it is set, or is refused."""
        if name in SETTINGS and "_model" in vars(self):
            value = as_parameter(name, value)
            if value != vars(self)[name]:
                now = vars(self) | {name: value}
                waits = wait_settings(now["label_wait"], now["label_timeout"], self._model.settings.id)
                self._change(**as_settings({name: value}) | waits)
        super().__setattr__(name, value)

    def _change(self, checked: bool = True, **changes: Any) -> None:
        self._catch_up()
        model, settings = self._model, dataclasses.replace(self._model.settings, **changes)
        if checked and not model.learner.counts().rounds and not model.join.status.arrivals:
            model = Model(settings)
        else:
            model.reconfigure(settings, checked)
        self._attach(model)

    @property
    def _learner(self) -> Learner:
        return self._model.learner

    @property
    def _multiclass(self) -> bool:
        return bool(self._learner.settings.multiclass)

    def save(self, path: os.PathLike[str] | str) -> None:
        """Write a snapshot, as `perceptrond replay --save` does."""
        replace_file(path, self._snapshot())

    @classmethod
    def load(cls, path: os.PathLike[str] | str) -> Self:
        """The model in a snapshot from the library, `replay` or `inspect`, with its settings."""
        try:
            model = Model.load(Snapshot(read_if_marked(path)))
        except Damaged as error:
            raise ValueError(f"cannot load {os.fspath(path)}: {error}") from None
        self = cls.__new__(cls)
        self._adopt(model, parameters_of(model))
        return self

    def _snapshot(self) -> bytes:
        self._catch_up()
        library, labels = self._model.library, self._labels.by_prediction.items()
        own = vars(self)["own_labels"]
        library.own_labels, library.sparse = own if own is None else bool(own), sorted(self._sparse)
        library.labels = [pair for pair in labels if type(pair[1]) in (str, bool, int, float)]
        return self._model.save().data

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name not in _OWN}
        return {"snapshot": self._snapshot(), "attributes": attributes, "labels": self._labels.by_prediction}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "snapshot" in state:
            model = Model.load(Snapshot(state["snapshot"]))
            self._adopt(model, parameters_of(model) | state["attributes"])
            self._labels.by_prediction = dict(state["labels"])
            return
        old = pickles.opened(state)
        model = Model(old.settings, learner=Learner.load(old.settings, old.arrays))
        model.library = old.library
        model.learner.run(old.pending)
        self._adopt(model, parameters_of(model) | old.attributes)

    def _label(self, y: object) -> int:
        """Two labels that keep coming are read once."""
        if type(y) not in _HASHED:
            return self._read_label(y)
        if not (label := self._two_labels.get((type(y), y))):
            label = self._read_label(y)
            if len(self._two_labels) == 2:
                self._two_labels.clear()
            self._two_labels[type(y), y] = label
        return label

    def _read_label(self, y: object) -> int:
        own, model = vars(self)["own_labels"] in (None, True), self._model
        settings, labels = model.settings, model.encoder.fields.labels
        negative = self._negative_with(y)
        try:
            label = self._labels.read(labels, model.learner.classes, y)
        except Rejection:
            either_will_do = (
                settings.threshold == Settings.threshold and "error" in (settings.promise or "error").lower()
            )
            may_guess = own and either_will_do and not settings.multiclass and settings.positive is None
            may_guess &= bool(self._labels.by_prediction) or not model.learner.rounds  # Not the daemon's.
            positive = self._labels.positive_among_two(y) if isinstance(y, str | int | float) else None
            if not may_guess or positive is None:
                raise
            self._change(checked=False, positive=positive)
            model.library.guessed_positive = True
            return self._label(y)
        if model.library.guessed_positive and y != self._labels.by_prediction[label > 0]:
            raise self._labels.third(y)
        model.negative = negative
        return label

    def _negative_with(self, y: object) -> int | None:
        """How the negative label is written, once y has come. Of −1 and 0, the second is refused."""
        model, spelled = self._model, 0
        if not model.settings.multiclass and model.settings.positive is None:
            with suppress(Rejection):  # It is read again, and may turn out to be the positive.
                spelled = model.encoder.fields.labels.spelled(y.item() if isinstance(y, np.generic) else y)
        if spelled >= 0:
            return model.negative
        negative = -(spelled == MINUS_ONE)
        if model.negative is not None and negative != model.negative:
            raise third_label(model.negative)
        return negative

    @contextmanager
    def _all_or_none(self) -> Iterator[None]:
        """Labels that come with a rejected one take no class, and settle nothing."""
        model, classes = self._model, self._learner.classes
        positive, guessed, negative = model.settings.positive, model.library.guessed_positive, model.negative
        labels, known = dict(self._labels.by_prediction), len(classes.names) if classes else 0
        try:
            yield
        except Rejection:
            self._labels.by_prediction, model.library.guessed_positive = labels, guessed
            model.negative = negative
            self._change(checked=False, positive=positive)
            while classes and len(classes.names) > known:
                del classes.numbers[classes.names.pop()]
            raise

    def _own(self, prediction: Any) -> Any:
        if self._model.settings.multiclass:
            return self._labels.by_prediction.get(prediction, prediction)
        own = vars(self)["own_labels"]
        if own is None and prediction is not None:
            return self._labels.or_boolean(prediction)
        if not own:
            return prediction
        return self._labels.by_prediction.get(
            prediction, self._model.settings.positive if prediction else None
        )

    def _by_label(self, forecasts: Forecasts) -> dict[Any, Any]:
        """A label that has yet to come stands as its boolean."""
        named = ((self._own(label), label, chances) for label, chances in forecasts.distributions().items())
        return {label if own is None else own: chances for own, label, chances in named}

    def _catch_up(self) -> None:
        self._messages.take()
        self._learner.run(self._pending.take())
