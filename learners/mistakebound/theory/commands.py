"""All that the `plan` and `fit` commands may use of the theory."""

from mistakebound.theory.batch import BatchModel, TooLarge, check_size, choose_B
from mistakebound.theory.guarantees import OutOfRange
from mistakebound.theory.hinge import Solution
from mistakebound.theory.kernel import new_kernel
from mistakebound.theory.planning import Goal, plan, trade_off
