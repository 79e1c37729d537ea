"""A warning, as data."""

import re
from collections.abc import Container
from typing import Literal, NamedTuple

from mistakebound.rejection import Spell, Worded, as_argument, quoted

Level = Literal["bad", "warn", "advice"]

WITHHELD = "(withheld)"
_GAP = re.compile(r"\{(field|value)\}")


class Finding(NamedTuple):
    """It stands while its cause does, and changes no result."""

    code: str
    cause: str  # It holds no one's text. Each {field} or {value} stands for the next of `fields` or `values`.
    mend: str = ""  # It holds no one's text, and names settings as {name} or {name=value}.
    level: Level = "warn"
    fields: tuple[str, ...] = ()
    values: tuple[str, ...] = ()  # Whatever else comes from records, already quoted.

    def text(self, spell: Spell = as_argument, public: Container[str] | None = None) -> str:
        """Given the names that are `public`, it has no other name, and no value."""
        texts = {
            "field": (quoted(name) if public is None or name in public else WITHHELD for name in self.fields),
            "value": (value if public is None else WITHHELD for value in self.values),
        }
        cause = _GAP.sub(lambda gap: next(texts[gap[1]]), self.cause)
        return Worded(cause, self.mend and f"; {self.mend}").worded(spell)
