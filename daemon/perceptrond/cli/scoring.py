"""What a saved model made of the rows that `replay` gave it to score."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from perceptrond.logs import escaped

_MOST_LISTED = 10


class Scored:
    def __init__(self) -> None:
        self.rows = 0
        self._answers: Counter[Any] = Counter()
        self._total = 0.0
        self._lowest, self._highest = 1.0, 0.0

    def note(self, predictions: list[dict[str, Any]]) -> None:
        probabilities = [each["probability"] or 0.0 for each in predictions]
        self.rows += len(predictions)
        self._answers.update(each["prediction"] for each in predictions)
        self._total = sum(probabilities, self._total)
        self._lowest, self._highest = (
            min([self._lowest, *probabilities]),
            max([self._highest, *probabilities]),
        )

    def report(self, learned: int, rejected: int) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "learned": learned,
            "rejected": rejected,
            "predictions": {_as_key(answer): count for answer, count in self._answers.most_common()},
            "probability": {"mean": self._total / self.rows, "min": self._lowest, "max": self._highest},
        }


def _as_key(answer: object) -> str:
    return answer if isinstance(answer, str) else msgspec.json.encode(answer).decode()


def in_words(scored: dict[str, Any], examples: int) -> Iterable[str]:
    """`examples` is how many the model has learned from by now."""
    rows, learned, probability = scored["rows"], scored["learned"], scored["probability"]
    yield (
        f"Scored {rows:,} row{'s' * (rows != 1)} with a model that had learned from {examples - learned:,}."
        + (f" It learned from the {learned:,} with a label." if learned else " Nothing new was learned.")
        + (f" Rejected {scored['rejected']:,}." if scored["rejected"] else "")
    )
    answers = list(scored["predictions"].items())
    listed = ", ".join(
        f"{escaped(answer)} for {count:,} ({count / rows:.1%})" for answer, count in answers[:_MOST_LISTED]
    )
    yield f"It predicted {listed}{', and others' * (len(answers) > _MOST_LISTED)}."
    if probability["min"] == probability["max"] and rows > 1:
        yield "Every row got the probability {min:.3g}: check that the model knows these fields.".format(
            **probability
        )
    else:
        yield "The probabilities run from {min:.3g} to {max:.3g}, with a mean of {mean:.3g}.".format(
            **probability
        )
