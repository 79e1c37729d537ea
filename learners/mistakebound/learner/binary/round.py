"""The round for two classes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mistakebound.bounds import witnesses
from mistakebound.forest.forest import BoostedForest
from mistakebound.learner.binary import accounts, loop, rebudget, report
from mistakebound.learner.binary.state import Model, new_model
from mistakebound.learner.shared import epochs, growth, stored
from mistakebound.learner.shared.forecasts import Forecasts, logit
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.round import Round
from mistakebound.learner.shared.state import Rules
from mistakebound.monitoring import quality
from mistakebound.numerics.arrays import Arrays, Floats, Ints
from mistakebound.numerics.storage import require_all
from mistakebound.predictors import blend
from mistakebound.promise.start import Past
from mistakebound.settings import Settings
from mistakebound.store.names import BINARY


class BinaryForecasts(Forecasts):
    @property
    def positive(self) -> Any:
        return self.records["positive"] != 0

    @property
    def predictions(self) -> list[bool]:
        return list(map(bool, self.records["positive"].tolist()))

    @property
    def decisions(self) -> list[bool | None]:
        return [(None, True, False)[decided] for decided in self.records["decision"].tolist()]

    def distributions(self) -> dict[Any, Floats]:
        return {False: 1.0 - self.probability, True: self.probability}

    def log_odds(self, towards: Ints) -> Floats:
        return logit(self.probability)

    def answers(self, ids: Iterable[object], model: int) -> list[dict[str, Any]]:
        columns = self.predictions, self.probability.tolist(), self.score.tolist()
        return [
            {"id": identity, "prediction": positive, "probability": chance, "score": score, "model": model}
            for identity, positive, chance, score in zip(ids, *columns, strict=True)
        ]


class BinaryRound(Round):
    FORECAST, LOOP, FOREST = blend.FORECAST, staticmethod(loop.run), BoostedForest
    model: Model

    def __init__(self, rules: Rules, settings: Settings, saved: Arrays | None = None, names: int = 1) -> None:
        self.forest = BoostedForest.load(saved or {}) if settings.trees else None
        if saved:
            model = new_model(rules, *stored.points_of(rules, saved, names))
            stored.fill(model, saved, names, *BINARY)
            _check(model, names)
        else:
            model = new_model(rules, growth.room_for(rules))
        self.adopt(model)
        if not (saved or self.forest):
            blend.do_without_forest(self.model.memory.blend)

    def forecasts(self, batch: Batch) -> BinaryForecasts:
        return BinaryForecasts(batch.forecasts[: len(batch.steps)], batch.beside, [])

    def outcomes(self, batch: Batch, labels: Ints) -> Ints:
        return labels.astype(np.int32)

    def pasts(self) -> Iterable[Past]:
        memory = self.model.memory
        return quality.pasts(memory.quality, int(memory.tally.true_negative + memory.tally.false_positive))

    def report(self, settings: Settings, name_of: Callable[[int], str]) -> Report:
        return report.report(self.model, settings, name_of)

    def save(self) -> Arrays:
        return stored.save(self.model, *BINARY) | (self.forest.save() if self.forest else {})

    def _build(self, label: int = 0) -> growth.Build:
        return new_model

    def _within_budget(self, model: Model, rules: Rules) -> Model:
        return rebudget.within_budget(model, rules)

    def _close_epoch(self) -> None:
        epochs.close(self.model)
        quality.close_epoch(self.model.memory.quality)

    def _next_pause(self) -> int:
        memory = self.model.memory
        return min(int(memory.epoch.end), witnesses.next_freeze(int(memory.tally.rounds)))

    def _between_rounds(self) -> None:
        memory, gammas, rounds = self.model.memory, self.model.rules.gammas, self._pause_at
        if rounds == witnesses.next_freeze(rounds - 1) and len(gammas):
            accounts.open_for(self.model, witnesses.freeze(memory.witnesses, gammas, rounds))


def _check(model: Model, names: int) -> None:
    memory, pool = model.memory, model.memory.witnesses
    frozen = pool.frozen_at > 0
    facts = {
        "sums": (memory.sums.unsummed <= pool.histograms).all(),
        "witnesses": not pool.frozen[2 * names :].any()
        and (len(model.rules.gammas) or not frozen.any())
        and (pool.frozen_at + pool.histograms.sum(axis=1) == frozen * memory.tally.rounds).all(),
        "witnesses.weights": not any(
            pool.weights[part][2 * names :].any() for part in ("current", "average")
        ),
    }
    require_all("memory", facts)
