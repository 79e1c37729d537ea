"""The watch on a model's fields: their health and importance, the warnings about them, and what it stores."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from mistakebound.encoding.examples import (
    CATEGORY,
    KIND_BITS,
    NUMBER,
    WEEKDAY,
    WORD,
    Examples,
    Rows,
    field_of,
    shortened,
    unnamed,
    whole_of,
)
from mistakebound.monitoring import reasons, windows
from mistakebound.monitoring.findings import Finding
from mistakebound.monitoring.reasons import LogOdds, Reasons
from mistakebound.monitoring.state import (
    EDGES,
    MAX_FIELDS,
    MISSING,
    SAMPLE_FEATURES,
    SAMPLE_ROWS,
    SHIFTED,
    WANTS_NAME,
    State,
    new_state,
)
from mistakebound.monitoring.words import with_words
from mistakebound.numerics.arrays import Arrays, Records, copied
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.storage import (
    Listing,
    Ranges,
    load_listed,
    load_texts,
    require_all,
    save_listed,
    save_texts,
    stored,
)

_LISTING: Listing = {
    "watch.status": {"i8": "records positives watched in_window fields free sampled row_room"},
    "watch.fields": {
        "u8": "key last_name",
        "i8": "kinds last_record most_in_record in_record seen windows odd_windows warned comparisons "
        "numbers edge_count to_name common by_kind",
        "f8": "missing usual_missing missing_swing shift usual_shift usual_count edges last_number",
        "f4": "now usual",
    },
    "watch.sample": {"i8": "widths", "u8": "keys owners"},
}
_LARGEST = float(np.finfo(float).max)
_RANGES: Ranges = {
    **dict.fromkeys(("edges", "last_number"), (-_LARGEST, _LARGEST)),
    **dict.fromkeys(
        ("missing", "usual_missing", "missing_swing", "shift", "usual_shift", "usual"), (-1e-9, 1.001)
    ),
    **dict.fromkeys(("now", "usual_count"), (0, 1e18)),
    "edge_count": (0, EDGES),
    "widths": (0, SAMPLE_FEATURES),
}
# With what each feature counts for: a time is also a number, and a category may have a few words.
_KINDS = {WEEKDAY: ("time", 6), WORD: ("text", 1), NUMBER: ("number", 3), CATEGORY: ("category", 3)}
_MOVING_ON = ("#month", "#date", "#age", "#hour")
_WARNINGS = {
    MISSING: ("missing", "missing far more often than usual", "look for a dropped or renamed field"),
    SHIFTED: ("shifted", "far from the usual values", "see whether a unit or a spelling has changed"),
}
_MOST_NAMED = 20
_FEWEST_LISTED = 10  # Watched records, or a tenth of them. Fewer say nothing of a field's health.


class Watch:
    def __init__(self, state: State | None = None, names: list[str] | None = None) -> None:
        self.watch, self._names = state or new_state(), names or [""] * (MAX_FIELDS + 1)
        self._run = Pin(windows.run)

    def run(self, examples: Examples, steps: Records, first: int, end: int) -> None:
        if self._run(self.watch, examples.rows, examples.name_numbers, examples.owners, steps, first, end):
            named_by = self.watch.fields["named_by"]
            for place in (named_by > 0).nonzero()[0].tolist():
                self._names[place], named_by[place] = _field(examples, named_by[place] - 1), 0

    def copy(self) -> Self:
        return type(self)(copied(self.watch), self._names.copy())

    def forget(self, unread: set[str]) -> None:
        """Fields that give features no more, and those nested in them, have not gone missing."""
        fields, outer = self.watch.fields, tuple(f"{name}." for name in unread)
        gone = [at for at in fields["key"].nonzero()[0].tolist() if f"{self._names[at]}.".startswith(outer)]
        if gone:
            fields[gone] = 0
            self.watch.status.free += len(gone)
            Pin(windows.index)(self.watch)

    def common(self) -> dict[int, str]:
        """By key, the names that many records have had."""
        fields = self.watch.fields
        return {int(fields["key"][at]): self._names[at] for at in fields["common"].nonzero()[0].tolist()}

    def usual(self) -> set[str]:
        """Those of them that nearly every record has."""
        fields, window = self.watch.fields, max(int(self.watch.status.in_window), 1)
        missing = np.where(fields["windows"] > 0, fields["usual_missing"], 1 - fields["seen"] / window)
        return {self._names[at] for at in ((fields["common"] > 0) & (missing < 0.05)).nonzero()[0].tolist()}

    def explain(
        self, examples: Examples, first: int, end: int, most: int, log_odds: LogOdds
    ) -> dict[int, Reasons]:
        """By example, so many of its fields that moved its prediction most."""
        rows, found = examples.rows, {i: {} for i in range(first, end)}  # type: ignore[var-annotated]
        span = slice(rows.starts[first], rows.starts[end])
        owners = np.empty(len(rows.keys), np.uint64)
        owners[span] = np.where(
            np.isnan(rows.values[span]), examples.owners[examples.name_numbers[span]], rows.keys[span]
        )
        for part in reasons.effects(self.watch, rows, owners, first, end, log_odds):
            for i, feature, effect in zip(*(column.tolist() for column in part), strict=True):
                field = whole_of(_field(examples, feature))
                found[i][field] = found[i].get(field, 0.0) + effect
        largest = {i: sorted(own.items(), key=lambda each: -abs(each[1]))[:most] for i, own in found.items()}
        return {i: with_words(examples, i, effects, log_odds) for i, effects in largest.items()}

    def fields(self, log_odds: LogOdds) -> list[dict[str, Any]]:
        """Each one's health, the most important first."""
        status, fields, importance = self.watch.status, self.watch.fields, self._importance(log_odds)
        telling = (fields["common"] > 0) | (
            fields["to_name"] >= np.clip(status.watched // 10, 1, _FEWEST_LISTED)
        )
        places, in_window = telling.nonzero()[0], int(status.in_window)
        places = places[np.argsort([len(self._names[place]) for place in places], kind="stable")]
        listed: dict[str, dict[str, Any]] = {}
        # By columns, since numpy is slow to give a record's numbers one by one.
        columns = "key", "by_kind", "windows", "seen", "missing", "usual_missing", "shift", "warned"
        rows = zip(places.tolist(), *(fields[name][places].tolist() for name in columns), strict=True)
        for place, key, kinds, closed, seen, missing, usual_missing, shift, warned in rows:
            if in_window and not closed:
                missing = 1 - seen / in_window
            name = whole_of(self._names[place])
            if name in listed:
                listed[name]["importance"] += importance.get(key, 0.0)
                continue
            kind = max(_KINDS, key=lambda kind: kinds[kind] * _KINDS[kind][1])
            moves_on = self._names[place].endswith(_MOVING_ON)
            listed[name] = {
                "name": name,
                "kind": _KINDS[WEEKDAY if moves_on else kind][0],
                "missing_ratio": missing,
                "usual_missing_ratio": usual_missing if closed else missing,
                "shift": 0.0 if moves_on else shift,
                "importance": importance.get(key, 0.0),
                "warned": bool(warned) and not moves_on,
            }
        return sorted(listed.values(), key=lambda field: (-field["importance"], field["name"]))

    def _importance(self, log_odds: LogOdds) -> dict[int, float]:
        """By a field's key, its share of the effects on the sample's predictions."""
        status, sample, totals = self.watch.status, self.watch.sample, {}  # type: ignore[var-annotated]
        room = max(int(status.row_room), 1)
        places = np.arange(min(SAMPLE_FEATURES // room, SAMPLE_ROWS))
        places = places[places // 2 < status.sampled[places % 2]]
        places = places[
            : max(np.searchsorted((sample.widths[places] ** 2).cumsum(), reasons.MOST_FEATURES), 1)
        ]
        widths = sample.widths[places]
        at = (room * places[:, None] + np.arange(room))[np.arange(room) < widths[:, None]]
        count, owners = len(widths), sample.owners[at]
        rows = Rows(
            np.concatenate([[0], widths.cumsum()]),
            sample.keys[at],
            sample.values[at],
            np.zeros(count, np.int32),
            np.ones(count),
        )
        for part in reasons.effects(self.watch, rows, owners, 0, count, log_odds):
            for key, effect in zip(
                (owners[part.features] | KIND_BITS).tolist(), abs(part.effects).tolist(), strict=True
            ):
                totals[key] = totals.get(key, 0.0) + effect
        whole = sum(totals.values())
        return {key: total / whole for key, total in totals.items() if total}

    def findings(self, drifts: Callable[[str], bool]) -> Iterator[Finding]:
        warned = self.watch.fields["warned"].copy()
        if not warned.any():
            return
        for place in warned.nonzero()[0].tolist():  # Some fields drift by their nature.
            warned[place] *= not drifts(self._names[place])
        for bit, (code, cause, mend) in _WARNINGS.items():
            fields = map(self._names.__getitem__, (warned & bit).nonzero()[0].tolist())
            if names := sorted({whole_of(field) for field in fields if not field.endswith(_MOVING_ON)}):
                yield Finding(
                    code, f"{_subject(len(names))} {cause}", mend, fields=tuple(names[:_MOST_NAMED])
                )

    def save(self) -> Arrays:
        names = [
            name if common else ""
            for name, common in zip(self._names, self.watch.fields["common"].tolist(), strict=True)
        ]
        values = self.watch.sample.values  # Apart, since NaN is out of every range.
        numbers = {
            "watch.sample.values": values[: values.view(np.uint64).nonzero()[0].max(initial=-1) + 1].copy()
        }
        return save_listed(self, _LISTING) | numbers | save_texts("watch.names", names)

    @classmethod
    def load(cls, saved: Arrays) -> Self:
        """A new watch, if none was saved."""
        self = cls()
        if not any(name.startswith("watch.") for name in saved):
            return self
        load_listed(self, saved, _RANGES, _LISTING)
        self._names, values = load_texts("watch.names", saved), stored(saved, "watch.sample.values", "f8")
        status, fields, sample, _ = self.watch
        facts = {
            "names": len(self._names) == len(fields),
            "fields": not (fields["key"][0] or fields["key"][status.fields + 1 :].any())
            and status.free + np.count_nonzero(fields["key"]) == status.fields <= MAX_FIELDS
            and (fields["seen"] <= status.in_window).all()
            and (2 * fields["edge_count"] <= fields["numbers"] + 1).all(),
            "sample": sample.widths.max() <= status.row_room <= SAMPLE_FEATURES // 2
            and len(values) <= SAMPLE_FEATURES
            and not np.isinf(values).any(),
        }
        require_all("watch", facts)
        sample.values[: len(values)] = values
        for place in fields["key"].nonzero()[0].tolist():
            if not (fields["common"][place] or self._names[place]):
                self._names[place], fields["named_by"][place] = unnamed(int(fields["key"][place])), WANTS_NAME
        Pin(windows.index)(self.watch)
        return self


def _subject(fields: int) -> str:
    *first, last = ["{field}"] * min(fields, _MOST_NAMED) + ["others"] * (fields > _MOST_NAMED)
    return f"fields {', '.join(first)} and {last} are" if first else f"field {last} is"


def _field(examples: Examples, feature: int) -> str:
    name = examples.names[examples.name_numbers[feature]]
    return shortened(field_of(name) if np.isnan(examples.rows.values[feature]) else name)
