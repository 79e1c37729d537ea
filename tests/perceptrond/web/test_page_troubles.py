"""What the status page says when something is wrong, or only looks so."""

# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from mistakebound.rejection import Reason
from perceptrond.counters import Counters
from perceptrond.snapshots import Place, Reached, TopicPlace
from perceptrond.wording import rejections
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.web import feed, halfspace, own, steady_board, trained_board

pytestmark = pytest.mark.xdist_group("browser")
PHONE = {"width": 340, "height": 700}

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


def spoiled(count, bad):
    return [record if n % 5 == 0 else bad for n, record in enumerate(halfspace(count))]


def test_it_shows_checkpoints_and_an_undo_under_way(visit):
    board = steady_board(1)
    own(board, halfspace(100))
    board.checkpoints = {0: [1_600_000_000.0, 1_700_000_000.0]}
    board.owned[0].place = Place(1, {"t": TopicPlace("t", {0: 5})}, reached={"t": Reached("t", {0: 12}, [])})
    page = visit(board)
    expect(page.locator("#warnings")).to_contain_text("under way, with 7 offsets left")
    expect(page.locator("#about")).to_contain_text("2 checkpoints since")


def test_it_says_what_the_bounds_cover_and_which_to_read(visit):
    separable = [{"x": 0.9 * sign, "label": sign} for sign in [1, 1, -1] * 2000]
    board = steady_board(2)
    own(board, separable, scale="none")
    own(board, halfspace(100, noise=0.5), model=1)
    page = visit(board)
    expect(page.locator("#figures div", has_text="Sharp bound")).to_contain_text("proven: read this one")
    expect(page.locator("#figures div", has_text="Theorem 10")).to_contain_text("proven too, but looser")
    expect(page.locator("#two-bounds")).to_contain_text("past examples")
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
    expect(page.locator("#figures")).to_contain_text("does not apply to --kernel rbf")
    expect(page.locator("#curves-begin")).to_contain_text("example 500")
    expect(page.locator("#curves-begin")).to_contain_text("not saved across a restart")


def test_a_registry_that_is_down_is_named_once(visit):
    board = trained_board(300)
    board.awaiting_registry = {0: "The schema registry does not answer. Check --schema-registry."}
    board.not_ready = board.awaiting_registry[0]
    page = visit(board)
    expect(page.locator("#warnings li")).to_have_text(
        [f"{board.not_ready} Records wait in Kafka meanwhile, and none is lost."]
    )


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
