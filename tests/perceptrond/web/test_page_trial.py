"""Pasting a record into the status page."""

# ruff: noqa: F811
import json

import pytest
from playwright.sync_api import expect

from perceptrond.wording.spelling import percent
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.web import own, predict, serving, steady_board, trained_board

pytestmark = pytest.mark.xdist_group("browser")

RECORD = {"a": 0.4, "b": -0.3, "c": 1, "d": 0}


def explain(page, text):
    page.get_by_label("Why did a record").fill(text)
    page.get_by_role("button", name="Explain").click()
    return page.locator("#answer")


def test_it_gives_what_predict_gives_and_says_what_is_wrong_with_a_bad_one(visit, errors):
    page = visit(trained_board(promise="flags=0.01"))
    served = predict(page.url, RECORD, "?explain=8").json
    answer = explain(page, json.dumps(RECORD))
    assert (served["decision"], served["prediction"]) == (False, True)
    expect(answer.locator("dd")).to_have_text(["Not flagged", "Positive", percent(served["probability"])])
    expect(answer.locator(".row bdi")).to_have_text([reason["field"] for reason in served["reasons"]])
    expect(answer.locator(".row b").first).to_contain_text(f"{abs(served['reasons'][0]['effect']):.2f}")
    expect(page.get_by_label("Token to explain with")).to_be_hidden()
    for text, said in (("{a: 1", "JSON"), ("[{}]", "not a list"), ('{"zz": 1}', "knows none of the fields")):
        expect(explain(page, text)).to_contain_text(said)
    errors[:] = [error for error in errors if "400" not in error]


def test_it_asks_for_the_token_on_a_401_and_shows_names_as_text(visit, errors, tmp_path):
    (tmp_path / "token").write_text("open-sesame")
    field, kinds = (
        "<img>",
        {"<b>refund</b>": "money back please", "true": "lost my card"},
    )
    records = [{field: text, "label": name} for name, text in kinds.items()] * 100
    own(board := steady_board(), records, multiclass=True, text=(field,))
    with serving(board, tmp_path / "token") as url:
        page = visit(url)
        answer, token = explain(page, json.dumps(records[0])), page.get_by_label("Token to explain with")
        expect(answer).to_contain_text("needs the token")
        expect(token).to_be_focused()
        for offered, said in (("wrong", "That token is wrong."), ("open-sesame", "Prediction<b>refund</b>")):
            token.fill(offered)
            token.press("Enter")
            expect(answer).to_contain_text(said)
        expect(answer.locator(".row")).to_contain_text([field])
        expect(answer.locator(".row")).to_contain_text(["money"])
        expect(token).to_be_hidden()
        assert page.locator("main img").count() == 0 and "sesame" not in page.url + page.content()
        page.close()
    errors[:] = [error for error in errors if "401" not in error]
