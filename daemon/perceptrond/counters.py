"""What this process has counted for one model. None of it is restored after a restart."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mistakebound.encoding.examples import shortened
from mistakebound.join.state import RESULTS
from mistakebound.model.model import Model
from mistakebound.rejection import Reason, Rejection

PREDICTORS = ("perceptron", "served", "majority", "previous")
OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")

_MOST_FIELDS = 32

Totals = dict[tuple[str, str | None], float]  # By counter, and by its key if it has several.


def totals_of(model: Model) -> Totals:
    counts = model.learner.counts()
    made = counts.mistakes, counts.served_mistakes, counts.majority_mistakes, counts.previous_mistakes
    tables = {
        "mistakes": dict(zip(PREDICTORS, made, strict=True)),
        "outcomes": {outcome: getattr(counts, outcome) for outcome in OUTCOMES},
        "rejected": model.rejected,
        "late_labels": model.late_labels(),
    }
    totals: Totals = {(name, key): total for name, table in tables.items() for key, total in table.items()}
    totals |= {(name, None): getattr(counts, name) for name in ("examples", "log_loss", "evictions")}
    return totals | {("wrong_clocks", None): int(model.join.status.wrong_clocks)}


@dataclass
class Counters:
    """The model's thread adds to these. Every key exists from the start, so others may read at any time."""

    records: int = 0  # Everything that came in: learned, scored, waiting or rejected.
    examples: int = 0
    mistakes: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PREDICTORS, 0))
    outcomes: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))
    log_loss: float = 0.0
    evictions: int = 0
    predictions: int = 0
    wrong_clocks: int = 0
    failed_commits: int = 0  # Each takes the model back to its last commit.
    data_losses: int = 0  # Gaps in the input that --on-data-loss skip has passed.
    lost_records: int = 0  # The offsets in those gaps, where that is known.
    rejected: dict[str, int] = field(default_factory=lambda: {reason.value: 0 for reason in Reason})
    late_labels: dict[str, int] = field(default_factory=lambda: dict.fromkeys(RESULTS, 0))
    # Rejections by the field at fault, for the latest few. It is replaced whole.
    rejected_by_field: dict[str, int] = field(default_factory=dict)
    _owed: Totals = field(default_factory=dict)

    def add(self, records: int, predictions: int, before: Totals, after: Totals) -> None:
        """A counter never falls. What a correction takes away is held back from its next gains."""
        self.records += records
        self.predictions += predictions
        for (name, key), total in after.items():
            gain = total - before.get((name, key), 0) - self._owed.pop((name, key), 0)
            if gain < 0:
                self._owed[name, key] = -gain
            elif gain:
                table, at = (vars(self), name) if key is None else (getattr(self, name), key)
                table[at] += gain

    def blame(self, rejections: Iterable[Rejection]) -> None:
        counts = self.rejected_by_field.copy()
        for name in (shortened(each.field) for each in rejections if each.field):
            counts[name] = counts.pop(name, 0) + 1
        self.rejected_by_field = dict(list(counts.items())[-_MOST_FIELDS:])
