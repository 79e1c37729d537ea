"""The join as sections of a snapshot. Entries go in blocks, with what seldom changes apart from the rest."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

from mistakebound.join.join import Join, is_kept
from mistakebound.join.state import (
    ANSWERED,
    CLOSED,
    EARLY,
    ENTRY,
    RESULTS,
    STATUS,
    UNDECIDED,
    UNKNOWN,
    WAITING,
)
from mistakebound.join.waiting import Page, Pages
from mistakebound.numerics.arrays import Arrays, Record, Records, record
from mistakebound.numerics.storage import Listing, load_listed, require_all, save_listed, stored
from mistakebound.settings import MAX_CLASSES, Settings
from mistakebound.store.sections import Section

_BLOCK = 1 << 13  # Numbers.
_STATUS: Listing = {
    "join": {
        "i8": " ".join(RESULTS) + " arrivals waiting settlings turn mode now since wrong_clocks stamp_count "
        "stamps sorted_stamps delay_count delays sorted_delays clock_suspect_for crowded_for "
        "last_turn run run_label run_first run_last lag_count record_lags time_lags",
        "u8": "stamped",
        "f8": "corrections by_label labels matches records reused negatives_lately",
    }
}
_RANGES: dict[str, tuple[float, float]] = {
    "mode": (0, UNDECIDED),
    "run_label": (-1, MAX_CLASSES),
    **dict.fromkeys(("now", "since", "stamps", "sorted_stamps", "time_lags"), (0, 2**63)),
}
_COLUMNS = {
    "ids": {
        "key": "u8",
        "number": "i8",
        "time": "i8",
        "fields": "u8",
        "values": "u8",
        "content": "u4",
        "size": "i4",
    },
    "labels": {
        "round": "i8",
        "settled": "i8",
        "label": "i2",
        "judged": "i2",
        "taught": "i2",
        "shown": "i2",
        "state": "i1",
        "source": "i1",
    },
}
KEPT_APART = ("ids.", "labels.", "waiting.")  # The sections that only a model's owner needs.


def save(join: Join, afresh: bool) -> Iterator[tuple[str, Section]]:
    """With `afresh`, equal states give equal sections, but pages that were written before are not used."""
    entries, kept = join.tidied()
    return sections(
        join.status, entries, join.pages.afresh(kept) if afresh else join.pages.pages, join.origins
    )


def sections(
    status: Record, entries: Records, pages: Iterable[Page], origins: dict[int, bytes]
) -> Iterator[tuple[str, Section]]:
    yield "join", Section(save_listed(SimpleNamespace(join=status), _STATUS))
    blocks = entries["number"] // _BLOCK
    for start, end in pairwise([*np.flatnonzero(np.diff(blocks, prepend=-1)).tolist(), len(entries)]):
        block = entries[start:end]
        for part, columns in _COLUMNS.items():
            arrays = {name: block[name].copy() for name in columns}
            yield (
                f"{part}.{blocks[start]}",
                Section(arrays | (_origins(origins, block) if part == "ids" else {})),
            )
    for page in pages:
        yield f"waiting.{page.numbers[0]}", page.section


def _origins(by_key: dict[int, bytes], block: Records) -> Arrays:
    origins = [by_key.get(key, b"") for key in block["key"][block["state"] == EARLY].tolist()]
    return {
        "origins": np.frombuffer(b"".join(origins), np.uint8),
        "origin_lengths": np.fromiter(map(len, origins), np.int64, len(origins)),
    }


def load_status(sections: Mapping[str, Arrays]) -> Record:
    root = SimpleNamespace(join=record(STATUS))
    load_listed(root, sections["join"], _RANGES, _STATUS)
    return root.join


def load(settings: Settings, sections: Mapping[str, Arrays], receipt: np.dtype[Any], classes: int) -> Join:
    """Raises ValueError or KeyError for what compiled code could not rely on."""
    blocks, pages = [np.zeros(0, ENTRY)], []
    origins: dict[int, bytes] = {}
    for name in sections:
        part, _, number = name.partition(".")
        if part == "waiting":
            pages.append(Page.load(sections[name], receipt))
        elif part == "ids":
            saved = sections[name] | sections[f"labels.{number}"]
            blocks.append(block := np.zeros(len(saved["key"]), ENTRY))
            for column, kind in (_COLUMNS["ids"] | _COLUMNS["labels"]).items():
                block[column] = stored(saved, column, kind)
            text, ends = (
                stored(saved, "origins", "u1").tobytes(),
                stored(saved, "origin_lengths", "i8").cumsum(),
            )
            early = zip(
                block["key"][block["state"] == EARLY].tolist(), pairwise([0, *ends.tolist()]), strict=True
            )
            origins |= {key: text[start:end] for key, (start, end) in early if end > start}
    status, entries = load_status(sections), np.concatenate(blocks, dtype=ENTRY)
    _check(status, entries, np.concatenate([[-1], *(page.numbers for page in pages)]), classes)
    join = Join(settings, status, entries)
    join.pages, join.origins = Pages(pages), origins
    return join


def _check(status: Record, entries: Records, paged: Records, classes: int) -> None:
    """`classes` is 0 where there are two."""
    states, numbers, kept = entries["state"], entries["number"], entries[is_kept(entries)]
    labels = np.array(
        [
            entries["label"] * ((entries["label"] != UNKNOWN) | (states != CLOSED)),
            entries["judged"],
            entries["taught"],
        ]
    )
    facts = {
        "states": ((states >= WAITING) & (states <= EARLY)).all()
        and status.waiting == (states == WAITING).sum()
        and ((entries["settled"] != 0) == ((states == ANSWERED) | (states == CLOSED))).all(),
        "numbers": (np.diff(numbers, prepend=0, append=status.arrivals) >= 0).all()
        and (np.diff(kept["number"], append=status.arrivals) > 0).all(),
        "labels": ((labels >= (0 if classes else -1)) & (labels <= max(classes, 1))).all(),
        "pages": (np.diff(paged) > 0).all()
        and paged[-1] < status.arrivals
        and np.isin(kept["number"], paged).all(),
    }
    require_all("join", facts)
