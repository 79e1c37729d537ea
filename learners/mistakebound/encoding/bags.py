"""A column of texts or of lists of tags, as rows of the fast path's table of names."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress

import numpy as np

from mistakebound.encoding import words
from mistakebound.encoding.examples import MISSING
from mistakebound.encoding.texts import Texts
from mistakebound.numerics.arrays import Ints
from mistakebound.numerics.compiler import entry_point
from mistakebound.rejection import MAX_NAME_CHARACTERS

MOST_CELLS = 1 << 22
_FOLDED = np.frombuffer(words.FOLDED, np.uint8)
_SPACE = ord(" ")


def bag_table(prefix: str, bags: list[list[str]], names: Mapping[str, int]) -> Ints | None:
    """With a column a bag. Looking a name up in `names` adds it. None if the table would be too large."""
    return _table(prefix, [], bags, np.arange(len(bags), dtype=np.int32), np.arange(len(bags) + 1), names)


def word_table(prefix: str, texts: Texts, names: Mapping[str, int]) -> Ints | None:
    """The same for each text's words. Only the distinct pieces of the texts become Python's strings."""
    size = int((texts.ends - texts.starts).sum())
    folded, edges = np.empty(size, np.uint8), np.zeros(len(texts) + 1, np.int64)
    starts, ends = np.empty((2, size // 2 + len(texts)), np.int64)
    _cut(texts.data, texts.starts, texts.ends, folded, starts, ends, edges)
    pieces, places = Texts(folded, starts[: edges[-1]], ends[: edges[-1]]).distinct
    is_word = np.fromiter(map(str.isascii, pieces), bool, len(pieces))  # The others are cut again.
    bags = list(words.of_pieces(list(compress(pieces, (~is_word).tolist()))))
    moved = np.where(is_word, is_word.cumsum(), is_word.sum() + (~is_word).cumsum()).astype(np.int32) - 1
    return _table(prefix, list(compress(pieces, is_word.tolist())), bags, moved[places], edges, names)


def _table(
    prefix: str,
    singles: list[str],
    bags: Sequence[Sequence[str]],
    places: Ints,
    edges: Ints,
    names: Mapping[str, int],
) -> Ints | None:
    """Column i gets the distinct names in the bags at `places` from edges[i] to before edges[i + 1].

    `singles` are bags of one name each, and come first.
    """
    sizes = np.fromiter(map(len, bags), np.int64, len(bags))
    bag_edges = np.concatenate([np.arange(len(singles) + 1), len(singles) + sizes.cumsum()])
    totals = np.concatenate([[0], np.diff(bag_edges)[places].cumsum()])
    depth = int(np.diff(totals[edges]).max())
    if depth * len(edges) > MOST_CELLS or len(prefix) * bag_edges[-1] > MAX_NAME_CHARACTERS:
        return None
    named = map(names.__getitem__, map(prefix.__add__, chain(singles, chain.from_iterable(bags))))
    numbers, table = (
        np.fromiter(named, np.int32, bag_edges[-1]),
        np.full((len(edges) - 1, depth), MISSING, np.int32),
    )
    depth = _fill(numbers, bag_edges, places, edges, np.full(len(names), -1), table)
    return table[:, :depth].T


@entry_point
def _cut(data: Ints, starts: Ints, ends: Ints, folded: Ints, firsts: Ints, lasts: Ints, edges: Ints) -> None:
    at = count = 0
    for i in range(len(starts)):
        inside = False
        for byte in data[starts[i] : ends[i]]:
            folded[at] = _FOLDED[byte]
            if folded[at] != _SPACE and not inside:
                firsts[count] = at
                count += 1
            inside = folded[at] != _SPACE
            at += 1
            if inside:
                lasts[count - 1] = at
        edges[i + 1] = count


@entry_point
def _fill(numbers: Ints, bag_edges: Ints, places: Ints, edges: Ints, last_in: Ints, table: Ints) -> int:
    """Returns the most names that a row has."""
    most = 0
    for i in range(len(table)):
        count = 0
        for place in places[edges[i] : edges[i + 1]]:
            for number in numbers[bag_edges[place] : bag_edges[place + 1]]:
                if last_in[number] != i:
                    last_in[number], table[i, count] = i, number
                    count += 1
        most = max(most, count)
    return most
