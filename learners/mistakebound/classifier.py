"""The learner as a River classifier."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from river import base

from mistakebound.config import Config
from mistakebound.encoding.columns import Irregular
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.values import Labels
from mistakebound.learner import Learner
from mistakebound.numerics.arrays import Records
from mistakebound.rejection import Reason, Rejection

if TYPE_CHECKING:
    import pandas as pd

Features = Mapping[Any, Any]

_MOST_WAITING = 256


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
    positive
        The label that means `True`, where labels are not booleans, 1 and 0, or 1 and −1.
    ignore, categorical, text
        Fields to drop, to treat as categories, and to split into words.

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
        budget: int | None = 256,
        *,
        scale: str = "standard",
        window: int = 16384,
        kernel: str = "theorem10",
        gamma: float | None = None,
        alpha: float | None = None,
        threshold: float = 0.5,
        readout: bool = True,
        positive: object = None,
        ignore: Iterable[str] | None = None,
        categorical: Iterable[str] | None = None,
        text: Iterable[str] | None = None,
    ) -> None:
        self.budget, self.scale, self.window, self.threshold = budget, scale, window, threshold
        self.kernel, self.gamma, self.alpha, self.readout = kernel, gamma, alpha, readout
        self.positive = positive
        self.ignore, self.categorical, self.text = _names(ignore), _names(categorical), _names(text)
        self._labels = Labels("y", positive)
        self._learner = Learner(Config(budget, scale, window, kernel, gamma, alpha, threshold, readout))
        self._encoder = self._new_encoder()

    def learn_one(self, x: Features, y: Any) -> None:
        # A call into compiled code costs more than a round does, so examples wait for the next question.
        if self._encoder.add(_named(x), self._label(y)) >= _MOST_WAITING:
            self._catch_up()

    def predict_one(self, x: Features, **kwargs: Any) -> bool:
        return self.predict_proba_one(x)[True] > self.threshold

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[bool, float]:
        self._encoder.add(_named(x), UNLABELLED)
        probability = float(self._catch_up()["probability"][-1])
        return {False: 1.0 - probability, True: probability}

    def learn_many(self, X: "pd.DataFrame", y: "pd.Series") -> None:
        """Learn the rows in order, exactly as `learn_one` would. If one is rejected, none is learned."""
        if len(X) != len(y):
            raise ValueError(f"X has {len(X)} rows, but y has {len(y)} labels")
        self._run_frame(X, list(map(self._label, y)))

    def predict_many(self, X: "pd.DataFrame") -> "pd.Series":
        return self.predict_proba_many(X)[True].gt(self.threshold).rename(None)

    def predict_proba_many(self, X: "pd.DataFrame") -> "pd.DataFrame":
        import pandas as pd

        probability = self._run_frame(X, [UNLABELLED] * len(X))["probability"]
        return pd.DataFrame({False: 1.0 - probability, True: probability}, index=X.index)

    def report(self) -> dict[str, Any]:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        self._catch_up()
        return self._learner.report()

    def _label(self, y: object) -> int:
        if (label := self._labels.read(y)) == UNLABELLED:
            raise Rejection(Reason.NO_LABEL, "the label y is missing")
        return label

    def _new_encoder(self) -> Encoder:
        return Encoder(self.ignore or (), self.categorical or (), self.text or (), self.scale)

    def _catch_up(self) -> Records:
        return self._learner.run(self._encoder.take())

    def _run_frame(self, X: "pd.DataFrame", labels: list[int]) -> Records:
        if not X.columns.is_unique:
            raise ValueError("X has two columns of one name")
        encoder = self._new_encoder()
        try:
            if X.empty or hasattr(X, "sparse"):
                raise Irregular
            encoder.add_columns({str(name): X[name].tolist() for name in X.columns}, np.array(labels))
        except Irregular:
            for x, label in zip(_rows(X), labels, strict=True):
                encoder.add(_named(x), label)
        self._catch_up()
        return self._learner.run(encoder.take())


def _named(x: Features) -> dict[str, Any]:
    return {str(name): value for name, value in x.items()}


def _names(fields: Iterable[str] | None) -> tuple[str, ...] | None:
    """None for no fields, since River cannot clone an empty tuple."""
    return (fields,) if isinstance(fields, str) else tuple(map(str, () if fields is None else fields)) or None


def _rows(X: "pd.DataFrame") -> Iterable[Features]:
    if not len(X.columns):
        return [{}] * len(X)
    if not hasattr(X, "sparse"):
        return X.to_dict("records")
    # As from River's BagOfWords: a word that is left out is absent, as it is for `learn_one`.
    matrix = X.sparse.to_coo().tocsr()
    return (dict(zip(X.columns[row.indices], row.data.tolist(), strict=True)) for row in matrix)
