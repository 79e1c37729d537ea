"""ARFF, Weka's format: a table whose header declares each column's type."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from mistakebound.encoding.encoder import Record
from mistakebound.encoding.roles import Fields
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings
from perceptrond.files.arff_header import Attribute, read_attributes, words_of
from perceptrond.files.columns import column_names, no_label
from perceptrond.files.formats import HEAD_LINES
from perceptrond.files.lines import text_blocks
from perceptrond.messages.batch import Batch

# Wider sparse rows stay sparse, as LIBSVM's do: filling them in would cost far more than reading them.
MAX_FILLED_WIDTH = 1000
_BATCH_CELLS = 1 << 17
_MOST_LOGGED = 40
_WEIGHT = "row_weight"

log = logging.getLogger(__name__)


class Arff:
    def __init__(self, chunks: Iterable[bytes], name: str, settings: Settings, labelled: bool) -> None:
        self._name = name
        self._blocks = text_blocks(chunks, name)
        self._block: Iterator[tuple[int, str | Rejection]] = iter(())
        self._next_line = 1
        declared = read_attributes((line for block in self._numbered() for line in block), name)
        names = column_names([attribute.name for attribute in declared], name, settings)
        if labelled and settings.label not in names:
            raise no_label(name, settings.label, names, "attribute")
        self._attributes = [replace(each, name=new) for each, new in zip(declared, names, strict=True)]
        self._zeros = {
            each.name: each.zero
            for each in self._attributes
            if len(names) <= MAX_FILLED_WIDTH or each.name == settings.label
        }
        self.settings = _with_declared(settings, self._attributes)
        first = list(islice(chain.from_iterable(self._numbered()), HEAD_LINES))
        self._block = chain(first, self._block)
        self._weighs = self._warned = False
        if not settings.weight and _WEIGHT not in names and any(_weight_in(line) for _, line in first):
            self._weighs, self.settings = True, replace(self.settings, weight=_WEIGHT)
            log.info(
                "%s: its rows have weights, as under --weight %s. A daemon needs that flag too", name, _WEIGHT
            )
        for role in ("categorical", "text"):
            if added := getattr(self.settings, role)[len(getattr(settings, role)) :]:
                more = f" and {len(added) - _MOST_LOGGED:,} more" * (len(added) > _MOST_LOGGED)
                listed = ", ".join(map(quoted, added[:_MOST_LOGGED]))
                log.info("%s declares as --%s: %s%s. A daemon needs that flag too", name, role, listed, more)

    def _numbered(self) -> Iterator[Iterator[tuple[int, str | Rejection]]]:
        """What is left of the current block, and then each later one."""
        yield self._block
        for lines in self._blocks:
            self._block = enumerate(lines, self._next_line)
            self._next_line += len(lines)
            yield self._block

    def __iter__(self) -> Iterator[Batch]:
        for block in self._numbered():
            while lines := list(islice(block, _BATCH_CELLS // (len(self._zeros) + 1))):
                records = {
                    number: record for number, line in lines if (record := self._record(line)) is not None
                }
                yield Batch(list(records.values()), list(records))

    def _record(self, line: str | Rejection) -> Record | None:
        if isinstance(line, Rejection):
            return line
        if not (words := words_of(line)):
            return None
        weight = _weight_in(line)
        if weight and not (self._weighs or self._warned):
            log.warning(
                "%s: rows' weights are left out, since --weight is given or the first rows had none",
                self._name,
            )
            self._warned = True
        try:
            words = words[:-3] if weight else words
            record = self._sparse(words) if words[0] == "{" else self._dense(words)
            return record | {_WEIGHT: weight} if self._weighs else record
        except ValueError as error:
            return Rejection(Reason.BAD_ROW, str(error))

    def _dense(self, words: list[str]) -> dict[str, Any]:
        if len(words) != len(self._attributes):
            raise ValueError(f"{len(self._attributes):,} values are declared, and the row has {len(words):,}")
        return {each.name: each.read(word) for each, word in zip(self._attributes, words, strict=True)}

    def _sparse(self, words: list[str]) -> dict[str, Any]:
        if words[-1] != "}" or len(words) % 2:
            raise ValueError("a sparse row must be {INDEX VALUE, INDEX VALUE}")
        cells = {}
        for index, word in zip(words[1:-1:2], words[2:-1:2], strict=True):
            if not (index.isdecimal() and len(index) < 10 and int(index) < len(self._attributes)):
                raise ValueError(f"{quoted(index)} is not an index from 0 to {len(self._attributes) - 1}")
            attribute = self._attributes[int(index)]
            if attribute.name in cells:
                raise ValueError(f"index {index} appears twice")
            cells[attribute.name] = attribute.read(word)
        return self._zeros | cells


def _weight_in(line: str | Rejection) -> str | None:
    words = words_of(line) if isinstance(line, str) and "{" in line else []
    return words[-2] if len(words) > 3 and words[-3] == "{" and words[-1] == "}" else None


def _with_declared(settings: Settings, attributes: list[Attribute]) -> Settings:
    """Only where a value would mean something else, so that a saved model needs no more flags than that."""
    fields = Fields(settings)
    free = [
        each
        for each in attributes
        if each.name not in (settings.label, settings.id, *settings.time) and not fields.role_of(each.name)
    ]
    return replace(
        settings,
        categorical=(
            *settings.categorical,
            *(each.name for each in free if not all(map(fields.is_a_category, each.values))),
        ),
        text=(*settings.text, *(each.name for each in free if each.kind == "string")),
    )
