"""The status page in a real browser."""

# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from perceptrond.settings import WebSettings
from perceptrond.web.published import Board
from perceptrond.web.server import serve
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.web import call, halfspace, own, serving, trained_board

pytestmark = pytest.mark.xdist_group("browser")

# For each curve: how many points the chart holds, and how many pixels have its colour.
DRAWN = """() => ["theorem10", "sharp", "mistakes", "served"].map((name, index) => {
    const { ctx, data } = document.getElementById("chart").plot;
    const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
    const pixels = new DataView(ctx.getImageData(0, 0, ctx.canvas.width, ctx.canvas.height).data.buffer);
    const rgb = parseInt(hex.slice(1), 16);
    let painted = 0;
    for (let i = 0; i < pixels.byteLength; i += 4) painted += pixels.getUint32(i) >>> 8 === rgb;
    return { points: data[index + 1].filter((value) => value > 0).length, painted };
})"""


def test_the_curves_are_there_on_opening_and_grow(visit):
    board = Board()
    pipeline = own(board, halfspace(1000))

    def learn():
        pipeline.process(halfspace(1000, seed=board.counters[0].examples))
        board.publish(0, pipeline.view())

    def learn_unwatched(url):
        for _ in range(2):
            call(url, "/status.json?curves=0")
            learn()

    page = visit(board, learn_unwatched)
    expect(page.locator("#figures")).to_contain_text("3,000")
    assert [curve["points"] for curve in page.evaluate(DRAWN)] == [3] * 4
    learn()
    expect(page.locator("#figures")).to_contain_text("4,000")
    assert [(curve["points"], curve["painted"] > 200) for curve in page.evaluate(DRAWN)] == [(4, True)] * 4
    expect(page.locator("#state")).to_have_text("Learning")
    expect(page.locator("#sentence")).to_contain_text("The model beats guessing")

    page.get_by_role("button", name="Recent").click()
    assert [curve["points"] for curve in page.evaluate(DRAWN)] == [0, 4, 4, 4]


def test_a_field_named_like_markup_is_shown_as_text(visit):
    names = {"a": "<script>", "b": "<img src=x onerror=alert(1)>"}
    board = Board()
    own(board, [{names.get(name, name): value for name, value in row.items()} for row in halfspace(2000)])
    board.not_ready = "</p><script>alert(1)</script>"
    page = visit(board)
    expect(page.locator("#warnings")).to_contain_text(board.not_ready)
    assert page.locator("main script, main img").count() == 0


def test_its_policy_lets_no_other_script_run(visit, errors):
    page = visit(Board())
    expect(page.locator("#sentence")).to_have_text("Starting…")
    with pytest.raises(Exception, match=r"Trusted|Content Security Policy"):
        page.add_script_tag(content="window.ran = true")
    assert page.evaluate("window.ran") is None
    errors.clear()


def test_it_says_when_it_has_lost_the_daemon_and_recovers(visit, errors):
    with serving(trained_board(500)) as url:
        page = visit(url)
        expect(page.locator("#figures")).to_contain_text("500")
        expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator("#lost")).to_contain_text("Lost the daemon")
    expect(page.locator("#figures")).not_to_contain_text("a second")
    with serve(trained_board(777), WebSettings(url.removeprefix("http://"))):
        expect(page.locator("#figures")).to_contain_text("777")
        expect(page.locator("#lost")).to_be_hidden()
        page.close()
    errors[:] = [error for error in errors if "net::ERR_" not in error]


def test_it_fits_a_phone_in_the_dark(visit):
    board = Board()
    own(board, [{"a" * 300: row["a"], "label": row["label"]} for row in halfspace(1000)] + [b"{"])
    page = visit(board, viewport={"width": 340, "height": 700}, color_scheme="dark")
    expect(page.locator("#rejected")).to_contain_text("Not JSON")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")


def test_any_model_can_be_chosen_whatever_it_lacks(visit):
    board = Board(3)
    own(board, [])
    own(board, halfspace(333), model=1, kernel="rbf", budget=None)
    board.followed = {2: own(Board(3), halfspace(444), model=2).view()}
    page = visit(board)
    expect(page.locator("#sentence")).to_have_text("Waiting for the first labelled record.")
    page.get_by_label("Model").select_option("1")
    expect(page.locator("#figures")).to_contain_text("333")
    expect(page.locator("#budget-advice")).to_contain_text("No budget")
    page.get_by_label("Model").select_option("2")
    expect(page.locator("#state")).to_have_text("Owned elsewhere")
