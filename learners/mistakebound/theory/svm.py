"""Theorem 1's batch learner, with scikit-learn's estimator interface."""

import inspect
import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mistakebound.numerics.arrays import Floats
from mistakebound.settings import SCALES, Settings
from mistakebound.theory import batch, validation
from mistakebound.theory.guarantees import require_between
from mistakebound.theory.kernel import new_kernel


class KernelSVM:
    """A binary classifier that minimises the hinge loss over the ball ‖v‖² ≤ B, with no intercept.

    This is Equation 3 of Birnbaum and Shalev-Shwartz, "Learning Halfspaces with the Zero-One Loss:
    Time-Accuracy Tradeoffs" (NIPS 2012). Given enough examples, it errs at most (1 + α) L + ε,
    where L is the best halfspace's share of γ-margin errors. It takes up to 10,000 examples.

    Parameters
    ----------
    gamma, alpha
        The margin, and the factor allowed on its errors. They set B and the designed kernel.
    kernel
        "theorem10" for Equation 5, "designed" for Theorem 3's, or "rbf" for Equation 5 over an RBF.
    B
        "paper" for the theorem's B, "least" for the least that gives the same guarantee, or a number.
    scale
        "standard" maps rows into the unit ball as the online learner does. "none" takes them as they are.
        NaN is a missing value, and so is an entry that a sparse matrix leaves out.
    tolerance
        The duality gap at which to stop, as a share of the objective.
    delta
        Equation 7's bound holds with probability 1 − δ/2.

    Attributes
    ----------
    classes_
        The two labels. A positive score means the second.
    dual_coef_
        Equation 3's a: one coefficient for each training example.
    report_
        The objective, the duality gap, the training error, Equation 7's bound and the Rademacher complexity.

    Examples
    --------
    >>> X = [[0.6, 0.1], [0.4, -0.5], [-0.5, 0.2], [-0.3, -0.6]]
    >>> svm = KernelSVM(gamma=0.2, alpha=5, scale="none").fit(X, ["right", "right", "left", "left"])
    >>> svm.predict([[0.5, 0.0], [-0.5, 0.0]]).tolist()
    ['right', 'left']
    >>> svm.report_["train_error"]
    0.0
    """

    def __init__(
        self,
        gamma: float = 0.1,
        alpha: float = 10.0,
        *,
        kernel: str = Settings.kernel,
        B: str | float = "paper",
        scale: str = Settings.scale,
        tolerance: float = 1e-4,
        delta: float = 0.05,
    ) -> None:
        self.gamma = gamma
        self.alpha = alpha
        self.kernel = kernel
        self.B = B
        self.scale = scale
        self.tolerance = tolerance
        self.delta = delta

    def fit(self, X: Any, y: Any) -> Self:
        if self.scale not in SCALES:
            raise ValueError(f"scale must be 'standard' or 'none', not {self.scale!r}")
        require_between("KernelSVM", 0, 1, gamma=self.gamma, tolerance=self.tolerance, delta=self.delta)
        require_between("KernelSVM", 1, math.inf, alpha=self.alpha)
        kernel = new_kernel(self.kernel, self.gamma, self.alpha)
        B = batch.choose_B(self.B, kernel, self.gamma, self.alpha)
        names, X = validation.column_names(X), validation.as_matrix(X)
        try:
            batch.check_size(X.shape[0], X.size)
        except batch.TooLarge as error:
            raise ValueError(f"{error}. For more, use mistakebound.KernelPerceptron.") from None
        y = validation.as_labels(y, X.shape[0])
        classes, standard = validation.two_classes(y), self.scale == "standard"
        rows = validation.as_rows(X, standard)._replace(labels=np.where(y == classes[1], 1, -1))

        self._model = batch.BatchModel(rows, kernel, B, standard=standard, tolerance=self.tolerance)
        self._standard = standard
        self.classes_, self.n_features_in_ = classes, X.shape[1]
        self.dual_coef_, self.report_ = self._model.solution.a, self._model.report(self.delta)
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names
        if not self.report_["converged"]:
            message = (
                f"The duality gap stalled at {self.report_['relative_gap']:.2g} of the objective. Lower B."
            )
            warnings.warn(
                message, validation.sklearn_exception("ConvergenceWarning", UserWarning), stacklevel=2
            )
        return self

    def decision_function(self, X: Any) -> Floats:
        if not hasattr(self, "classes_"):
            raise validation.sklearn_exception("NotFittedError", ValueError)(
                "Not fitted yet: call fit first."
            )
        names, fitted_names = validation.column_names(X), getattr(self, "feature_names_in_", None)
        if names is not None and fitted_names is not None and not np.array_equal(names, fitted_names):
            raise ValueError("X's columns must be those that were passed to fit, in the same order.")
        X = validation.as_matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self._model.scores(validation.as_rows(X, self._standard))

    def predict(self, X: Any) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        predicted = self.predict(X)
        return float(np.average(predicted == validation.as_labels(y, len(predicted)), weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(
                f"Invalid parameter {min(unknown)!r}. There are: {', '.join(self.get_params())}."
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        params = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({params})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # Only it calls this.

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )
