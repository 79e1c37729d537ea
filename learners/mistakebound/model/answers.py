"""What a model made of some messages, as columns and as the JSON that the daemon serves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mistakebound.encoding.roles import Id
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.monitoring.reasons import Reasons
from mistakebound.rejection import Rejection

Prediction = dict[str, Any]


class Answers(NamedTuple):
    end: int  # The position after the last message that has been dealt with.
    forecasts: Forecasts  # For the messages at `positions`.
    positions: list[int]
    ids: list[Id]
    rejections: list[tuple[int, Rejection]]
    learned: list[int]  # How many examples the model had learned before each forecast.
    # The keys and origins of labels, perhaps from long ago, that it will never use.
    unmatched: Sequence[tuple[int, bytes]] = ()
    used: Sequence[int] = ()  # The keys of the labels that met their records, where models share labels.

    def predictions(self, model: int, decides: bool, lineage: str) -> list[Prediction]:
        predictions = self.forecasts.answers(self.ids, model)
        for prediction, learned in zip(predictions, self.learned, strict=True):
            prediction["version"] = f"{lineage}:{learned}"
        if decides:
            for prediction, decision in zip(predictions, self.forecasts.decisions, strict=True):
                prediction["decision"] = decision
        for index, reasons in (self.forecasts.reasons or {}).items():
            predictions[index]["reasons"] = as_served(reasons)
        return predictions


def as_served(reasons: Reasons) -> list[dict[str, Any]]:
    return [
        {"field": field, "effect": effect} | ({"words": words} if words else {})
        for field, effect, words in reasons
    ]
