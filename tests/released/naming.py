"""Today's rules give a record more names than a release did, so a migrated model goes on otherwise.

Here records get the release's own names, without letter case. All that was migrated must then agree exactly.
"""

import re

from mistakebound.encoding import rows, values
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.readings import Reading

TODAYS = Reading.features


def of_0_1_0(reading, name, role, value):
    meant = values.meaning(name, value)
    return TODAYS(reading, name, "categorical" if isinstance(meant, str) else role, value)


def of_0_2_0(reading, name, role, value):
    found = TODAYS(reading, name, role, value)
    if any(each.startswith(f"{name}:") for each, _ in found):
        return TODAYS(reading, name, "categorical", value)
    return tuple(each for each in found if not each[0].startswith(f"{name}#"))


def name_as_released(monkeypatch, is_first):
    monkeypatch.setattr(Encoder, "_add_columns", lambda *_: False)
    monkeypatch.setattr(Reading, "features", of_0_1_0 if is_first else of_0_2_0)
    if is_first:
        monkeypatch.setattr(Reading, "is_bag", lambda *_: False)
        monkeypatch.setattr(
            rows, "words_in", lambda _, text: sorted(set(re.findall(r"\w+", values.normal(text).lower())))
        )
