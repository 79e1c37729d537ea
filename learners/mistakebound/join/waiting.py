"""The kept records, as finished examples with their receipts. None is ever encoded again.

They lie in pages that never change, so a commit writes a page once. Small pages merge as in a binary counter.
Their names are kept in memory, for the checks, and are never written.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mistakebound.encoding.examples import FORGOTTEN, Examples, Rows, shortened
from mistakebound.numerics.arrays import Arrays, Ints, Records
from mistakebound.numerics.storage import require_all, stored
from mistakebound.store.sections import Section

_PAGE_SIZE = 1 << 18  # Features and records. Two pages merge only into one that is smaller.
_PAGE_IN_A_FILE = 1 << 13  # Records.
_KINDS = {"numbers": "i8", "starts": "i8", "values": "f8", "weights": "f8", "keys": "u8", "owners": "u8"}


class Kept(NamedTuple):
    numbers: Ints
    examples: Examples
    receipts: Records

    @classmethod
    def of(cls, parts: Sequence[Self]) -> Self:
        numbers, examples, receipts = zip(*parts, strict=True)
        joined = np.concatenate([each.view(f"V{each.itemsize}") for each in receipts]).view(receipts[0].dtype)
        return cls(np.concatenate(numbers), examples[0].join(*examples[1:]), joined)


class Page:
    def __init__(self, arrays: Arrays, names: list[str], receipts: Records) -> None:
        self._arrays, self._names, self._receipts = arrays, names, receipts
        self.numbers, self.size = arrays["numbers"], len(arrays["values"]) + len(receipts)

    @classmethod
    def of(cls, kept: Kept) -> Self:
        """Each name is held once, in the order of the keys, so equal records give equal pages."""
        examples, rows = kept.examples, kept.examples.rows
        keys, used = np.zeros(len(examples.names), np.uint64), np.zeros(len(examples.names), bool)
        keys[examples.name_numbers], used[examples.name_numbers] = rows.keys, True
        latest = used.nonzero()[0][::-1]  # An earlier one may have been forgotten.
        distinct, first = np.unique(keys[latest], return_index=True)
        chosen = latest[first]
        places = np.searchsorted(distinct, keys).astype(np.uint16 if len(distinct) < 1 << 16 else np.int32)
        columns = kept.numbers, rows.starts, rows.values, rows.weights, distinct, examples.owners[chosen]
        arrays = dict(zip(_KINDS, columns, strict=True)) | {"name_numbers": places[examples.name_numbers]}
        return cls(arrays, [shortened(examples.names[number]) for number in chosen.tolist()], kept.receipts)

    def select(self, numbers: Ints) -> Kept:
        held, chosen = self._arrays, self.numbers.searchsorted(numbers)
        widths = held["starts"][chosen + 1] - held["starts"][chosen]
        starts = np.concatenate([[0], widths.cumsum()])
        at = np.repeat(held["starts"][chosen] - starts[:-1], widths) + np.arange(starts[-1])
        places, names, owners = held["name_numbers"][at].astype(np.int32), self._names, held["owners"]
        labels = np.zeros(len(chosen), np.int32)
        rows = Rows(starts, held["keys"][places], held["values"][at], labels, held["weights"][chosen])
        if len(names) > 2 * len(at):  # A few records need not bring all of the page's names.
            names, owners = [names[place] for place in places.tolist()], owners[places]
            places = np.arange(len(at), dtype=np.int32)
        return Kept(numbers, Examples(rows, places, names, owners), self._receipts.take(chosen))

    @cached_property
    def section(self) -> Section:
        receipts = {f"receipts.{name}": self._receipts[name] for name in self._receipts.dtype.names}
        return Section(self._arrays | receipts)

    @classmethod
    def load(cls, saved: Arrays, receipt: np.dtype[Any]) -> Self:
        arrays = {name: stored(saved, name, kind) for name, kind in _KINDS.items()}
        names, starts, count = [FORGOTTEN] * len(arrays["keys"]), arrays["starts"], len(arrays["numbers"])
        places = arrays["name_numbers"] = stored(
            saved, "name_numbers", "u2" if len(names) < 1 << 16 else "i4"
        )
        receipts = np.zeros(count, receipt)
        for name in receipt.names or ():
            column = receipts[name]
            column[...] = stored(saved, f"receipts.{name}", column.dtype.str, column.ndim)
        facts = {
            "numbers": count == len(arrays["weights"]) == len(starts) - 1 > 0
            and (np.diff(arrays["numbers"]) > 0).all(),
            "starts": starts[:1].sum() == 0
            and starts[-1:].sum() == len(places) == len(arrays["values"])
            and (np.diff(starts) >= 0).all(),
            "names": len(names) == len(arrays["owners"]) and ((places >= 0) & (places < len(names))).all(),
            "values": not np.isinf(arrays["values"]).any()
            and ((arrays["weights"] >= 0) & (arrays["weights"] <= 1e30)).all(),
            "receipts": all(np.isfinite(receipts[name]).all() for name in receipt.names or ()),
        }
        require_all("waiting", facts)
        return cls(arrays, names, receipts)


class Pages:
    def __init__(self, pages: Sequence[Page] = ()) -> None:
        self.pages = list(pages)

    def add(self, page: Page) -> None:
        while self.pages and self.pages[-1].size <= min(2 * page.size, _PAGE_SIZE - page.size):
            page = Page.of(Kept.of([each.select(each.numbers) for each in (self.pages.pop(), page)]))
        self.pages.append(page)

    def get(self, numbers: Ints) -> Kept:
        """They must be in order, and kept."""
        return Kept.of([page.select(own) for page, own in self._shares(numbers) if len(own)])

    def drop_before(self, number: int) -> None:
        while self.pages and self.pages[0].numbers[-1] < number:
            del self.pages[0]

    def keep_only(self, numbers: Ints) -> None:
        """A page is written again once it has lost a third, unless it is the first, which will soon go."""
        shares, self.pages = list(self._shares(numbers)), []
        while shares:
            page, own = shares.pop(0)
            if 3 * len(own) >= 2 * len(page.numbers) or (
                8 * len(own) >= len(page.numbers) and not self.pages
            ):
                self.pages.append(page)
            elif len(own):
                self.add(Page.of(page.select(own)))

    def afresh(self, numbers: Ints) -> Iterator[Page]:
        """Just these records, in pages that depend on nothing else."""
        for start in range(0, len(numbers), _PAGE_IN_A_FILE):
            yield Page.of(self.get(numbers[start : start + _PAGE_IN_A_FILE]))

    def _shares(self, numbers: Ints) -> Iterator[tuple[Page, Ints]]:
        ends = [0, *numbers.searchsorted([page.numbers[-1] for page in self.pages], "right").tolist()]
        for page, start, end in zip(self.pages, ends, ends[1:], strict=False):
            yield page, numbers[start:end]
