"""The state of a classifier that version 0.1.0 or 0.2.0 pickled."""

from array import array
from dataclasses import fields
from typing import Any, NamedTuple

from mistakebound.encoding.examples import Builder, Examples
from mistakebound.numerics.arrays import Arrays
from mistakebound.settings import Settings
from mistakebound.store.migrations.arrays import migrated
from mistakebound.store.migrations.letter_case import folded
from mistakebound.store.migrations.snapshots import FIRST_SETTINGS, library_of
from mistakebound.store.sections import Library


class Pickled(NamedTuple):
    attributes: dict[str, Any]
    settings: Settings
    arrays: Arrays
    library: Library
    pending: Examples  # Yet to be learned.


def opened(state: dict[str, Any]) -> Pickled:
    pending = Builder()
    if "_learner" in state:  # Version 0.1.0 pickled its attributes, with the examples in its encoder.
        (saved, arrays), encoder = state.pop("_learner"), vars(state.pop("_encoder"))
        del state["_labels"]
        labels = encoder["_labels"].tolist()
        vars(pending).update(encoder, _labels=array("i", labels), _weights=array("d", [1.0] * len(labels)))
        pairs = zip(encoder["_name_numbers"], encoder["_values"], strict=True)
        for place in {place for place, value in pairs if value != value}:
            encoder["_names"][place] = folded(encoder["_names"][place])
        attributes = saved | state | {"own_labels": False}
        state = {
            "version": 1,
            "parameters": attributes,
            "found": ({}, [], []),
            "arrays": arrays,
        }
    attributes, (found, labels, sparse) = state["parameters"], state["found"]
    given = {each.name: attributes[each.name] for each in fields(Settings) if each.name in attributes}
    for name in ("ignore", "categorical", "text", "time"):
        given[name] = tuple(dict.fromkeys((*(given.get(name) or ()), *found.pop(name, ()))))
    settings = Settings(**FIRST_SETTINGS | {"label": ""} | given | found)
    library = library_of(Library(attributes["own_labels"], labels, sparse, "positive" in found))
    return Pickled(
        attributes, settings, migrated(state["arrays"], state["version"]), library, pending.examples()
    )
