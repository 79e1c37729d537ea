"""The manual's examples run, its tables are current, and its links lead somewhere."""

import re
import shlex

import pytest

from benchmarks.headlines import headlines
from benchmarks.tables import README, place_of
from docs.generate import generated
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from perceptrond.web.auth import Access
from perceptrond.web.published import Board
from perceptrond.web.routes import application
from tests.support.cli import invoke
from tests.support.programs import ROOT
from tests.support.tables import as_table, people

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "\n".join(blocks(page, "sh") + blocks(page, "console")).replace("\\\n", " ").splitlines()
    words = (
        shlex.split(line.removeprefix("$ "), comments=True) for line in lines if "perceptrond " in line[:24]
    )
    return [command[1:] for command in words if command and command[0].endswith("perceptrond")]


def each(finder):
    return [
        pytest.param(found, id=f"{page.name}-{i}") for page in PAGES for i, found in enumerate(finder(page))
    ]


@pytest.mark.parametrize("example", each(lambda page: blocks(page, "python")))
def test_python_examples_run(example):
    exec(example, {})


@pytest.mark.parametrize("arguments", each(commands))
def test_commands_use_flags_that_exist(arguments):
    usage = invoke(arguments[0], "--help")
    assert usage.exit_code == 0
    assert {word for word in arguments if word.startswith("--")} <= set(
        re.findall(r"--[a-z-]+", usage.stdout)
    )


def test_the_snapshot_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in ("monday", "tuesday"):
        (tmp_path / f"{day}.csv").write_text(as_table(people(200)))
    results = [invoke(*arguments) for arguments in commands(ROOT / "docs/internals/snapshots.md")]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert "400" in results[-1].stdout


def test_the_generated_tables_are_current():
    for path, text in generated().items():
        assert path.read_text() == text, "Run `make docs`"


def test_the_readmes_figures_are_those_of_the_benchmarks():
    assert place_of("headlines", README.read_text())[0].strip() == headlines()


def test_apicurios_producers_are_told_which_id_to_write():
    assert any("use-id=contentId" in page.read_text() for page in PAGES)


def test_every_route_is_documented():
    routes = application(Board(), Access("127.0.0.1", None)).router.routes()
    served = {f"{route.method} {route.resource.canonical}" for route in routes if route.method != "HEAD"}
    assert set(re.findall(r"`([A-Z]+ /\S*)`", (ROOT / "docs/reference.md").read_text())) == served


def test_every_key_of_the_report_is_documented():
    table = (ROOT / "docs/reference.md").read_text().partition("## The report")[2].partition("\n## ")[0]
    documented = {
        key for row in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for key in re.findall(r"\w+", row)
    }
    assert documented == set(Pipeline(Settings()).report())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            }
