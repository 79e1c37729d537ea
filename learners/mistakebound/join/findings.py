"""Warnings about late labels. Each stands while the recent messages show its cause."""

from collections.abc import Iterator

from mistakebound.join.unlabelled import goes_without
from mistakebound.monitoring.findings import Finding
from mistakebound.numerics.arrays import Record

_ENOUGH = 50
_LOW_MATCH_RATE = 0.75
_COMMON_REUSE = 0.05


def findings(status: Record) -> Iterator[Finding]:
    if status.labels >= _ENOUGH and status.matches < _LOW_MATCH_RATE * status.labels:
        yield Finding(
            "unmatched",
            "a low share of the recent labels match a waiting record",
            "the ids may differ, or {label_wait} or {label_timeout} be too short; with {models}, send labels "
            "to {labels_topic}, where their keys do not matter",
        )
    if status.run >= _ENOUGH and status.by_label[1] < 0.5 and goes_without.py_func(status):  # type: ignore[attr-defined]
        yield Finding(
            "only_negatives",
            "every label so far is negative, and other records get none, so there is nothing to learn",
            "if the labelled records are the ones to find, name their label with {positive}",
        )
    if status.records >= _ENOUGH and status.reused > _COMMON_REUSE * status.records:
        yield Finding(
            "reused_ids",
            "many recent records have the id of an earlier, different one, which no label can then reach",
            "give {id} a field that names one record",
        )
    if status.crowded_for:
        yield Finding(
            "waits_cut_short",
            "so many records wait that the oldest are let go before their time is up",
            "raise {label_wait}, if there is memory for more, or shorten {label_timeout}",
        )
    if status.clock_suspect_for:
        yield Finding(
            "clocks",
            "some recent messages have no timestamp, or one far from their neighbours', and get the "
            "stream's time",
            "check the producers' clocks, or if time is Kafka's, set message.timestamp.type=LogAppendTime",
        )
