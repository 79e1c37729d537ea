"""Online learning with live mistake bounds. The public names are these two and `mistakebound.theory`'s."""

from typing import TYPE_CHECKING, Any

from mistakebound.rejection import Rejection
from mistakebound.store.migrations import stand_ins

if TYPE_CHECKING:
    from mistakebound.classifier import KernelPerceptron

__all__ = ["KernelPerceptron", "Rejection"]

stand_ins.install()


def __getattr__(name: str) -> Any:
    if name == "KernelPerceptron":  # On demand, since River is slow to import and the daemon does without.
        from mistakebound.classifier import KernelPerceptron

        return KernelPerceptron
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
