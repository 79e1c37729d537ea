"""The learner as a River classifier."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from river import base
from river.utils import dataframe

from mistakebound import schema
from mistakebound.config import FIXED, READING, Config, Roles
from mistakebound.encoding.encoder import Encoder, Table
from mistakebound.encoding.examples import UNLABELLED, Builder
from mistakebound.learner import Forecasts, Learner
from mistakebound.model.report import Report
from mistakebound.rejection import Reason, Rejection

Features = Mapping[Any, Any]

_MOST_WAITING = 256
_CONFIG = tuple(field.name for field in dataclasses.fields(Config) if field.name != "reading")
_FIELD_LISTS = ("ignore", "categorical", "text", "time")
_PARAMETERS = (*_CONFIG, "positive", *_FIELD_LISTS)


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
    readout
        `False` trades accuracy for speed.
    promise, promise_slack
        A target for `decide_one`, such as `"error=0.05"`, and the bad decisions that it allows on top.
    positive
        The label that means `True`, where labels are not booleans, 1 and 0, or 1 and −1.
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

    def __init__(
        self,
        budget: int | None = Config.budget,
        *,
        scale: str = Config.scale,
        window: int = Config.window,
        kernel: str = Config.kernel,
        gamma: float | None = None,
        alpha: float | None = None,
        threshold: float = Config.threshold,
        readout: bool = Config.readout,
        trees: bool = Config.trees,
        multiclass: bool = Config.multiclass,
        max_classes: int = Config.max_classes,
        promise: str | None = None,
        promise_slack: float = Config.promise_slack,
        positive: object = None,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        text: Iterable[str] | None = None,
        time: Iterable[str] | None = None,
    ) -> None:
        given = locals()
        self._configure({name: given[name] for name in _PARAMETERS}, None)

    def _configure(self, parameters: dict[str, Any], learner: Learner | None) -> None:
        """Nothing changes unless all the parameters are valid."""
        parameters |= {name: _names(parameters.get(name)) for name in _FIELD_LISTS}
        config = _config(parameters, learner.config.reading if learner else READING)
        lists: dict[str, Any] = {name: parameters[name] or () for name in _FIELD_LISTS}
        roles = Roles("", parameters["positive"], **lists)
        encoder = Encoder(roles, config)
        if learner:
            learner.reconfigure(config)
        self._learner, self._encoder, self._waiting = learner or Learner(config), encoder, Builder()
        self.__dict__.update(parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter takes effect when it is set, or is refused."""
        if name not in _PARAMETERS or "_learner" not in vars(self):
            return super().__setattr__(name, value)
        self._catch_up()
        afresh = name in FIXED and not self._learner.counts().examples
        self._configure(self._parameters() | {name: value}, None if afresh else self._learner)

    def learn_one(self, x: Features, y: Any) -> None:
        # A call into compiled code costs more than a round does, so examples wait for the next question.
        label = self._label(y)
        self._waiting.add(self._encoder.features(_named(x)), label)
        if len(self._waiting) >= _MOST_WAITING:
            self._catch_up()

    def predict_one(self, x: Features, **kwargs: Any) -> bool:
        return bool(self._ask(x).positive[-1])

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[bool, float]:
        probability = float(self._ask(x).probability[-1])
        return {False: 1.0 - probability, True: probability}

    def decide_one(self, x: Features) -> bool | None:
        """The label to act on, or None to abstain. The promise covers it if `learn_one(x, y)` comes next."""
        if not self._learner.config.promise:
            raise ValueError('decide_one needs a promise, such as KernelPerceptron(promise="error=0.05")')
        return self._ask(x).decisions[-1]

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn the rows in order, exactly as `learn_one` would. If one is rejected, none is learned."""
        if len(X) != len(y):
            raise ValueError(f"X has {len(X)} rows, but y has {len(y)} labels")
        self._run_frame(X, list(map(self._label, y)))

    def predict_many(self, X: Any) -> Any:
        positive = self._run_frame(X, [UNLABELLED] * len(X)).positive
        return dataframe.to_native_series(positive, name=None, like=dataframe.into_frame(X))

    def predict_proba_many(self, X: Any) -> Any:
        probability = self._run_frame(X, [UNLABELLED] * len(X)).probability
        return dataframe.to_native_frame(
            {False: 1.0 - probability, True: probability}, like=dataframe.into_frame(X)
        )

    def report(self) -> Report:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        self._catch_up()
        return self._learner.report()

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        own = ("_learner", "_encoder", "_waiting")
        parameters = {name: value for name, value in vars(self).items() if name not in own}
        versions = {"version": schema.VERSION, "reading": self._learner.config.reading}
        return {**versions, "parameters": parameters, "arrays": self._learner.save()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_learner" not in state:
            config = _config(state["parameters"], state["reading"])
            return self._configure(
                state["parameters"], Learner.load(config, state["arrays"], state["version"])
            )
        # Version 0.1.0 pickled its attributes, with the examples that waited in its encoder.
        learner, waiting, _ = state.pop("_learner"), Builder(), state.pop("_labels")
        vars(waiting).update(vars(state.pop("_encoder")))
        learner.run(waiting.examples())
        settings = {name: getattr(learner.config, name) for name in _CONFIG if name != "threshold"}
        self._configure(state | settings, learner)

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def _label(self, y: object) -> int:
        if (label := self._encoder.fields.labels.read(y)) == UNLABELLED:
            raise Rejection(Reason.NO_LABEL, "the label y is missing")
        return label

    def _ask(self, x: Features) -> Forecasts:
        self._waiting.add(self._encoder.features(_named(x)), UNLABELLED)
        return self._catch_up()

    def _catch_up(self) -> Forecasts:
        waiting, self._waiting = self._waiting, Builder()
        return self._learner.run(waiting.examples())

    def _run_frame(self, X: Any, labels: list[int]) -> Forecasts:
        pieces = list(self._encoder.encode([_block(X)]))
        for piece in pieces:
            for _, rejection in piece.rejections:
                raise rejection
        self._catch_up()
        examples = Builder().examples().join(*(piece.examples for piece in pieces))
        return self._learner.run(examples.with_labels(labels))


def _config(parameters: dict[str, Any], reading: int) -> Config:
    return Config(**{name: parameters[name] for name in _CONFIG}, reading=reading)


def _named(x: Features) -> dict[str, Any]:
    return {str(name): value for name, value in x.items()}


def _names(fields: Iterable[str] | None) -> tuple[str, ...] | None:
    """None for no fields, since River cannot clone an empty tuple."""
    return (fields,) if isinstance(fields, str) else tuple(map(str, () if fields is None else fields)) or None


def _block(X: Any) -> Any:
    if hasattr(X, "sparse") and len(X.columns):
        # As from River's BagOfWords: a word that is left out is absent, as it is for `learn_one`.
        names, matrix = X.columns.map(str), X.sparse.to_coo().tocsr()
        return [dict(zip(names[row.indices], row.data.tolist(), strict=True)) for row in matrix]
    frame = dataframe.into_frame(X)
    columns = {str(name): frame.get_column(name).to_list() for name in frame.columns}
    return Table(
        len(X),
        dict(columns),
        lambda: ({name: cells[i] for name, cells in columns.items()} for i in range(len(X))),
    )
