"""A warning, as data."""

from typing import Literal, NamedTuple

from mistakebound.rejection import Spell, Worded, as_argument

Level = Literal["bad", "warn", "advice"]


class Finding(NamedTuple):
    """It stands while its cause does, and changes no result."""

    code: str
    cause: str
    mend: str = ""  # It holds no one's text, and names settings as {name} or {name=value}.
    level: Level = "warn"

    def text(self, spell: Spell = as_argument) -> str:
        return Worded(self.cause, self.mend and f"; {self.mend}").worded(spell)
