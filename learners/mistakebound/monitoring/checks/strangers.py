"""Names that match nothing: fields that the model has never learned, and settings that name no field."""

from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from mistakebound.encoding.encoder import Block, Table
from mistakebound.encoding.examples import Examples, field_of
from mistakebound.encoding.readings import Reading
from mistakebound.encoding.rows import flatten
from mistakebound.monitoring.findings import Finding
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import Rejection
from mistakebound.settings import FIELD_LISTS, Settings

_ENOUGH_STRANGERS, _ENOUGH_RECORDS = 100, 200
_CLOSELY_READ, _LATER_READ = 1000, 2  # Records: the first of the stream, and then of each block.
_MOST_NAMES, _LONGEST_NAME = 500, 100


def stranger_warning(examples: Examples, known: Set[str], whose: str) -> Finding | None:
    """Unless the model knows one of the examples' fields, or has yet to learn any."""
    fields = examples.fields()
    if not known or not known.isdisjoint(fields):
        return None
    cause = f"the model knows none of the fields of {whose}, so the prediction rests on nothing"
    if not fields:
        return Finding("strangers", f"{cause}: no field has a value")
    return _with_nearest("strangers", f"{cause}: it has never learned {{field}}", fields[0], known)


def _with_nearest(code: str, cause: str, name: str, names: Iterable[str], mend: str = "") -> Finding:
    short = (each for each in names if len(each) <= _LONGEST_NAME and field_of(each) == each)
    by_case = {each.lower(): each for each in sorted(islice(short, _MOST_NAMES))}
    near = [by_case[each] for each in get_close_matches(name[:_LONGEST_NAME].lower(), by_case, 1, 0.6)]
    return Finding(code, cause + "; the nearest name is {field}" * len(near), mend, fields=(name, *near))


class Strangers:
    def __init__(self, known_fields: Callable[[], Set[str]]) -> None:
        self._known_fields = known_fields
        self._in_a_row, self._any_known = 0, False
        self._warning: Finding | None = None

    def watch(self, examples: Examples, known: Ints) -> None:
        if known.any():
            self._in_a_row, self._any_known, self._warning = 0, True, None
        elif len(known):
            if not self._in_a_row:
                self._warning = stranger_warning(examples, self._known_fields(), "the latest records")
            self._in_a_row += len(known)

    def findings(self, ended: bool) -> Iterator[Finding]:
        if self._warning and (self._in_a_row >= _ENOUGH_STRANGERS or (ended and not self._any_known)):
            yield self._warning


class UnmatchedSettings:
    """One thread may watch while another asks for the warnings."""

    def __init__(self, settings: Settings) -> None:
        named = [(role, name) for role in FIELD_LISTS for name in getattr(settings, role)]
        named += [(role, name) for role in ("id", "weight") if (name := getattr(settings, role))]
        self._unmatched = {name: role for role, name in named} | dict.fromkeys(
            settings.entity_fields(), "entity"
        )
        self._reading = Reading(settings)
        self._names: dict[str, None] = {}
        self._records = 0
        self._warnings: dict[str, Finding] = {}

    def watch(self, block: Block) -> None:
        if not self._unmatched:
            return
        close = min(max(_CLOSELY_READ - self._records, _LATER_READ), len(block))
        if isinstance(block, Table):
            records = [{name: cells[i] for name, cells in block.columns.items()} for i in range(close)]
        else:
            records = [record for record in block if isinstance(record, dict)]
        self._records += len(block) if isinstance(block, Table) else len(records)
        self._drop(name for name in self._unmatched if any(name in record for record in records))
        for record in records[:close] if self._unmatched else ():
            with suppress(Rejection):
                flat = flatten(record, self._reading)
                self._names |= dict.fromkeys(islice(flat, max(_MOST_NAMES - len(self._names), 0)))
                self._drop(
                    name
                    for name in self._unmatched
                    if "." in name and any(f"{each}.".startswith(f"{name}.") for each in flat)
                )

    def _drop(self, names: Iterable[str]) -> None:
        for name in list(names):
            del self._unmatched[name]

    def findings(self, ended: bool) -> Iterator[Finding]:
        for name, role in (
            self._unmatched.copy().items() if self._records >= (1 if ended else _ENOUGH_RECORDS) else ()
        ):
            if name not in self._warnings:
                cause = "no record has had the field {field}"
                self._warnings[name] = _with_nearest(
                    "no_such_field", cause, name, self._names.copy(), f"correct {{{role}}}"
                )
            yield self._warnings[name]
