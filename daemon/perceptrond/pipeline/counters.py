"""What this process has counted for one model. None of it is restored after a restart."""

from dataclasses import dataclass, field

from mistakebound.learner.shared.tally import Counts
from mistakebound.rejection import Reason

PREDICTORS = ("perceptron", "served", "majority", "previous")
OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")
LATE_LABEL_RESULTS = ("matched", "expired", "repeated", "unmatched")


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
    late_labels: dict[str, int] = field(default_factory=lambda: dict.fromkeys(LATE_LABEL_RESULTS, 0))

    def add(self, records: int, new: Counts, predictions: int) -> None:
        self.records += records
        self.examples += new.examples
        made = new.mistakes, new.served_mistakes, new.majority_mistakes, new.previous_mistakes
        for predictor, mistakes in zip(PREDICTORS, made, strict=True):
            self.mistakes[predictor] += mistakes
        for outcome in OUTCOMES:
            self.outcomes[outcome] += getattr(new, outcome)
        self.log_loss += new.log_loss
        self.evictions += new.evictions
        self.predictions += predictions
