"""What the status page says when something is wrong, or only looks so."""

# ruff: noqa: F811
import json

import pytest
from playwright.sync_api import expect

from mistakebound.rejection import Reason
from perceptrond.counters import Counters
from perceptrond.snapshots import Place, Reached, TopicPlace
from perceptrond.wording import rejections
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.web import feed, halfspace, own, steady_board, trained_board

pytestmark = pytest.mark.xdist_group("browser")
PHONE = {"width": 320, "height": 700}

# The text of each element that has under 4.5:1 against what is painted behind it, and how many were tried.
FAINT = """() => {
    const ctx = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (...layers) => {
        for (const layer of layers) { ctx.fillStyle = layer; ctx.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...ctx.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
    const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    const shown = [...document.querySelectorAll("body *")].filter((e) => hasText(e) && e.checkVisibility());
    const faint = shown.filter((e) => {
        const ratio = luminance(...behind(e)) / luminance(...behind(e), getComputedStyle(e).color);
        return Math.max(ratio, 1 / ratio) < 4.5;
    });
    return [faint.map((e) => e.textContent), shown.length];
}"""
OVERFLOWING = """() => [...document.querySelectorAll("html, section, #figures > div, th, td, bdi, dd, li")]
    .filter((e) => e.clientWidth && e.scrollWidth > e.clientWidth + 1)
    .map((e) => e.textContent.slice(0, 50))"""


def spoiled(count, bad):
    return [record if n % 5 == 0 else bad for n, record in enumerate(halfspace(count))]


def test_it_shows_checkpoints_and_an_undo_under_way(visit):
    board = steady_board(1)
    own(board, halfspace(100))
    board.checkpoints = {0: [1_600_000_000.0, 1_700_000_000.0]}
    board.owned[0].place = Place(1, {"t": TopicPlace("t", {0: 5})}, reached={"t": Reached("t", {0: 12}, [])})
    page = visit(board)
    expect(page.locator("#warnings")).to_contain_text("under way, with 7 offsets left")
    expect(page.locator("#state")).to_have_text("Relearning")
    expect(page.locator("#kept")).to_contain_text("Checkpoints2Oldest checkpointSep 13, 2020")


def test_it_says_what_the_bounds_cover_and_which_to_read(visit):
    separable = [{"x": 0.9 * sign, "label": sign} for sign in [1, 1, -1] * 2000]
    board = steady_board(2)
    own(board, separable, scale="none")
    own(board, halfspace(100, noise=0.5), model=1)
    page = visit(board)
    expect(page.locator("#figures div", has_text="Sharp bound")).to_contain_text("proven: read this one")
    expect(page.locator("#figures div", has_text="Theorem 10")).to_contain_text("proven too, but looser")
    expect(page.locator("#scope")).to_contain_text("past mistakes")
    page.get_by_label("Model").select_option("1")
    expect(page.locator("#figures div", has_text="Theorem 10")).to_contain_text("says nothing")
    assert "vacuous" not in page.inner_text("body").lower()


def test_rejections_lead_the_page_while_they_last_and_name_todays_cause(visit):
    board = steady_board()
    pipeline = own(board, spoiled(2000, b"{"))
    page = visit(board, viewport=PHONE)
    top = page.locator("main > :first-child li").first
    expect(top).to_contain_text(
        "Rejected 1,600 of the last 2,000 records (80.0%). The commonest cause: not JSON"
    )
    expect(top).to_be_in_viewport()
    expect(page.locator("#state")).to_have_text("Needs attention")

    feed(board, pipeline, halfspace(500))
    expect(page.locator("#warnings")).to_be_hidden()
    expect(page.locator("#state")).not_to_have_text("Needs attention")

    feed(board, pipeline, spoiled(1000, b'{"a": 1, "label": "maybe"}'))
    expect(top).to_contain_text("a label that cannot be read. Check --label")
    expect(page.locator("#warnings")).not_to_contain_text("JSON")


def test_every_reason_has_its_words():
    assert {reason.value for reason in Reason} <= rejections.CAUSES.keys()


def test_one_bad_record_among_many_that_wait_is_no_alarm(visit):
    board = steady_board()
    own(board, [b"{", *({"id": n, "a": n % 7} for n in range(500))], id="id", label_wait=1000)
    page = visit(board)
    expect(page.locator("#sentence")).to_contain_text("Waiting for the labels of 500 records")
    expect(page.locator("#warnings")).to_be_hidden()


def test_each_model_has_its_own_lag_and_the_choice_lasts(visit):
    board = steady_board(2)
    own(board, halfspace(333))
    second = own(board, halfspace(444), model=1)
    board.lag = {(0, "events", 0): 10, (0, "events", 2): 20, (1, "events", 1): 700}
    page = visit(board)
    expect(page.locator("#figures")).to_contain_text("30 behind")
    page.get_by_label("Model").select_option("1")
    assert "700 behind" in page.inner_text("#figures")  # At once, not at the next poll.
    page.reload()
    expect(page.locator("#figures")).to_contain_text("444")

    board.withdraw(1)  # As in a restart, where the models come back one by one.
    expect(page.locator("#sentence")).to_have_text("This process has no copy of model 1 yet.")
    expect(page.locator("#report")).to_be_hidden()
    expect(page.get_by_label("Model")).to_have_value("1")
    feed(board, second, halfspace(111))
    expect(page.locator("#figures")).to_contain_text("555")


