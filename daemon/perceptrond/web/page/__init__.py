"""The status page, put together as one document: it loads nothing, and nothing else may run in it."""

import base64
import hashlib
from importlib.resources import files
from typing import NamedTuple

STYLES = ("uplot/uPlot.min.css", "style.css")
SCRIPTS = (
    "uplot/uPlot.iife.min.js",
    "words.js",
    "elements.js",
    "chart.js",
    "report.js",
    "trial.js",
    "page.js",
)


class Page(NamedTuple):
    html: bytes
    content_security_policy: str


def assemble() -> Page:
    style, script = _joined(STYLES), _joined(SCRIPTS)
    html = _joined(("index.html",))
    html = html.replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f"<script>{script}</script>")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    return Page(html.encode(), policy)


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
