"""Markdown tables, and their places in the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def publish(name: str, text: str, page: Path = DOCS / "benchmarks.md") -> None:
    """Print a table, and put it between its marks in the docs."""
    print(f"\n{name}\n\n{text}", flush=True)
    between = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    content, found = between.subn(lambda _: f"{text.strip()}\n", page.read_text(encoding="utf-8"), count=1)
    if not found:
        raise LookupError(f"{page} has no place for {name}")
    page.write_text(content, encoding="utf-8")
