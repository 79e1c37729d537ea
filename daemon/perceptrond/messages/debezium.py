"""Debezium's change events. A row is learned as it was first seen, since updates may betray its label."""

from typing import Any, TypeGuard

from mistakebound.encoding.encoder import Record
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.roles import Fields, LabelOnly
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings
from perceptrond.messages.batch import Partition
from perceptrond.messages.json import as_record

Row = dict[str, Any]

# Create, read in a snapshot, update, delete, truncate, and a message in the database's log.
_OPERATIONS = ("c", "r", "u", "d", "t", "m")
_NEGATIVE, _UNREADABLE = -1, None


def is_event(record: object) -> TypeGuard[Row]:
    return (
        isinstance(record, dict)
        and record.get("op") in _OPERATIONS
        and ("after" in record or "before" in record or type(record.get("source")) is dict)
    )


class ChangeEvents:
    def __init__(self, settings: Settings, labels_topic: str | None) -> None:
        self._field, self._multiclass = settings.label, settings.multiclass
        self._labels = Fields(settings).labels
        self._waits, self._labels_topic = bool(settings.label_wait), labels_topic
        # There a negative label is only a column's default, such as `fraud = false`, which may yet change.
        self._negative_by_default = self._waits and settings.unlabelled_is == "negative"
        self._saw_no_label = False
        self.advice: Finding | None = None

    def row(self, event: Record, partition: Partition | None) -> Record:
        """The record or the label that an event brings, if any."""
        of_labels_topic = partition is not None and partition.topic == self._labels_topic
        if not is_event(event):
            if isinstance(event, Rejection) or of_labels_topic:
                return event
            cause = "the message is not a change event, with op and after"
            return Rejection(Reason.NOT_EVENT, cause, "; if it is a plain row, leave out {envelope}")
        if event["op"] not in ("c", "r", "u"):
            return _ignored(event)
        after = event.get("after")
        if type(after) is str:  # MongoDB's connector writes the document as JSON text.
            after = as_record(after.encode(errors="replace"))
        if isinstance(after, Rejection):
            return after
        if type(after) is not dict:
            if event["op"] == "u":
                return _ignored(event)
            return Rejection(Reason.NOT_EVENT, f"the event's after is {quoted(after)}, not a row")
        if event["op"] == "u":
            return LabelOnly(after) if self._sets_label(event.get("before"), after) else _ignored(event)
        if of_labels_topic:
            return after if self._label(after) != UNLABELLED else _ignored(event)
        if self._negative_by_default and self._label(after) == _NEGATIVE:
            return _without(after, self._field)
        if not self._waits and self._label(after) == UNLABELLED:
            self._saw_no_label = True
        return after

    def _sets_label(self, before: object, after: Row) -> bool:
        """Where the database does not say what the row was before, the join tells a repeat by its id."""
        old, new = self._label(before), self._label(after)
        if new in (UNLABELLED, old):
            return False
        if not self._waits:
            if type(before) is dict or self._saw_no_label:
                self.advice = Finding(
                    "updates",
                    "updates set the label, and with no waiting they teach nothing",
                    "pass {label_wait} and {id}",
                )
            return False
        if self._negative_by_default:
            return new != _NEGATIVE or (old == UNLABELLED and type(before) is dict)
        if old == _NEGATIVE and new is not _UNREADABLE:
            self.advice = Finding(
                "updates",
                "updates change a negative label, and only a row's first label is learned",
                "if rows begin as negative, pass {unlabelled_is=negative}",
            )
        return old in (UNLABELLED, _UNREADABLE)

    def _label(self, row: object) -> object:
        """A class stays a name: only the model may number it."""
        try:
            value = _at(row, self._field)
            return (
                (self._labels.compared(value) or UNLABELLED) if self._multiclass else self._labels.read(value)
            )
        except Rejection:  # The encoder will say why.
            return _UNREADABLE


def _ignored(event: Row) -> Rejection:
    return Rejection(Reason.IGNORED_EVENT, f"this change event, with op {event['op']}, teaches nothing")


def _at(row: object, name: str) -> object:
    if type(row) is not dict:
        return None
    outer, dot, inner = name.partition(".")
    return row.get(name) if name in row or not dot else _at(row.get(outer), inner)


def _without(row: Row, name: str) -> Row:
    outer, _, inner = name.partition(".")
    return {**row, name: None} if name in row else {**row, outer: _without(row[outer], inner)}
