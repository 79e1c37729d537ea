"""The learner as a River classifier."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any, Literal, cast, overload

import numpy as np
from river import base

from mistakebound.classifier import tables
from mistakebound.classifier.holder import Holder
from mistakebound.classifier.late import Message, read_id
from mistakebound.classifier.parameters import (
    SETTINGS,
    as_parameter,
    as_settings,
    wait_settings,
)
from mistakebound.encoding.events import ONLY_LABEL, UNDATED
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples, keys_of
from mistakebound.encoding.roles import read_weight
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.report import Report
from mistakebound.model.answers import as_served
from mistakebound.model.model import Model
from mistakebound.rejection import MAX_FIELDS, Reason, Rejection
from mistakebound.settings import Settings

Features = Any  # A mapping, a sequence of values, or a bare string.

_NOT_REPORTED = ("model", "rejected", "rejected_by_reason")


class KernelPerceptron(Holder, base.MiniBatchClassifier):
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
        return {label: float(chances[-1]) for label, chances in self._by_label(self._ask(x)).items()}

    def decide_one(self, x: Features) -> Any:
        """The label to act on, or None to abstain. The promise covers it if `learn_one(x, y)` comes next."""
        if not self._learner.settings.promise:
            raise ValueError('decide_one needs a promise, such as KernelPerceptron(promise="error=0.05")')
        return self._own(self._ask(x).decisions[-1])

    @overload
    def explain_one(self, x: Features, *, words: Literal[False] = False) -> dict[str, float]: ...

    @overload
    def explain_one(self, x: Features, *, words: Literal[True]) -> list[dict[str, Any]]: ...

    def explain_one(self, x: Features, *, words: bool = False) -> dict[str, float] | list[dict[str, Any]]:
        """Each field's effect in log-odds, towards the positive label or the predicted class.

        With `words`, they are the daemon's `reasons`, which also have the words behind a text's effect.
        """
        self._catch_up()
        question = self._with_history(self._pending.take(x), [x])
        reasons = (self._learner.predict(question, explain=MAX_FIELDS).reasons or {})[0]
        return as_served(reasons) if words else {field: effect for field, effect, _ in reasons}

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
        return rows.frame(self._by_label(self._ask_many(rows)))

    def report(self) -> Report:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        self._catch_up()
        warnings = self._cautions.check()
        whole = self._model.report() if self._is_stream else self._learner.report()
        return cast(
            Report,
            {key: value for key, value in whole.items() if key not in _NOT_REPORTED} | {"warnings": warnings},
        )

    def _ask(self, x: Features) -> Forecasts:
        """The next call may write over them."""
        if self._is_stream:
            self._messages.take()
            examples = self._with_history(self._pending.take(x), [x])
        else:
            examples = self._pending.take(x)
        forecasts = self._model.learner.run_again(examples)
        if not forecasts.known[-1]:
            self._cautions.asked(examples.select([len(examples) - 1]), "x")
        return forecasts

    def _ask_many(self, rows: tables.Input) -> Forecasts:
        examples = self._with_history(self._encode(rows), rows.records())
        forecasts = self._learner.predict(examples)
        if (forecasts.known < examples.widths()).any():
            self._cautions.asked(examples, "X")
        return forecasts

    def _check_if_due(self) -> None:
        if self._cautions.due:
            self._catch_up()
            self._cautions.check()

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
