"""Shows each piece of the stream to the checks, and gathers what they have to say."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mistakebound.encoding.encoder import Block, Encoder
from mistakebound.learner.learner import Learner
from mistakebound.rejection import HARMLESS, Reason, Rejection
from mistakebound.settings import Settings
from perceptrond.pipeline.advice.field_checks import FieldChecks
from perceptrond.pipeline.advice.label_checks import LabelChecks
from perceptrond.pipeline.advice.leaks import Leaks
from perceptrond.pipeline.advice.strangers import Strangers, UnmatchedSettings
from perceptrond.pipeline.late.schedule import Learned

_MAX_WARNINGS = 20
_REJECTIONS_OVER = 100  # Records.
OF_REJECTIONS = "nearly every record is rejected"


class Advice:
    def __init__(self, settings: Settings, encoder: Encoder, learner: Learner) -> None:
        self._fields, self._leaks = FieldChecks(settings), Leaks(settings.multiclass)
        self._labels = LabelChecks(settings, encoder.fields.labels.seen)
        self._strangers, self._settings = Strangers(learner), UnmatchedSettings(settings)
        self._records = 0
        self._rejected: Counter[Reason] = Counter()
        self._of_rejections: dict[Reason, str] = {}
        self.ended = False  # At the end of a file, less evidence will do.

    def looked_over(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self._settings.watch(block)
            yield block

    def watch(
        self, learned: Learned, records: int, rejections: list[tuple[int, Rejection]], recycled: int
    ) -> None:
        self._watch_rejections(records, rejections)
        self._fields.watch(learned.examples, recycled)
        self._leaks.watch(learned.examples)
        self._labels.watch(learned.examples)
        self._strangers.watch(learned)

    def warnings(self) -> list[str]:
        found = chain(
            self._of_rejections.values(),
            self._strangers.warnings(self.ended),
            self._labels.warnings(self.ended),
            self._settings.warnings(self.ended),
            self._leaks.warnings(),
            self._fields.warnings(self.ended),
        )
        return list(islice(found, _MAX_WARNINGS))

    def _watch_rejections(self, records: int, rejections: list[tuple[int, Rejection]]) -> None:
        self._rejected.update(rejection.reason for _, rejection in rejections)
        self._records += records - sum(self._rejected.pop(reason, 0) for reason in HARMLESS)
        if self._records < _REJECTIONS_OVER:
            return
        standing, self._of_rejections = self._of_rejections, {}
        if self._rejected.total() >= 0.9 * self._records:
            commonest = self._rejected.most_common(1)[0][0]
            example = next((f": {found}" for _, found in rejections if found.reason == commonest), "")
            self._of_rejections[commonest] = standing.get(
                commonest, f"{OF_REJECTIONS}, most as {commonest}{example}"
            )
        self._records, self._rejected = 0, Counter()
