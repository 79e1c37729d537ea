"""The round for more than two classes, and what it stores."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from mistakebound import schema
from mistakebound.encoding.labels import ClassNames
from mistakebound.learner.multiclass import blend, epochs, loop, tally
from mistakebound.learner.multiclass.state import Model, new_model
from mistakebound.learner.shared import budget, growth, report, soundness
from mistakebound.learner.shared.forecasts import Forecasts, logit
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.round import Round
from mistakebound.learner.shared.state import Rules
from mistakebound.monitoring.quality import LIFE, RECENT
from mistakebound.numerics.arrays import Arrays, Floats, Ints, Records, fill, layout
from mistakebound.numerics.storage import Listing, load_listed, load_texts, require, save_texts, stored
from mistakebound.numerics.vectors import padded
from mistakebound.settings import MAX_CLASSES, Settings

_WEIGHTS = {"f4": "mean certainty"}
_OWN: Listing = {
    "memory.linear": _WEIGHTS,
    "memory.steady_curves": _WEIGHTS,
    "memory.quick_curves": _WEIGHTS,
    "memory.classes": {"i8": "examples", "f8": "weight found mistaken scored"},
    "memory": {"f8": "log_loss"},
}
LISTINGS = schema.COMMON, schema.COMMON_ADDED_IN_2, _OWN
_SUMS = ("classes.weight", "found", "mistaken", "scored", "memory.log_loss")
_RANGES = dict.fromkeys(_SUMS, (0.0, 1e100)) | soundness.RANGES
_RECEIPT = layout(
    probability="<f8",
    others="<f8",
    chances=("<f8", 11),
    inputs=("<f4", (11, 6)),
    labels=("<i2", 10),
    previous_label="<i2",
    classes="<i2",
    decision="<i2",
    bold="<i2",
    promise="<i4",
)


class ClassForecasts(Forecasts):
    @property
    def predictions(self) -> list[str | None]:
        return [
            self.class_names[label - 1] if label else None for label in self.records["labels"][:, 0].tolist()
        ]

    @property
    def decisions(self) -> list[str | None]:
        return [
            name if bold else None
            for name, bold in zip(self.predictions, self.records["bold"].tolist(), strict=True)
        ]

    def distributions(self) -> dict[Any, Floats]:
        return {
            name: column
            for name, column in zip(self.class_names, self.beside.T, strict=False)
            if column.any()
        }

    def log_odds(self, towards: Ints) -> Floats:
        if not self.beside.size:
            return np.zeros(len(towards))
        return logit(self.beside[np.arange(len(towards)), self.records["labels"][towards, 0] - 1])

    def answers(self, ids: Iterable[object], model: int) -> list[dict[str, Any]]:
        names, answers = self.class_names, []
        columns = (self.records[key].tolist() for key in ("labels", "chances", "score"))
        for identity, labels, chances, score in zip(ids, *columns, strict=True):
            listed = {
                names[label - 1]: chance for label, chance in zip(labels, chances, strict=False) if label
            }
            name, chance = next(iter(listed.items()), (None, None))
            served = {"prediction": name, "probability": chance, "probabilities": listed}
            answers.append({"id": identity, **served, "score": score, "model": model})
        return answers

    def receipts(self) -> list[bytes]:
        return _recast(self.records, _RECEIPT).view(f"V{_RECEIPT.itemsize}").tolist()


class MulticlassRound(Round):
    FORECAST, LOOP = blend.FORECAST, staticmethod(loop.run)
    model: Model
    classes: ClassNames

    def __init__(self, rules: Rules, settings: Settings, saved: Arrays | None = None, names: int = 1) -> None:
        self.classes = ClassNames(settings.max_classes, load_texts("class_names", saved) if saved else None)
        if saved is None:
            self.adopt(new_model(padded(1), rules, growth.room_for(rules)))
            return
        known, named = len(stored(saved, "memory.classes.examples", "i8")), len(self.classes.names)
        require(
            known <= named == len(self.classes.numbers) <= MAX_CLASSES, "class_names.text", "is miscounted"
        )
        model = new_model(padded(max(known, 1)), rules, *schema.load_points(rules, saved, names))
        load_listed(model, saved, _RANGES, *LISTINGS)
        soundness.check_common(model, names)
        examples = model.memory.classes["examples"]
        counted = examples.sum(dtype=object) == model.memory.tally.rounds and not examples[named:].any()
        require(counted, "memory.classes", "disagrees with the rest of the model")
        self.adopt(model)

    def for_scoring(self) -> Self:
        twin = super().for_scoring()
        twin.model = twin.model._replace(by_class=self.model.by_class.copy())
        twin.classes = ClassNames(self.classes.most, self.classes.names.copy())
        return twin

    def forecasts(self, batch: Batch) -> ClassForecasts:
        return ClassForecasts(batch.forecasts[: len(batch.served)], batch.beside, self.classes.names)

    def outcomes(self, batch: Batch) -> Ints:
        labels = batch.rows.labels
        return np.where(labels == batch.forecasts["labels"][batch.served, 0], 1, -1).astype(np.int32) * (
            labels > 0
        )

    def is_receipt(self, data: bytes) -> bool:
        return len(data) == _RECEIPT.itemsize

    def report(self, settings: Settings, names: Sequence[str]) -> Report:
        memory = self.model.memory
        scores = tally.scores(memory, LIFE), tally.scores(memory, *RECENT)
        found = report.common(self.model, settings, epochs.open_terms(self.model), *scores)
        found["classes"] = tally.by_class(memory, self.classes.names)
        return found

    def change_rules(self, rules: Rules, settings: Settings) -> None:
        """A new budget begins a new epoch, so the sharp bound assumes nothing of the change."""
        model, old, self.classes.most = (
            self.model._replace(rules=rules),
            self.model.rules,
            settings.max_classes,
        )
        if (rules.budget, rules.readout) != (old.budget, old.readout):
            if model.memory.epoch.start and model.memory.epoch.rounds:
                epochs.close(model)
            build = partial(new_model, len(model.memory.classes))
            model = budget.moved(model, rules, old.budget + 1, build)
            loop.fit_budget(model, rules.readout and not old.readout)
            fill(model.memory.budget_mark, model.memory.tally)
            model = epochs.begin(budget.moved(model, rules, int(model.points.counts.points), build))
        self.adopt(model)

    def save(self) -> Arrays:
        return schema.save(self.model, *LISTINGS) | save_texts("class_names", self.classes.names)

    def _with_room_for(self, names: int, label: int) -> Model:
        """The width follows from the classes learned alone, since it limits the names that have weights."""
        width = max(padded(label), len(self.model.memory.classes))
        return growth.with_room_for(self.model, names, partial(new_model, width))

    def _next_pause(self) -> int:
        return int(self.model.memory.epoch.end)

    def _between_rounds(self) -> None:
        epochs.close(self.model)
        self.model = epochs.begin(self.model)

    def _read_receipts(self, receipts: list[bytes]) -> Records:
        return _recast(np.frombuffer(b"".join(receipts), _RECEIPT), blend.FORECAST)


def _recast(records: Records, kind: np.dtype[Any]) -> Records:
    recast = np.zeros(len(records), kind)
    for name in _RECEIPT.names or ():
        recast[name] = records[name]
    return recast
