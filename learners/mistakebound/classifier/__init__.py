"""The learner as a River classifier."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any, Self, cast

import numpy as np
from river import base

from mistakebound.classifier import tables
from mistakebound.classifier.cautions import Cautions
from mistakebound.classifier.labels import OwnLabels
from mistakebound.classifier.late import Message, Messages, read_id
from mistakebound.classifier.parameters import (
    SETTINGS,
    as_parameter,
    as_settings,
    parameters_of,
    wait_settings,
)
from mistakebound.classifier.pending import Pending
from mistakebound.encoding.events import ONLY_LABEL, UNDATED
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples, keys_of
from mistakebound.encoding.roles import read_weight
from mistakebound.learner.learner import Learner
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.report import Report
from mistakebound.model.model import Model
from mistakebound.rejection import MAX_FIELDS, Reason, Rejection
from mistakebound.settings import Settings
from mistakebound.store.file import Damaged, read_if_marked, replace_file
from mistakebound.store.migrations import pickles
from mistakebound.store.sections import Snapshot

Features = Any  # A mapping, a sequence of values, or a bare string.

_NOT_REPORTED = ("model", "rejected", "rejected_by_reason")
_OWN = ("_model", "_pending", "_messages", "_labels", "_sparse", "_cautions", "_said")


class KernelPerceptron(base.MiniBatchClassifier):
    """A budgeted kernel Perceptron that bounds its own mistakes.

    It scales its own input, so it takes numbers, categories, text and nested values as they are. It predicts
    with a calibrated blend of the Perceptron and steadier predictors, and `report` gives the bounds.
    A record that cannot be learned raises `Rejection`, a `ValueError`, and changes nothing.

    Parameters
    ----------
    budget
        The most support vectors. `None` is the textbook algorithm, whose cost grows with its mistakes.
    scale
        `"standard"`, or `"none"` to take the numbers as a vector in the unit ball.
    window
        The longest epoch of the sharp bound.
    kernel
        `"theorem10"`, `"rbf"`, or `"designed"` for Theorem 3's polynomial at `gamma` and `alpha`.
    gamma, alpha
        The margin and the approximation factor that the designed kernel is made for.
    threshold
        The probability above which the prediction is `True`.
    readout, trees
        `False` trades accuracy for speed.
    multiclass, max_classes
        Whether each distinct label is a class, and the most that there may be.
    promise, promise_slack
        A target for `decide_one`, such as `"error=0.05"`, and the bad decisions that it allows on top.
    positive
        The label that means `True`, where labels are not booleans, 1 and 0, or 1 and −1.
    own_labels
        Predictions are the labels that were given. `False` makes them booleans. With `True`, a label that has
        yet to come is always `None`, and never a boolean.
    ignore, categorical, text, time
        Fields to drop, to treat as categories, to split into words, and to read as epoch times.
    label_wait, label_timeout
        The most records that wait for `label_one`, and for how long, such as `"3d"`. Either turns waiting on.
    unlabelled_is
        What a record that gets no label is taken for.
    event_time
        The field that says when a record happened.
    entity, max_entities
        Fields that name a card, user or device whose past matters, and the most of them to remember.
    date_order
        `"dmy"` or `"mdy"`, for a date such as 03/04/2026.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = KernelPerceptron()
    >>> evaluate.progressive_val_score(datasets.Bananas(), model, metrics.Accuracy()).get() > 0.88
    True
    >>> report = model.report()
    >>> report["mistake_ratio"] <= report["sharp"]["ratio"]
    True

    References
    ----------
    A. Birnbaum and S. Shalev-Shwartz, "Learning Halfspaces with the Zero-One Loss: Time-Accuracy
    Tradeoffs", NIPS 2012.
    """

    def __init__(
        self,
        budget: int | None = Settings.budget,
        *,
        scale: str = Settings.scale,
        window: int = Settings.window,
        kernel: str = Settings.kernel,
        gamma: float | None = None,
        alpha: float | None = None,
        threshold: float = Settings.threshold,
        readout: bool = Settings.readout,
        trees: bool = Settings.trees,
        multiclass: bool = Settings.multiclass,
        max_classes: int = Settings.max_classes,
        promise: str | None = None,
        promise_slack: float = Settings.promise_slack,
        positive: object = None,
        own_labels: bool | None = None,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        text: Iterable[str] | None = None,
        time: Iterable[str] | None = None,
        label_wait: int | None = None,
        label_timeout: str | float | timedelta | None = None,
        unlabelled_is: str = Settings.unlabelled_is,
        event_time: str | None = None,
        entity: Iterable[str] | None = None,
        max_entities: int = Settings.max_entities,
        date_order: str | None = None,
    ) -> None:
        given = locals()
        parameters = {name: as_parameter(name, given[name]) for name in SETTINGS}
        settings = as_settings(parameters) | wait_settings(label_wait, label_timeout, None)
        self._adopt(Model(Settings(label="", **settings)), parameters | {"own_labels": own_labels})

    def _adopt(self, model: Model, attributes: dict[str, Any]) -> None:
        self._labels, self._sparse = OwnLabels(model.library.labels), set(model.library.sparse)
        self._said: set[tuple[str, ...]] = set()
        self._attach(model)
        self.__dict__.update(attributes)

    def _attach(self, model: Model) -> None:
        self._model, self._pending = model, Pending(model.encoder, self._sparse)
        self._messages, self._cautions = Messages(model), Cautions(model, self._said, self._is_stream)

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

    def learn_one(self, x: Features, y: Any, w: float = 1.0) -> None:
        features, weight = self._pending.features(x), 1.0 if w == 1.0 else read_weight("w", w)
        record, waits = self._pending.record, self._is_stream
        when = self._messages.time_of(x) if waits else UNDATED
        label = self._label(y)
        if waits:  # It takes its turn among the records that wait.
            self._messages.add(Message(features, label, weight, time=when))
        else:
            self._pending.rows.append((features, label, weight))
        self._cautions.learned_one(record, features, label)
        self._check_if_due()

    def serve_one(self, id: Any, x: Features, time: Any = None, w: float = 1.0) -> dict[str, Any]:
        """Predict a record, which then waits for `label_one`. The answer has the keys of the daemon's."""
        settings = self._waiting_settings()
        identity, when = read_id(id), self._messages.time_of(x, time)
        if when == UNDATED and settings.label_timeout:
            mend = "; {label_timeout} needs one, in {time} or the field of {event_time}"
            raise Rejection(Reason.BAD_VALUE, "the record has no time", mend)
        record = Message(self._pending.features(x), UNLABELLED, read_weight("w", w), identity, when)
        served = next(answers for answers in reversed(self._messages.take(record)) if answers.positions)
        answer = served.predictions(
            self._model.number, settings.promise is not None, self._model.lineage_name
        )[-1]
        self._cautions.learned_one(self._pending.record, record.features, UNLABELLED)
        self._check_if_due()
        own = {key: self._own(answer[key]) for key in ("prediction", "decision") if key in answer}
        return answer | own | {"id": id}

    def label_one(self, id: Any, y: Any, time: Any = None) -> None:
        """Give a served record its label, or correct it. None withdraws the record: no label will come."""
        self._waiting_settings()
        identity, when = read_id(id), self._messages.time_of(None, time)
        label = UNLABELLED if y is None else self._label(y)
        self._messages.add(Message({}, label, 1.0, identity, when, ONLY_LABEL))

    @property
    def _is_stream(self) -> bool:
        """Whether records have times, and take their turns among others."""
        return bool(self._model.settings.label_wait or self._model.journal)

    def _with_history(self, examples: Examples, records: Iterable[Any]) -> Examples:
        if not (history := self._model.history):
            return examples
        dated = records if self._model.settings.event_time else ()
        return history.ask(
            examples, np.array([self._messages.time_of(x) for x in dated] or [0] * len(examples))
        )

    def _waiting_settings(self) -> Settings:
        if not self._model.settings.label_wait:
            raise ValueError(
                "late labels need records that wait, as with KernelPerceptron(label_wait=100_000)"
            )
        return self._model.settings

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        return self._own(self._ask(x).predictions[-1])

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        return {
            label: float(chances[-1]) for label, chances in self._by_label(self._ask(x, whole=True)).items()
        }

    def decide_one(self, x: Features) -> Any:
        """The label to act on, or None to abstain. The promise covers it if `learn_one(x, y)` comes next."""
        if not self._learner.settings.promise:
            raise ValueError('decide_one needs a promise, such as KernelPerceptron(promise="error=0.05")')
        return self._own(self._ask(x).decisions[-1])

    def explain_one(self, x: Features) -> dict[str, float]:
        """Each field's effect in log-odds, towards the positive label or the predicted class."""
        self._catch_up()
        question = self._with_history(self._pending.take(x), [x])
        reasons = (self._learner.predict(question, explain=MAX_FIELDS).reasons or {})[0]
        return {field: effect for field, effect, _ in reasons}

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, exactly as `learn_one` would. If one is rejected, none is learned."""
        rows = tables.Input(X)
        labels = rows.beside(y, "y")
        weights = (
            [1.0] * rows.size if w is None else rows.each(partial(read_weight, "w"), rows.beside(w, "w"))
        )
        self._catch_up()
        self._declare_categories(rows.declared_categories())
        examples, waits = self._encode(rows), self._is_stream
        dated = rows.records() if waits and self._model.settings.event_time else ()
        times = rows.each(self._messages.time_of, dated)
        with self._all_or_none():
            numbers = rows.each(self._label, labels)
        examples = examples.with_labels(numbers).with_weights(weights)
        if waits:
            self._messages.take_all(examples, [None] * rows.size, times or [UNDATED] * rows.size)
        else:
            self._learner.run(examples)
        if rows.sparse_names:
            self._sparse.update(keys_of(rows.sparse_names).tolist())
        self._cautions.learned_many(examples)
        self._check_if_due()

    def predict_many(self, X: Any) -> Any:
        rows = tables.Input(X)
        return rows.series(list(map(self._own, self._ask_many(rows).predictions)))

    def predict_proba_many(self, X: Any) -> Any:
        rows = tables.Input(X)
        return rows.frame(self._by_label(self._ask_many(rows, whole=True)))

    def report(self) -> Report:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        self._catch_up()
        warnings = self._cautions.check()
        whole = self._model.report() if self._is_stream else self._learner.report()
        return cast(
            Report,
            {key: value for key, value in whole.items() if key not in _NOT_REPORTED} | {"warnings": warnings},
        )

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
        own, model = vars(self)["own_labels"] in (None, True), self._model
        settings, labels = model.settings, model.encoder.fields.labels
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
        return label

    @contextmanager
    def _all_or_none(self) -> Iterator[None]:
        """Labels that come with a rejected one take no class, and settle nothing."""
        model, classes = self._model, self._learner.classes
        positive, guessed = model.settings.positive, model.library.guessed_positive
        labels, known = dict(self._labels.by_prediction), len(classes.names) if classes else 0
        try:
            yield
        except Rejection:
            self._labels.by_prediction, model.library.guessed_positive = labels, guessed
            self._change(checked=False, positive=positive)
            while classes and len(classes.names) > known:
                del classes.numbers[classes.names.pop()]
            raise

    def _own(self, prediction: Any) -> Any:
        if self._multiclass:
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

    def _ask(self, x: Features, whole: bool = False) -> Forecasts:
        if self._is_stream:
            self._messages.take()
        examples = self._with_history(self._pending.take(x), [x])
        forecasts = self._learner.run(examples, whole=whole)
        if not forecasts.known[-1]:
            self._cautions.asked(examples.select([len(examples) - 1]), "x")
        return forecasts

    def _ask_many(self, rows: tables.Input, whole: bool = False) -> Forecasts:
        examples = self._with_history(self._encode(rows), rows.records())
        forecasts = self._learner.predict(examples, whole=whole)
        if (forecasts.known < examples.widths()).any():
            self._cautions.asked(examples, "X")
        return forecasts

    def _check_if_due(self) -> None:
        if self._cautions.due:
            self._catch_up()
            self._cautions.check()

    def _catch_up(self) -> None:
        self._messages.take()
        self._learner.run(self._pending.take())

    def _declare_categories(self, columns: dict[str, set[Any]]) -> None:
        """From now on, in dicts too. Only where it matters, so that the daemon needs no further flags."""
        if not columns:
            return
        fields, known = self._model.encoder.fields, self._learner.known_fields()
        new = [
            name
            for name, values in columns.items()
            if name not in known and not fields.role_of(name) and not all(map(fields.is_a_category, values))
        ]
        if new:
            self._change(checked=False, categorical=(*self._model.settings.categorical, *new))

    def _encode(self, rows: tables.Input) -> Examples:
        self._catch_up()
        pieces = list(self._model.encoder.encode(self._model.checks.looked_over(rows.blocks()), "unread"))
        for piece in pieces:
            for position, rejection in piece.rejections:
                raise rows.in_row(position, rejection)
        return Builder().examples().join(*(piece.examples for piece in pieces))
