"""Matches a file's column names with the fields that the settings name."""

import difflib
import logging
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from mistakebound.encoding.roles import Fields
from mistakebound.rejection import quoted
from mistakebound.settings import Settings
from perceptrond.errors import UsageError
from perceptrond.settings import flag

_MOST_LISTED = 40

log = logging.getLogger(__name__)


def column_names(names: list[str], where: str, settings: Settings) -> list[str]:
    """The names, in the letter case that the settings use. One that comes again is numbered: x, x_2."""
    taken, counts, names = set(names), Counter[str](), list(names)
    for place, column in enumerate(names):
        counts[column] += 1
        while column and counts[column] > 1 and names[place] in taken:
            names[place] = f"{column}_{counts[column]}"
            counts[column] += names[place] in taken
        taken.add(names[place])
    lowered = [column.lower() for column in names]
    distinct = len(set(lowered)) == len(set(names))
    if settings.label not in names and settings.label in lowered and distinct:
        log.info("%s: the label's column is in another letter case, so all names are lower-cased", where)
        names = lowered
    spellings = Counter(map(str.casefold, names))
    fields = sorted(chain(*settings.fields_by_role().values(), settings.time_fields()))
    spelled = {field.casefold(): field for field in fields if spellings[field.casefold()] == 1}
    return [spelled.get(column.casefold(), column) for column in names]


class AsWritten:
    """The columns whose cells are not numbers, whatever they look like."""

    def __init__(self, settings: Settings) -> None:
        self._id, self._any = settings.id, bool(settings.categorical or settings.text)
        self._role_of = Fields(Settings(categorical=settings.categorical, text=settings.text)).role_of

    def __contains__(self, column: str) -> bool:
        return column == self._id or (self._any and self._role_of(column) is not None)


def no_label(
    name: str, label: str, names: Iterable[str], noun: str = "column", mend: str = "", role: str = "label"
) -> UsageError:
    """Or no field for another `role`."""
    names = list(filter(None, names))
    listed = ", ".join(map(quoted, names[:_MOST_LISTED])) or "none"
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    by_case = {column.casefold(): column for column in names}
    nearest = difflib.get_close_matches(label.casefold(), by_case, n=1)
    perhaps = f", perhaps {quoted(by_case[nearest[0]])}" if nearest else ""
    return UsageError(
        f"{name} has no {noun} {quoted(label)}. The {noun}s found: {listed}{more}. "
        f"Name the one with the {role.replace('_', ' ')} in {flag(role)}{perhaps}.{mend}"
    )
