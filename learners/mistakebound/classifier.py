"""The learner as a River classifier."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from river import base

from mistakebound.arrays import Records
from mistakebound.config import Config
from mistakebound.encoding import Encoder
from mistakebound.examples import UNLABELLED
from mistakebound.learner import Learner
from mistakebound.rejection import Reason, Rejection
from mistakebound.values import Labels

if TYPE_CHECKING:
    import pandas as pd

Features = Mapping[Any, Any]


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
        ignore: Iterable[str] = (),
        categorical: Iterable[str] = (),
        text: Iterable[str] = (),
    ) -> None:
        self.budget, self.scale, self.window, self.threshold = budget, scale, window, threshold
        self.kernel, self.gamma, self.alpha, self.readout = kernel, gamma, alpha, readout
        self.positive = positive
        self.ignore, self.categorical, self.text = _names(ignore), _names(categorical), _names(text)
        self._labels = Labels("y", positive)
        self._learner = Learner(Config(budget, scale, window, kernel, gamma, alpha, threshold, readout))

    def learn_one(self, x: Features, y: Any) -> None:
        self._run([(x, self._label(y))])

    def predict_one(self, x: Features, **kwargs: Any) -> bool:
        return bool(self._run([(x, UNLABELLED)])["positive"][0])

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[bool, float]:
        probability = float(self._run([(x, UNLABELLED)])["probability"][0])
        return {False: 1.0 - probability, True: probability}

    def learn_many(self, X: "pd.DataFrame", y: "pd.Series") -> None:
        """Learn the rows in order, exactly as `learn_one` would. If one is rejected, none is learned."""
        if len(X) != len(y):
            raise ValueError(f"X has {len(X)} rows, but y has {len(y)} labels")
        self._run(zip(_rows(X), map(self._label, y), strict=True))

    def predict_many(self, X: "pd.DataFrame") -> "pd.Series":
        return self.predict_proba_many(X)[True].gt(self.threshold).rename(None)

    def predict_proba_many(self, X: "pd.DataFrame") -> "pd.DataFrame":
        import pandas as pd

        probability = self._run((x, UNLABELLED) for x in _rows(X))["probability"]
        return pd.DataFrame({False: 1.0 - probability, True: probability}, index=X.index)

    def report(self) -> dict[str, Any]:
        """The mistakes so far and their bounds, as `perceptrond replay --json` gives them."""
        return self._learner.report()

    def _label(self, y: object) -> int:
        if (label := self._labels.read(y)) == UNLABELLED:
            raise Rejection(Reason.NO_LABEL, "the label y is missing")
        return label

    def _run(self, examples: Iterable[tuple[Features, int]]) -> Records:
        encoder = Encoder(self.ignore, self.categorical, self.text, self.scale)
        for x, label in examples:
            encoder.add({str(name): value for name, value in x.items()}, label)
        return self._learner.run(encoder.take())


def _names(fields: Iterable[str]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else tuple(map(str, fields))


def _rows(X: "pd.DataFrame") -> Iterable[Features]:
    if not len(X.columns):
        return [{}] * len(X)
    if not hasattr(X, "sparse"):
        return X.to_dict("records")
    # As from River's BagOfWords: a word that is left out is absent, as it is for `learn_one`.
    matrix = X.sparse.to_coo().tocsr()
    return (dict(zip(X.columns[row.indices], row.data.tolist(), strict=True)) for row in matrix)
