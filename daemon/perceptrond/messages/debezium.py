"""Debezium's change events. A row is learned as it was first seen: an update can change only its label."""

from collections.abc import Collection
from typing import Any, NamedTuple

from mistakebound.encoding.encoder import Block, Record, Table
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.roles import Fields, LabelOnly, Unsaid
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings
from perceptrond.messages.json import as_record

Row = dict[str, Any]

# Create, read in a snapshot, update, delete, truncate, and a message in the database's log.
_OPERATIONS = ("c", "r", "u", "d", "t", "m")
_MARKS = frozenset({"op", "__op", "__deleted"})  # Every event has one of these.
_UNREADABLE = None
_NEEDS_ID = Finding("updates", "updates may change the label, and nothing says whose it is", "pass {id}")
_NEEDS_WAIT = Finding(
    "updates", "updates set the label, and with no waiting they teach nothing", "pass {label_wait} and {id}"
)


class _Change(NamedTuple):
    """The rows have the shape that the settings' names call for."""

    operation: str
    before: object
    after: object


class ChangeEvents:
    def __init__(self, settings: Settings, only_events: bool) -> None:
        self._settings, self._only_events = settings, only_events
        self._labels = Fields(settings).labels
        self._named = settings.time_fields().union(*settings.fields_by_role().values())
        # Then fields go by their place in the event, as they do in a model that was saved with such a label.
        self._whole = settings.label.startswith("after.")
        self._saw_no_label = False
        self.advice: Finding | None = None

    def opened(self, block: Block) -> Block:
        if isinstance(block, Table):
            is_plain = not (self._only_events or self._is_marked(block.columns))
            return block if is_plain else list(map(self._row, block.records()))
        if self._only_events or any(self._is_marked(each) for each in block if isinstance(each, dict)):
            return list(map(self._row, block))
        return block

    def _is_marked(self, names: Collection[str]) -> bool:
        return "op" in names or "__op" in names or "__deleted" in names

    def _row(self, event: Record) -> Record:
        """The record or the label that a message brings, if any."""
        if isinstance(event, Rejection):
            return event
        if (change := self._change(event)) is None:
            if type(event) is LabelOnly or not self._only_events:
                return event
            cause = "the message is not a change event, with op and after"
            return Rejection(Reason.NOT_EVENT, cause, "; if it is a plain row, leave out {envelope}")
        operation, before, after = change
        if operation not in ("c", "r", "u") or (operation == "u" and after is None):
            return _ignored(operation)
        if isinstance(after, Rejection):
            return after
        if not isinstance(after, dict):
            return Rejection(Reason.NOT_EVENT, f"the event's after is {quoted(after)}, not a row")
        if operation == "u":
            return self._new_label(before, after, type(event) is Unsaid) or _ignored(operation)
        if self._label(after) == UNLABELLED:
            if type(event) is LabelOnly:
                return _ignored(operation)
            self._saw_no_label = True
        return type(event)(after)

    def _change(self, event: Row) -> _Change | None:
        label = self._settings.label
        if label in _MARKS and not self._only_events:  # What happens to a row is the thing to be learned.
            return None
        if event.get("__op") in _OPERATIONS or "__deleted" in event:
            row = {name: event[name] for name in event if name in self._named or not name.startswith("__")}
            is_deleted = event.get("__deleted") in ("true", True)
            return _Change("d" if is_deleted else event.get("__op") or "c", None, row)
        operation, before, after = event.get("op"), event.get("before"), event.get("after")
        has_source = type(event.get("source")) is dict
        is_event = dict in (type(before), type(after)) or (
            has_source and ("after" in event or operation in ("d", "t", "m"))
        )
        if operation not in _OPERATIONS or not is_event:
            return None
        if not self._only_events and label in event and type(event[label]) is not dict:
            return None  # An event's label is in its row.
        if type(after) is str:  # MongoDB's connector writes the document as JSON text.
            after = as_record(after.encode(errors="replace"))
        if self._whole and type(after) is dict:
            return _Change(operation, before and {"after": before}, event | {"before": None, "after": after})
        return _Change(operation, before, after)

    def _new_label(self, before: object, after: Row, unsaid: bool) -> LabelOnly | None:
        """Where the database does not say what the row was before, the join tells a repeat by its id."""
        old, new = self._label(before), self._label(after)
        if old == new and (new == UNLABELLED or self._is_whole(before)):
            return None
        if unsaid and new == -1 and old != 1:
            return None
        if not self._settings.label_wait and self._saw_no_label and old == UNLABELLED:
            self.advice = _NEEDS_WAIT
        if self._settings.id is None:
            self.advice = self.advice or _NEEDS_ID
            return None
        return LabelOnly(after if new != UNLABELLED else after | {self._settings.label: None})

    def _is_whole(self, before: object) -> bool:
        """One of key columns alone has null, 0 or false in all the rest, whatever they held."""
        row = _at(before, "after") if self._whole else before
        return isinstance(row, dict) and sum(map(bool, row.values())) > 1

    def _label(self, row: object) -> object:
        """A class stays a name: only the model may number it."""
        try:
            value = _at(row, self._settings.label)
            if self._settings.multiclass:
                return self._labels.compared(value) or UNLABELLED
            return self._labels.read(value)
        except Rejection:  # The encoder will say why.
            return _UNREADABLE


def _ignored(operation: str) -> Rejection:
    return Rejection(Reason.IGNORED_EVENT, f"this change event, with op {operation}, teaches nothing")


def _at(row: object, name: str) -> object:
    if not isinstance(row, dict):
        return None
    outer, dot, inner = name.partition(".")
    return row.get(name) if name in row or not dot else _at(row.get(outer), inner)
