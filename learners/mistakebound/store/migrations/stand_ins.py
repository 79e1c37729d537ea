"""Stand-ins for the internal names in the pickles of version 0.1.0. They only carry data."""

import sys
from collections import namedtuple
from importlib import import_module
from types import ModuleType, SimpleNamespace

Features = namedtuple("Features", "totals vocabulary moments")
Vocabulary = namedtuple("Vocabulary", "counts slots")
Index = namedtuple("Index", "first_in_bucket next_in_bucket in_record")
Learner = namedtuple("Learner", "settings arrays")


def install() -> None:
    for gone in ("mistakebound.values", "mistakebound.vocabulary"):
        sys.modules[gone] = ModuleType(gone)
    stand_ins: dict[str, dict[str, type]] = {
        "values": {"Labels": SimpleNamespace},
        "vocabulary": {"Vocabulary": Vocabulary, "Index": Index},
        "features": {"Features": Features},
        "encoding": {"Encoder": SimpleNamespace},
        "learner": {"_unpickle": Learner},
    }
    for module, names in stand_ins.items():
        vars(import_module(f"mistakebound.{module}")).update(names)
