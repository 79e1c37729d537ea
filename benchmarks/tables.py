"""Markdown tables, and their places in the docs."""

import re
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
DOCS = README.parent / "docs" / "internals"
PAGE = DOCS / "benchmarks.md"


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def place_of(name: str, content: str) -> re.Match[str]:
    if found := re.search(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", content, re.DOTALL):
        return found
    raise LookupError(f"The page has no place for {name}")


def filled(content: str, name: str, text: str) -> str:
    """A page, with the text between the marks of that name."""
    start, end = place_of(name, content).span()
    return f"{content[:start]}{text.strip()}\n{content[end:]}"


def publish(name: str, text: str, page: Path = PAGE) -> None:
    """Print a table, and put it between its marks in the docs."""
    print(f"\n{name}\n\n{text}", flush=True)
    page.write_text(filled(page.read_text(encoding="utf-8"), name, text), encoding="utf-8")
