"""A real browser for the status page."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from perceptrond.web.published import Board
from tests.support.programs import require
from tests.support.web import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium", "chromium"))
        yield browser
        browser.close()


@pytest.fixture
def errors():
    found = []
    yield found
    assert found == []


@pytest.fixture
def visit(browser, errors):
    """Opens pages, and closes them before their server stops. Any console error fails the test."""
    with ExitStack() as servers, ExitStack() as pages:

        def visit(target, prepare=lambda url: None, **options):
            url = servers.enter_context(serving(target)) if isinstance(target, Board) else target
            prepare(url)
            page = pages.enter_context(browser.new_page(**options))
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("request", lambda request: request.url.startswith(url) or errors.append(request.url))
            page.goto(url)
            return page

        yield visit
