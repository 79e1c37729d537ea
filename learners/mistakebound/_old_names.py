"""Stand-ins for the internal classes that the pickles of version 0.1.0 name. They only carry data."""

import sys
from collections import namedtuple
from types import ModuleType

Features = namedtuple("Features", "totals vocabulary moments")
Vocabulary = namedtuple("Vocabulary", "counts slots")
Index = namedtuple("Index", "first_in_bucket next_in_bucket in_record")


class Attributes:
    """An object of which only its attributes are wanted."""


_MODULES: dict[str, dict[str, type]] = {
    "mistakebound.values": {"Labels": Attributes},
    "mistakebound.vocabulary": {"Vocabulary": Vocabulary, "Index": Index},
}
for _name, _classes in _MODULES.items():
    vars(sys.modules.setdefault(_name, ModuleType(_name))).update(_classes)