def test_trouble_in_the_model_not_shown_is_at_the_top_and_leads_to_it(visit):
    board = steady_board(3)
    own(board, halfspace(333))
    own(board, spoiled(1000, b"{"), model=1)
    own(board, [], model=2)
    board.partitions = 2
    page = visit(board)
    expect(page.locator("#warnings")).to_contain_text("Model 1: Rejected 800 of")
    expect(page.locator("#warnings")).to_contain_text("Model 2: It gets no records")
    expect(page.locator("#figures")).to_contain_text("333")
    page.get_by_role("link", name="Model 2").click()
    expect(page.locator("#sentence")).to_have_text("No partition feeds this model, so it learns nothing.")


def test_it_says_why_theorem_10_and_the_earlier_curves_are_missing(visit):
    board = trained_board(500, kernel="rbf")
    board.counters[0] = Counters()  # As after a restart.
    page = visit(board)
    expect(page.locator("#rivals")).to_contain_text("does not apply to --kernel rbf")
    expect(page.locator("#curves-begin")).to_contain_text("example 500")
    expect(page.locator("#curves-begin")).to_contain_text("not saved across a restart")


@pytest.mark.parametrize(("setting", "value", "learned"), [("time", "soon", 1000), ("weight", -1, 0)])
def test_a_field_that_has_records_rejected_is_named_at_the_top_and_in_the_table(
    visit, setting, value, learned
):
    board, good = steady_board(), [record | {"seen_at": 1_700_000_000} for record in halfspace(1000)]
    pipeline = own(board, good[:learned], **{setting: ("seen_at",) if setting == "time" else "seen_at"})
    feed(board, pipeline, [record | {"seen_at": value} for record in good])
    page = visit(board)
    expect(page.locator("#warnings li").first).to_contain_text("cannot be used, in field 'seen_at'. Mend")
    expect(page.locator("#fields tbody tr.warn").first).to_contain_text("seen_atUnusable in")
    feed(board, pipeline, good)
    expect(page.locator("#fields tr.warn")).to_have_count(0)


@pytest.mark.parametrize(("asked", "said"), [("7", "no model 7"), ("<b>x</b>", "no such model")])
def test_a_model_that_does_not_exist_is_not_passed_over_in_silence(visit, asked, said):
    page = visit(trained_board(300))
    page.goto(f"{page.url}?model={asked}")
    expect(page.locator("#warnings")).to_have_text(
        f"There is {said}: the group has only one. This is model 0."
    )


@pytest.mark.parametrize("many", [False, True], ids=["two classes", "many"])
def test_on_a_phone_no_name_is_cut_and_nothing_overflows(visit, many):
    names = [f"card_payment_not_recognised_by_{n}" for n in range(3)] + ["x" * 90]
    records = [
        {names[0]: row["a"], names[3]: row["b"], "label": names[n % 4] if many else row["label"]}
        for n, row in enumerate(halfspace(1500, noise=0.3))
    ]
    own(board := steady_board(), records, multiclass=many, budget=8)
    page = visit(board, viewport=PHONE)
    page.get_by_label("Why did a record").fill(json.dumps(records[0]))
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#answer")).to_contain_text(names[3])
    for width in (320, 390, 700):
        page.set_viewport_size({"width": width, "height": 700})
        page.wait_for_function("() => chart.plot.width === chart.clientWidth")
        assert page.evaluate(OVERFLOWING) == []


def test_a_proxys_refused_password_is_not_called_a_lost_daemon(visit, errors):
    page = visit(trained_board(300))
    page.route("**/status.json*", lambda route: route.fulfill(status=401, body="<h1>Who are you?</h1>"))
    expect(page.locator("#lost")).to_contain_text("password for this page was refused")
    page.close()
    errors[:] = [error for error in errors if "401" not in error]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_in_every_mood_it_fits_a_phone_and_all_its_text_has_contrast(visit, scheme):
    board = steady_board()
    pipeline = own(board, halfspace(1000))
    page = visit(board, viewport=PHONE, color_scheme=scheme)

    def check(state):
        expect(page.locator("#state")).to_have_text(state)
        faint, tried = page.evaluate(FAINT)
        assert (faint, tried > 40) == ([], True)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert ".." not in page.inner_text("body")

    expect(page.locator("#report")).to_be_visible()
    feed(board, pipeline, halfspace(1000, seed=1))
    check("Learning")
    board.note = "t" * 249
    board.not_ready = f"Waiting for the topic {'t' * 249}, which does not exist. Create it."
    check("Not ready")
    board.not_ready, board.broker_up = "Waiting for the broker. It timed out..", False
    check("No broker")
