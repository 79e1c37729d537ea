"""Shows each piece of the stream to the checks, and gathers what they have to say."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from itertools import chain, islice

from mistakebound.encoding.encoder import Block
from mistakebound.encoding.examples import Examples
from mistakebound.monitoring.checks.fields import FieldChecks
from mistakebound.monitoring.checks.labels import LabelChecks
from mistakebound.monitoring.checks.leaks import Leaks
from mistakebound.monitoring.checks.strangers import Strangers, UnmatchedSettings
from mistakebound.monitoring.findings import Finding
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import HARMLESS, Reason, Rejection
from mistakebound.settings import Settings

_MAX_WARNINGS = 20
_REJECTIONS_OVER = 100  # Records.


class Checks:
    def __init__(
        self, settings: Settings, seen: dict[float | str, object], known_fields: Callable[[], Set[str]]
    ) -> None:
        self._fields, self._leaks = FieldChecks(settings.entity_fields()), Leaks(settings.multiclass)
        self._labels = LabelChecks(settings, seen)
        self._strangers, self._settings = Strangers(known_fields), UnmatchedSettings(settings)
        self._records, self._is_history = 0, settings.is_history
        self._rejected: Counter[Reason] = Counter()
        self._of_rejections: dict[Reason, Finding] = {}
        self.ended = False  # At the end of a file, less evidence will do.

    def looked_over(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self._settings.watch(block)
            yield block

    def watch(self, examples: Examples, known: Ints, recycled: int) -> None:
        """`known` has, for each record that was served, how many of its names the model had learned."""
        self._fields.watch(named := examples.with_names(), recycled)
        self._leaks.watch(named)
        self._labels.watch(examples)
        self._strangers.watch(examples, known)

    def findings(self) -> list[Finding]:
        found = chain(
            self._of_rejections.values(),
            self._strangers.findings(self.ended),
            self._labels.findings(self.ended),
            self._settings.findings(self.ended),
            self._leaks.findings(self.ended),
            self._fields.findings(self.ended),
        )
        # An entity's history is of the past, so it gives nothing away, and is no field to mend.
        return list(
            islice((each for each in found if not any(map(self._is_history, each.fields))), _MAX_WARNINGS)
        )

    def watch_rejections(self, records: int, rejections: list[tuple[int, Rejection]]) -> None:
        self._rejected.update(rejection.reason for _, rejection in rejections)
        self._records += records - sum(self._rejected.pop(reason, 0) for reason in HARMLESS)
        if self._records < _REJECTIONS_OVER:
            return
        standing, self._of_rejections = self._of_rejections, {}
        if self._rejected.total() >= 0.9 * self._records:
            commonest = self._rejected.most_common(1)[0][0]
            example = next((found for _, found in rejections if found.reason == commonest), None)
            cause = f"nearly every record is rejected, most as {commonest}" + ": {value}" * bool(example)
            mend, values = (example.mend.lstrip(";, "), (example.cause,)) if example else ("", ())
            finding = Finding("rejections", cause, mend, values=values)
            self._of_rejections[commonest] = standing.get(commonest, finding)
        self._records, self._rejected = 0, Counter()
