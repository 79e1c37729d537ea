"""Warnings about late labels. Each stands while the recent messages show its cause."""

from collections.abc import Iterator

import msgspec

_LABELS_REMEMBERED, _MESSAGES_REMEMBERED = 1000, 10_000
_ENOUGH_LABELS = 50
_LOW_MATCH_RATE = 0.75  # Two models and two partitioners give a half.


class Trouble(msgspec.Struct):
    labels: float = 0.0  # Fading counts.
    matches: float = 0.0
    clock_suspect_for: int = 0  # Messages.

    def note_label(self) -> None:
        kept = 1 - 1 / _LABELS_REMEMBERED
        self.labels, self.matches = self.labels * kept + 1, self.matches * kept

    def note_match(self) -> None:
        self.matches = min(self.matches + 1, self.labels)

    def note_clock(self, wrong: bool) -> None:
        self.clock_suspect_for = _MESSAGES_REMEMBERED if wrong else max(self.clock_suspect_for - 1, 0)

    def warnings(self) -> Iterator[str]:
        if self.labels >= _ENOUGH_LABELS and self.matches < _LOW_MATCH_RATE * self.labels:
            yield (
                "a low share of the recent labels match a waiting record; with --models, the producers may "
                "partition their keys differently (Java and kafka-python by murmur2, librdkafka by CRC32: "
                "set its partitioner=murmur2_random); or the ids differ, or --label-wait or --label-timeout "
                "is too short"
            )
        if self.clock_suspect_for:
            yield (
                "some recent messages have no timestamp, or one far from their neighbours', and get the "
                "stream's time; check the producers' clocks, or set message.timestamp.type=LogAppendTime"
            )
