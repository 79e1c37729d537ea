"""The words or tags behind a field's effect: what the prediction loses when each alone is left out."""

from collections import defaultdict

import numpy as np

from mistakebound.encoding.examples import Examples, Rows, field_of, shortened
from mistakebound.monitoring.reasons import MOST_FEATURES, LogOdds, Reasons

MOST_WORDS = 5


def with_words(examples: Examples, i: int, effects: list[tuple[str, float]], log_odds: LogOdds) -> Reasons:
    """Each field with the words that push example i furthest its way, if it has several."""
    rows = examples.rows
    own = np.arange(rows.starts[i], rows.starts[i + 1])
    by_field: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for k in own[np.isnan(rows.values[own])].tolist():
        name = examples.names[examples.name_numbers[k]]
        by_field[shortened(field_of(name))][k] = name[len(field_of(name)) :]
    named = {field: _words(by_field[field]) for field, _ in effects}
    tried = [k for words in named.values() for k in words][: MOST_FEATURES // (len(own) + 1)]
    falls: dict[int, float] = {}
    if tried:
        kept, count = own != np.array([-1, *tried])[:, None], len(tried) + 1
        at, starts = np.broadcast_to(own, kept.shape)[kept], np.concatenate([[0], kept.sum(axis=1).cumsum()])
        variants = Rows(starts, rows.keys[at], rows.values[at], np.zeros(count, np.int32), np.ones(count))
        odds = log_odds(variants, np.zeros(count, np.int64))
        falls = dict(zip(tried, (odds[0] - odds[1:]).tolist(), strict=True))
    found = []
    for field, effect in effects:
        pushes = sorted((-falls.get(k, 0.0) * effect, word) for k, word in named[field].items())
        found.append((field, effect, [shortened(word) for push, word in pushes[:MOST_WORDS] if push < 0]))
    return found


def _words(names: dict[int, str]) -> dict[int, str]:
    """A short text is also a category, which is none of its words."""
    words = {k: name[1:] for k, name in names.items() if name.startswith(":")}
    return words or ({k: name[1:] for k, name in names.items()} if len(names) > 1 else {})
