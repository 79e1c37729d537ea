"""The two kinds of round, `binary` and `multiclass`, behind the one contract that a learner drives."""
