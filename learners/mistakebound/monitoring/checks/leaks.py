"""Fields that give the label away: it is plain from their value, or from whether they have one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mistakebound.encoding.examples import Examples, field_of, whole_of
from mistakebound.monitoring.checks.fields import (
    CATEGORY,
    MOST_FEATURES,
    SAMPLE_EVERY,
    WHILE_WARNING,
    Features,
)
from mistakebound.monitoring.findings import Finding

_FEW_VALUES, _EXAMPLES_A_VALUE = 4, 10
_LEAD = 15  # Examples of one label for each of the others', so that all are from the same stretch of time.
_EACH_LABEL, _EVIDENCE = 20, 400  # A good field can look perfect in fewer.
_EACH_OF_A_COPY, _EVIDENCE_OF_A_COPY = 10, 200

Values = dict[str, object]  # By field.


class Leaks:
    def __init__(self, multiclass: bool) -> None:
        self._multiclass, self._examples = multiclass, 0
        self._found: dict[str, str] = {}
        self._start()

    def _start(self) -> None:
        self._sample: defaultdict[int, list[Values]] = defaultdict(list)
        self._size, self._judge_at, self._ended_at = 0, 50, 0

    def findings(self, ended: bool) -> Iterator[Finding]:
        if ended and len(self._sample) > 1 and self._size >= _EVIDENCE_OF_A_COPY:
            self._judge(self._size)
        for field, how in sorted(self._found.items()):
            mend = "unless it is known before the label is, leave it out with {ignore}"
            yield Finding("leak", f"field {{field}} {how} in every record sampled", mend, fields=(field,))

    def watch(self, examples: Examples) -> None:
        self._examples += len(examples)
        if self._ended_at:
            if self._examples - self._ended_at < (WHILE_WARNING if self._found else SAMPLE_EVERY):
                return
            self._start()
        counts, chosen = Counter({label: len(rows) for label, rows in self._sample.items()}), []
        for index, label in enumerate(examples.labels.tolist()):
            if label and counts[label] <= _LEAD * (self._size - counts[label] + 1):
                counts[label] += 1
                self._size += 1
                chosen.append(index)
                if self._size == self._judge_at:
                    self._take(examples.select(chosen))
                    chosen = []
                    self._judge()
                    if self._ended_at:
                        return
        if chosen:
            self._take(examples.select(chosen))

    def _take(self, examples: Examples) -> None:
        for label, features in zip(examples.labels.tolist(), examples.sample(MOST_FEATURES), strict=True):
            self._sample[label].append(_by_field(features))

    def _judge(self, enough: int = _EVIDENCE) -> None:
        groups = sorted(self._sample.values(), key=len, reverse=True)
        found, second, open_still = {}, len(groups[1]), False
        for field in set().union(*(values for rows in groups for values in rows)):
            sets = [{values.get(field) for values in rows} for rows in groups]
            if sum(map(len, sets)) > len(set().union(*sets)):
                continue
            few = [
                len(each) <= min(_FEW_VALUES, len(rows) // _EXAMPLES_A_VALUE)
                for each, rows in zip(sets, groups, strict=True)
            ]
            open_still |= min(map(len, sets[:2])) <= _FEW_VALUES
            if max(map(len, sets)) == 1 and None not in set().union(*sets):
                if second >= _EACH_OF_A_COPY and self._size >= _EVIDENCE_OF_A_COPY:
                    found[field] = "equals the label"
            elif (
                (all(few[:2]) if self._multiclass else any(few))
                and second >= _EACH_LABEL
                and self._size >= enough
            ):
                found[field] = "gives the label away"
        self._judge_at *= 2
        if not open_still or self._size >= enough:
            self._found, self._ended_at, self._sample = found, self._examples, defaultdict(list)
        else:
            self._found |= found


def _by_field(features: Features) -> Values:
    """A field with several, such as a text or a time, has them all for its value."""
    values: Values = {}
    for name, value in features.items():
        field = whole_of(field_of(name) if value == CATEGORY else name)
        values[field] = hash((values.get(field), name, repr(value)))
    return values
