"""The learner as a River classifier."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Self

from river import base

from mistakebound import schema
from mistakebound.classifier import files, tables
from mistakebound.classifier.labels import OwnLabels
from mistakebound.classifier.pending import MOST_PENDING, Pending
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import Builder, Examples
from mistakebound.encoding.roles import read_weight
from mistakebound.learner.learner import Learner
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.report import Report
from mistakebound.rejection import MAX_FIELDS, Rejection
from mistakebound.settings import FIRST_READING, FIXED, READING, Settings

Features = Mapping[Any, Any]

_CONFIG = (
    "budget",
    "scale",
    "window",
    "kernel",
    "gamma",
    "alpha",
    "threshold",
    "readout",
    "promise",
    "promise_slack",
    "trees",
    "multiclass",
    "max_classes",
)
_FIELD_LISTS = ("ignore", "categorical", "text", "time")
_PARAMETERS = (*_CONFIG, "positive", "own_labels", *_FIELD_LISTS)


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
        Whether to predict two classes by the labels that were given for them, and not as booleans.
    ignore, categorical, text, time
        Fields to drop, to treat as categories, to split into words, and to read as epoch times.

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

    _found: dict[str, Any]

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
        own_labels: bool = False,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        text: Iterable[str] | None = None,
        time: Iterable[str] | None = None,
    ) -> None:
        given = locals()
        self._start({})
        self._configure({name: given[name] for name in _PARAMETERS}, None)

    def _configure(self, parameters: dict[str, Any], learner: Learner | None, **found: Any) -> None:
        """Nothing changes unless all the parameters are valid. `found` are roles that the data has shown."""
        parameters |= {name: _names(parameters.get(name)) for name in _FIELD_LISTS}
        settings, found = (
            _config(parameters, learner.settings.reading if learner else READING),
            self._found | found,
        )
        if settings.multiclass and parameters["positive"] is not None:
            raise ValueError("positive needs two classes: with multiclass each label is a class of its own")
        given = {name: parameters[name] or () for name in _FIELD_LISTS} | {"positive": parameters["positive"]}
        categorical = tuple(dict.fromkeys((*given["categorical"], *found.get("categorical", ()))))
        named: dict[str, Any] = {"label": ""} | given | found | {"categorical": categorical}
        roles = dataclasses.replace(settings, **named)
        learner = learner or Learner(settings)
        encoder = Encoder(dataclasses.replace(settings, **named), learner.classes)
        learner.reconfigure(settings)
        self._learner, self._encoder, self._pending = learner, encoder, Pending(encoder, self._sparse)
        self._roles, self._found = roles, found
        self.__dict__.update(parameters)

    def _start(self, found: dict[str, Any], labels: Iterable[Any] = (), sparse: Iterable[str] = ()) -> None:
        self._found, self._labels, self._sparse = found, OwnLabels(), set(sparse)
        self._labels.by_prediction.update(labels)

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter takes effect when it is set, or is refused."""
        if name not in _PARAMETERS or "_learner" not in vars(self):
            return super().__setattr__(name, value)
        self._catch_up()
        afresh = name in FIXED and not self._learner.counts().examples
        self._configure(self._parameters() | {name: value}, None if afresh else self._learner)

    @property
    def _multiclass(self) -> bool:
        return bool(self._learner.settings.multiclass)

    def learn_one(self, x: Features, y: Any, w: float = 1.0) -> None:
        features, weight = self._pending.features(x), 1.0 if w == 1.0 else read_weight("w", w)
        label = self._label(y)
        self._pending.rows.append((features, label, weight))
        if len(self._pending.rows) >= MOST_PENDING:
            self._catch_up()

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
        return dict((self._learner.predict(self._pending.take(x), explain=MAX_FIELDS).reasons or {})[0])

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, exactly as `learn_one` would. If one is rejected, none is learned."""
        rows = tables.Input(X)
        labels = tables.column(y, "y", rows.size)
        weights = (
            [1.0] * rows.size
            if w is None
            else [read_weight("w", each) for each in tables.column(w, "w", rows.size)]
        )
        self._catch_up()
        self._declare_categories(rows.declared_categories())
        examples = self._encode(rows).with_labels(list(map(self._label, labels)))
        self._learner.run(examples.with_weights(weights))
        self._sparse.update(rows.sparse_names)

    def predict_many(self, X: Any) -> Any:
        rows = tables.Input(X)
        return rows.series(list(map(self._own, self._learner.predict(self._encode(rows)).predictions)))

    def predict_proba_many(self, X: Any) -> Any:
        rows = tables.Input(X)
        return rows.frame(self._by_label(self._learner.predict(self._encode(rows), whole=True)))

    def report(self) -> Report:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        self._catch_up()
        return self._learner.report()

    def save(self, path: files.Path) -> None:
        """Write a snapshot, as `perceptrond replay --save` does."""
        self._catch_up()
        extras = files.Extras(
            bool(vars(self)["own_labels"]), list(self._labels.by_prediction.items()), sorted(self._sparse)
        )
        files.save(path, files.Saved(self._learner, self._roles, extras))

    @classmethod
    def load(cls, path: files.Path) -> Self:
        """The model in a snapshot from the library, `replay` or `inspect`, with its settings."""
        learner, roles, extras = files.load(path)
        parameters = {name: getattr(learner.settings, name) for name in _CONFIG} | {
            "own_labels": extras.own_labels
        }
        model = cls.__new__(cls)
        model._start(
            {name: getattr(roles, name) for name in ("label", "id", "weight")}, extras.labels, extras.sparse
        )
        model._configure(
            parameters | {name: getattr(roles, name) for name in ("positive", *_FIELD_LISTS)}, learner
        )
        return model

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        own = ("_learner", "_encoder", "_pending", "_roles", "_found", "_labels", "_sparse")
        return {
            "version": schema.VERSION,
            "reading": self._learner.settings.reading,
            "parameters": {name: value for name, value in vars(self).items() if name not in own},
            "found": (self._found, list(self._labels.by_prediction.items()), sorted(self._sparse)),
            "arrays": self._learner.save(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_learner" not in state:
            settings = _config(state["parameters"], state["reading"])
            self._start(*state["found"])
            return self._configure(
                state["parameters"], Learner.load(settings, state["arrays"], state["version"])
            )
        # Version 0.1.0 pickled its attributes, with the examples that waited in its encoder.
        learner, waiting, _ = (
            state.pop("_learner"),
            Builder.of_old(vars(state.pop("_encoder"))),
            state.pop("_labels"),
        )
        learner = Learner.load(Settings(**learner.settings, reading=FIRST_READING), learner.arrays, 1)
        learner.run(waiting.examples())
        old = {name: getattr(learner.settings, name) for name in _CONFIG if name != "threshold"}
        self._start({})
        self._configure(state | old | {"own_labels": False}, learner)

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def _label(self, y: object) -> int:
        own, settings = vars(self)["own_labels"], self._learner.settings
        try:
            label = self._labels.read(self._encoder.fields.labels, y, own or settings.multiclass)
        except Rejection:
            either_will_do = (
                settings.threshold == Settings.threshold and "error" in (settings.promise or "error").lower()
            )
            if (
                not own
                or settings.multiclass
                or self._roles.positive is not None
                or not either_will_do
                or not isinstance(y, str | int | float)
            ):
                raise
            if (positive := self._labels.positive_among_two(y)) is None:
                raise
            self._catch_up()
            self._configure(self._parameters(), self._learner, positive=positive)
            return self._label(y)
        if "positive" in self._found and y != self._labels.by_prediction[label > 0]:
            raise self._labels.third(y)
        return label

    def _own(self, prediction: Any) -> Any:
        if self._multiclass:
            return self._labels.by_prediction.get(prediction, prediction)
        if not vars(self)["own_labels"]:
            return prediction
        return self._labels.by_prediction.get(prediction, self._roles.positive if prediction else None)

    def _by_label(self, forecasts: Forecasts) -> dict[Any, Any]:
        """A label that has yet to come stands as its boolean."""
        named = ((self._own(label), label, chances) for label, chances in forecasts.distributions().items())
        return {label if own is None else own: chances for own, label, chances in named}

    def _ask(self, x: Features, whole: bool = False) -> Forecasts:
        return self._learner.run(self._pending.take(x), whole=whole)

    def _catch_up(self) -> None:
        self._learner.run(self._pending.take())

    def _declare_categories(self, columns: dict[str, set[Any]]) -> None:
        """From now on, in dicts too. Only where it matters, so that the daemon needs no further flags."""
        if not columns or self._learner.settings.reading == FIRST_READING:
            return
        fields, known = self._encoder.fields, self._learner.known_fields()
        new = [
            name
            for name, values in columns.items()
            if name not in known and not fields.role_of(name) and not all(map(fields.is_a_category, values))
        ]
        if new:
            self._configure(
                self._parameters(), self._learner, categorical=(*self._found.get("categorical", ()), *new)
            )

    def _encode(self, rows: tables.Input) -> Examples:
        self._catch_up()
        pieces = list(self._encoder.encode(rows.blocks(), "unread"))
        for piece in pieces:
            for _, rejection in piece.rejections:
                raise rejection
        return Builder().examples().join(*(piece.examples for piece in pieces))


def _config(parameters: dict[str, Any], reading: int) -> Settings:
    return Settings(**{name: parameters[name] for name in _CONFIG}, reading=reading)


def _names(fields: Iterable[str] | None) -> tuple[str, ...] | None:
    """None for no fields, since River cannot clone an empty tuple."""
    return (fields,) if isinstance(fields, str) else tuple(map(str, () if fields is None else fields)) or None
