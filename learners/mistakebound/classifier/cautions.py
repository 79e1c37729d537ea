"""A model's findings as Python's warnings, each once. The checks cost by the call, so they get batches."""

import inspect
import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from mistakebound.classifier.parameters import SETTINGS
from mistakebound.encoding.examples import Builder, Examples
from mistakebound.model.model import Model
from mistakebound.monitoring.checks.strangers import stranger_warning
from mistakebound.monitoring.findings import Finding

_FIRST_BATCHES, _LATER_BATCHES = 100, 256  # Records.
_ALL_SHOWN, _LATER_ONE_IN = 1000, 11  # Of single records. The first with each label is shown too.
_NONE_SERVED = np.zeros(0, np.int64)
_OF_THE_DAEMON = rf"\{{(?!(?:{'|'.join(SETTINGS)})\b)\w+\}}"


class Cautions:
    def __init__(self, model: Model, said: set[tuple[str, ...]], is_stream: bool) -> None:
        """A stream's examples go through the model, which shows them to its checks itself."""
        self._model, self._said, self._is_stream = model, said, is_stream
        self._records: list[dict[str, Any]] = []
        self._rows, self._tables = Builder(), list[Examples]()
        self._count = self._singles = 0
        self._labels: set[int] = set()

    def learned_one(self, record: dict[str, Any], features: dict[str, float], label: int) -> None:
        self._count += 1
        self._singles += 1
        if self._singles > _ALL_SHOWN and self._singles % _LATER_ONE_IN and label in self._labels:
            return
        self._labels.add(label)
        self._records.append(record)
        if not self._is_stream:
            self._rows.add(features, label)

    def learned_many(self, examples: Examples) -> None:
        if not self._is_stream:
            self._tables += self._take_rows(), examples
        self._count += len(examples)

    @property
    def due(self) -> bool:
        return self._count >= (_LATER_BATCHES if self._singles > _ALL_SHOWN else _FIRST_BATCHES)

    def check(self) -> list[str]:
        """The warnings that stand."""
        model = self._model
        if self._count:
            examples = self._take_rows()
            if self._tables:
                examples = self._tables[0].join(*self._tables[1:], examples)
            list(model.checks.looked_over([self._records]))
            self._records, self._tables, self._count = [], [], 0
            model.checks.watch(examples, _NONE_SERVED, model.learner.counts().names_recycled)
        return self._say(model.findings())

    def asked(self, examples: Examples, whose: str) -> None:
        """Of a question with new names. They are harmless, unless a usual field is gone."""
        if ("strangers",) in self._said:
            return
        learner = self._model.learner
        fields = set(examples.fields())
        if not (gone := learner.usual_fields() - fields):
            return
        known = learner.known_fields()
        if new := [field for field in fields if field not in known]:
            cause = f"{whose} lacks the field {{field}}, and has {{field}}, which the model has never learned"
            renamed = Finding("strangers", cause, "look for a renamed field", fields=(min(gone), min(new)))
            self._say([stranger_warning(examples, known, whose) or renamed])

    def _take_rows(self) -> Examples:
        rows, self._rows = self._rows, Builder()
        return rows.examples()

    def _say(self, findings: Iterable[Finding]) -> list[str]:
        texts = []
        for finding in findings:
            mend = _for_the_library(finding.mend)
            if (
                finding.code == "no_such_field" and not mend
            ):  # A daemon's id or weight, which x need not have.
                continue
            texts.append(finding._replace(mend=mend).text())
            if (finding.code, *finding.fields) not in self._said:
                self._said |= {(finding.code,), (finding.code, *finding.fields)}
                warnings.warn(texts[-1], stacklevel=_frames_to_the_caller())
        return texts


def _for_the_library(mend: str) -> str:
    """Without the choices that need a setting which only the daemon has."""
    choices = re.sub(f"{_OF_THE_DAEMON} or | or {_OF_THE_DAEMON}", "", mend).split("; or ")
    return "; or ".join(choice for choice in choices if not re.search(_OF_THE_DAEMON, choice))


def _frames_to_the_caller() -> int:
    frame, count = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("mistakebound."):
        frame, count = frame.f_back, count + 1
    return count
