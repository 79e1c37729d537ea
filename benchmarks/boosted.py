"""The rival that most users would pick: boosted trees, refitted on all past rows as the stream grows."""

import json

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.streams import Stream

FIRST_FIT, GROWTH = 50, 1.25
SETTINGS = ({}, {"max_depth": 4, "l2_regularization": 5})
_MOST_CATEGORIES = 255


def refitted(stream: Stream, delay: int = 0, **settings: object) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probabilities by class, from the last fit before it, and each row's class.

    Labels come `delay` rows late.
    """
    records = list(map(json.loads, stream.lines))
    classes, y = np.unique([record.pop("label") for record in records], return_inverse=True)
    columns = {name: [record[name] for record in records] for name in records[0]}
    for name in stream.categories:
        columns[name] = np.unique(columns[name], return_inverse=True)[1]
    native = [name in stream.categories and max(cells) < _MOST_CATEGORIES for name, cells in columns.items()]
    X, p, start = (
        np.column_stack(list(columns.values())),
        np.full((len(y), len(classes)), 1e-3),
        FIRST_FIT + delay,
    )
    while start < len(y):
        end = int(GROWTH * start)
        model = HistGradientBoostingClassifier(
            categorical_features=native, random_state=0, early_stopping=False, **settings
        )
        seen = model.fit(X[: start - delay], y[: start - delay]).classes_
        p[start:end, seen] = model.predict_proba(X[start:end])[:, : len(seen)]
        start = end
    return p / p.sum(axis=1, keepdims=True), y
