"""The learner: it feeds batches to the compiled loop, and does between rounds what needs new memory."""

import copy
import dataclasses
from typing import Any, Self

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import witnesses
from mistakebound.config import Config
from mistakebound.encoding.examples import Examples
from mistakebound.features.vocabulary import keys_of, new_index
from mistakebound.model import epochs, growth, loop, rebudget, report
from mistakebound.model.state import Model, new_scratch
from mistakebound.numerics import arrays
from mistakebound.numerics.arrays import Arrays, Ints, Record, Records, copied
from mistakebound.predictors.blend import FORECAST
from mistakebound.support import points

_NAME_LENGTH = 100  # Names are kept only to be shown.
_NO_FORECASTS = np.zeros(0, FORECAST)


class Learner:
    """One model. Results never depend on how the examples are cut into batches."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        rules = self.config.rules()
        self._names = [""]  # By slot.
        self._adopt(growth.new_model(rules, growth.room_for(rules)))

    def _adopt(self, model: Model) -> None:
        self.model = model
        self._index = new_index(model.memory.features.vocabulary)
        self._plan_pause()

    @property
    def tally(self) -> Record:
        return self.model.memory.tally

    @property
    def names_recycled(self) -> int:
        return int(self.model.memory.features.vocabulary.counts.recycled)

    def run(
        self, examples: Examples, served: Ints | None = None, earlier: Records = _NO_FORECASTS
    ) -> Records:
        """Predict each example, then learn it if it has a label. Returns a forecast for each.

        Where labels come late, `served[i]` says which forecast was served for example i, counting through
        this batch's and on into `earlier`.
        """
        rows, count = examples.rows, len(examples.rows.labels)
        forecasts = np.zeros(count + len(earlier), FORECAST)
        if len(earlier):
            forecasts[count:] = earlier
        slots = np.zeros(len(rows.keys), np.int32)
        batch = loop.Batch(rows, slots, forecasts, np.arange(count) if served is None else served)
        done = 0
        while done < count:
            done, paused = loop.run(self.model, self._index, batch, done, self._pause_at)
            if paused:
                self._between_rounds()
            elif done < count:
                self._adopt(growth.with_room_for(self.model, int(rows.starts[done + 1] - rows.starts[done])))
        self._note_names(examples, slots)
        return forecasts[:count]

    def _between_rounds(self) -> None:
        memory, gammas, rounds = self.model.memory, self.model.rules.gammas, self._pause_at
        if rounds == witnesses.next_freeze(rounds - 1) and len(gammas):
            witnesses.freeze(memory.witnesses, gammas, rounds)
        if rounds == memory.epoch.end:
            epochs.close(self.model)
            self.model = epochs.begin(self.model)
        self._plan_pause()

    def _plan_pause(self) -> None:
        self._pause_at = min(int(self.model.memory.epoch.end), witnesses.next_freeze(int(self.tally.rounds)))

    def _note_names(self, examples: Examples, slots: Ints) -> None:
        new = (slots < 0).nonzero()[0]
        if not len(new):
            return
        for slot, number in zip((-slots[new]).tolist(), examples.name_numbers[new].tolist(), strict=True):
            self._names[slot : slot + 1] = [_shortened(examples.names[number])]

    def report(self) -> dict[str, Any]:
        return report.report(self.model, self.config, self._names)

    def frozen(self) -> Self:
        """A copy for scoring and reporting only: it shares the large matrices, which neither reads."""
        model, support = self.model, self.model.memory.support
        support = support._replace(
            a=copied(support.a),
            average=copied(support.average),
            u=copied(support.u),
            readout=support.readout._replace(g=copied(support.readout.g)),
        )
        memory = copied(model.memory._replace(support=np.zeros(0)))._replace(support=support)  # type: ignore[arg-type]
        scratch = new_scratch(model.rules, len(memory.features.moments), len(support.a))
        twin = copy.copy(self)
        twin.model = model._replace(memory=memory, points=copied(model.points), scratch=scratch)
        twin._index, twin._names = copied(self._index), self._names.copy()
        return twin

    def reconfigure(self, config: Config) -> None:
        """Take a new budget, window, threshold or readout. Both bounds stay valid."""
        for name in ("scale", "kernel", "gamma", "alpha"):
            if getattr(config, name) != getattr(self.config, name):
                raise ValueError(f"a model's {name} cannot change")
        self.config = config
        self._adopt(rebudget.under_rules(self.model, config.rules(self.model.rules.kernel)))

    def save(self) -> Arrays:
        """Everything that shapes a later result, as plain arrays. Equal states give equal arrays."""
        return {
            **arrays.save("memory", self.model.memory),
            **points.save_packed("points", points.pack(self.model.points)),
            **points.save_packed("evicted_points", points.pack(self.model.evicted_points)),
            "kernel.coefficients": self.model.rules.kernel.coefficients,
            "names.text": np.frombuffer("".join(self._names).encode("utf-8", "surrogatepass"), np.uint8),
            "names.lengths": np.fromiter(map(len, self._names), np.uint8, len(self._names)),
        }

    @classmethod
    def load(cls, config: Config, saved: Arrays) -> Self:
        """The learner that `save` described, under the config that it had."""
        learner = cls.__new__(cls)
        learner.config = config
        text, ends = (
            saved["names.text"].tobytes().decode("utf-8", "surrogatepass"),
            saved["names.lengths"].cumsum(),
        )
        learner._names = [
            text[start:end] for start, end in zip([0, *ends.tolist()], ends.tolist(), strict=False)
        ]
        designed = config.kernel == "designed"
        rules = config.rules(kernels.polynomial_kernel(saved["kernel.coefficients"]) if designed else None)
        support, evicted = (
            points.load_packed("points", saved),
            points.load_packed("evicted_points", saved),
        )
        first_width = int(saved["memory.status.first_width"].sum())  # Empty if it is 0.
        space = growth.room_for(rules, first_width, len(learner._names) - 1, len(support.squared_norms))
        model = growth.new_model(rules, space, support, evicted)
        arrays.load("memory", model.memory, saved)
        learner._adopt(model)
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (dataclasses.asdict(self.config), self.save())


def _shortened(name: str) -> str:
    """Short, and still distinct from every other name."""
    return (
        name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 17]}…{int(keys_of([name])[0]):016x}"
    )


def _unpickle(config: dict[str, Any], saved: Arrays) -> Learner:
    return Learner.load(Config(**config), saved)
