"""What the status page says of a model's promise, quality, fields and budget."""

# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from perceptrond.wording import quality, thresholds
from perceptrond.wording.spelling import percent
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.classes import blobs
from tests.support.payments import ROLES, broken, payments
from tests.support.runs import reopened
from tests.support.web import feed, halfspace, own, steady_board

pytestmark = pytest.mark.xdist_group("browser")


def test_a_promise_is_on_the_first_screen_and_a_hollow_one_at_the_top(visit):
    board = steady_board()
    pipeline = own(board, halfspace(3000, noise=0.08), promise="error=0.1")
    made = pipeline.report()["promise"]
    page = visit(board)
    promise = page.locator("#promise")
    expect(promise).to_contain_text("Promise: at most 10% of answers are wrong")
    expect(page.locator("#promise-verdict")).to_have_text("Kept")
    expect(promise).to_contain_text(f"Answers wrong{percent(made['bad'] / made['counted'])}")
    expect(promise).to_contain_text(f"Answered{percent(made['bold'] / 3000)}of 3,000 records")
    assert made["slack"] == 20
    expect(promise).to_contain_text(f"up to {20 + made['forgiven']:.0f} more wrong answers than 10% allows")
    expect(promise).to_contain_text(f"Positives caught{percent(made['recall'])}")
    expect(promise).to_contain_text(f"Flags right{percent(made['precision'])}")
    expect(page.locator("#outcomes")).to_contain_text("These figures are of prediction")
    assert "recall" not in page.inner_text("body").lower()
    expect(page.locator("#thresholds")).to_be_hidden()
    expect(promise).to_be_in_viewport()
    expect(page.locator("#warnings")).not_to_contain_text("promise")

    feed(board, pipeline, halfspace(8000, seed=1, noise=0.5))
    expect(page.locator("#warnings")).to_contain_text("kept only by answering almost nothing")


def test_theorem_10_is_the_one_that_holds_under_the_budget(visit):
    board = steady_board()
    separable = [
        {"x": sign * (0.5 + n % 41 / 100), "label": sign * (n % 100 > 0 or -1)}
        for n, sign in enumerate([1, -1] * 3000)
    ]
    report = own(board, separable, budget=4, scale="none").report()
    assert report["evictions"] and not report["theorem10"]["closed_form"]
    page = visit(board)
    figure = page.locator("#figures div", has_text="Theorem 10")
    expect(figure).to_contain_text(f"{100 * report['theorem10']['ratio']:.1f}%proven")
    expect(page.locator("#scope")).to_contain_text("covers only the Perceptron's past mistakes")
    drawn = page.evaluate("document.getElementById('chart').plot.data[1]")
    assert drawn == [report["theorem10"]["ratio"]]


def test_the_budgets_advice_is_about_the_budget_in_force(visit):
    board = steady_board()
    pipeline = own(board, halfspace(6000, noise=0.1), budget=256)
    page = visit(board)
    expect(page.locator("#budget-advice")).to_contain_text("would gain little")

    def restart(budget):
        restarted = reopened(pipeline, budget=budget)
        feed(board, restarted, halfspace(600, seed=budget, noise=0.1))
        return restarted

    pipeline = restart(2)
    expect(page.locator("#warnings")).to_contain_text("try --budget 4")
    expect(page.locator("#state")).to_have_text("Needs attention")
    expect(page.locator("#warnings code", has_text="--budget 4")).to_have_css("white-space", "nowrap")
    restart(4096)
    expect(page.locator("#budget-advice")).to_contain_text("no call for a larger budget")
    expect(page.locator("#warnings")).to_be_hidden()


def test_a_broken_field_leads_the_page_and_its_table(visit):
    board, records = steady_board(), payments(8000)
    pipeline = own(board, records[:6000], **ROLES)
    page = visit(board)
    expect(page.locator("#quality")).to_contain_text("Average precision")
    expect(page.locator("#fields tr", has_text="ts").first).to_be_visible()
    feed(board, pipeline, [broken(record, "one null") for record in records[6000:]])
    expect(page.locator("#warnings")).to_contain_text("Field 'channel' is missing far more often")
    expect(page.locator("#fields tbody tr").first).to_contain_text("100%, usually 0%")
    expect(page.locator("#state")).to_have_text("Needs attention")


def test_the_worst_classes_come_first_with_what_they_are_taken_for(visit):
    board = steady_board()
    classes = own(board, blobs(6000, 14), id="id", multiclass=True).view().report(public=True)["classes"]
    classes = sorted(classes, key=lambda each: each["recall"])
    page = visit(board)
    names, worst = page.locator("#classes tbody th > bdi"), classes[0]
    expect(names).to_have_text([each["name"] for each in classes[:10]])
    expect(page.locator("#classes tbody tr").first).to_contain_text(
        f"Taken for {', '.join(worst['mistaken_for'])}{worst['examples']:,}{percent(worst['recall'])}"
    )
    page.get_by_role("button", name=f"Show all {len(classes)}").click()
    expect(names).to_have_text([each["name"] for each in classes])
    assert page.inner_text("body").count("Theorem 10") == 1
    expect(page.locator("#rivals")).to_contain_text("Theorem 10 does not apply to --multiclass")


def test_the_verdict_is_the_summarys_and_its_figures_are_explained(visit):
    board = steady_board()
    report = own(board, halfspace(2000)).report()
    page = visit(board)
    expect(page.locator("#sentence, #evidence")).to_have_text(list(quality.verdict(report)))
    expect(page.locator("#quality small")).to_have_text(list(quality.MEANINGS.values()), ignore_case=True)
    expect(page.locator("#thresholds tbody tr")).to_have_text(
        ["".join(row) for row in thresholds.rows(report)]
    )
    expect(page.locator("#late-card")).to_be_hidden()


def test_it_shows_late_labels_entities_and_the_version(visit):
    board = steady_board()
    pipeline = own(board, [], id="id", label_wait=1000, entity=("card",))
    records = [{"id": n, "card": f"c{n % 40}", "x": n % 7} for n in range(300)]
    labels = [{"id": n, "label": n % 2} for n in range(200)] + [{"id": n, "label": 1} for n in (0, 2, 4)]
    pipeline.process(records + labels, [10**12] * 300 + [10**12 + 3 * 3_600_000] * 203)
    feed(board, pipeline, [])
    page = visit(board)
    expect(page.locator("#late div")).to_have_text(
        ["Matched200", "Corrected3", "Still awaited100", "Usual delay3 hours"]
    )
    expect(page.locator("#kept")).to_contain_text("Entities remembered40")
    expect(page.locator("#kept")).to_contain_text(board.owned[0].predict(records[:1])[0]["version"])
