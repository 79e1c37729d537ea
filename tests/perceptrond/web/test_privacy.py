"""Without the token, no route shows a record's value."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.marked import FLAGS, MARK, marked_records
from tests.support.web import call, own, predict, samples, serving, steady_board

pytestmark = pytest.mark.xdist_group("browser")

ROUTES = ("/status.json?curves=0", "/metrics", "/healthz", "/readyz", "/readyz/predict")
BEARER = {"Authorization": "Bearer open-sesame"}
RECORDS = list(marked_records(700))
STREAMS = {
    "plain": (RECORDS, FLAGS | {"ignore": ("limits.none",)}),
    "young": (RECORDS[:120], FLAGS),
    "no_positive": ([each | {"label": each["email"]} for each in RECORDS], {"positive": "fraud"}),
    "rejected": ([each | {"label": each["card"]} for each in RECORDS], {}),
    "bad_values": ([each | {"limits": {each["email"]: float("inf")}} for each in RECORDS], FLAGS),
    "classes": (
        [each | {"label": f"zq{i}" if i % 9 == 0 else "usual"} for i, each in enumerate(RECORDS)],
        {"multiclass": True},
    ),
    "taken_for_rare": (
        [{"x": int(i < 20), "label": "zq1" if i < 20 else "usual"} for i in range(100)],
        {"multiclass": True},
    ),
}


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text("open-sesame")
    return tmp_path / "token"


def board_of(name):
    records, settings = STREAMS[name]
    own(board := steady_board(), records, **settings)
    return board


@pytest.mark.parametrize("stream", STREAMS)
def test_values_and_rare_names_need_the_token(stream, token_file):
    board = board_of(stream)
    for file, headers in (
        (None, {}),
        (None, BEARER),
        (token_file, {}),
        (token_file, {"Authorization": "Bearer no"}),
    ):
        with serving(board, file) as url:
            for route in ROUTES:
                answer = call(url, route, headers=headers)
                assert answer.status == 200 and not MARK.search(answer.text), route
    with serving(board, token_file) as url:
        public, whole = (call(url, "/status.json", headers=each) for each in ({}, BEARER))
    assert MARK.search(whole.text) and (public.json["withheld"], whole.json["withheld"]) == (True, False)
    assert len(public.json["notices"]) == len(whole.json["notices"])
    assert len(public.json["models"][0]["warnings"]) == len(whole.json["models"][0]["warnings"])


def test_common_names_stay_public():
    with serving(board_of("plain")) as url:
        (report,), series = call(url, "/status.json").json["models"], samples(call(url, "/metrics").text)
    assert {"email", "card", "note", "amount"} <= {field["name"] for field in report["fields"]}
    assert "amount" in report["theorem10"]["witness"] and "#" not in "".join(report["theorem10"]["witness"])
    assert any("'card'" in warning and "(withheld)" in warning for warning in report["warnings"])
    assert "field_shift{field=email,model=0}" in series
    with serving(board_of("classes")) as url:
        assert "class_recall{class=usual,model=0}" in samples(call(url, "/metrics").text)


def test_a_misspelling_draws_out_no_rare_name():
    with serving(board_of("plain")) as url:
        assert "the nearest name is 'amount'" in predict(url, {"amont": 1}).json["warning"]
        assert not MARK.search(predict(url, {"limits": {"7@example.org": 1}}).json["warning"])


@pytest.mark.slow
def test_the_page_shows_values_once_it_has_the_token(visit, token_file):  # noqa: F811
    with serving(board_of("plain"), token_file) as url:
        page = visit(url)
        expect(page.locator("#warnings")).to_contain_text("(withheld)")
        expect(page.locator("#fields")).to_contain_text("amount")
        assert not MARK.search(page.inner_text("body"))
        for token, where, shown in (
            ("wrong", "#withheld", "token is wrong"),
            ("open-sesame", "#warnings", "zq-"),
        ):
            page.get_by_label("Token", exact=True).fill(token)
            page.get_by_label("Token", exact=True).press("Enter")
            expect(page.locator(where)).to_contain_text(shown)
        expect(page.locator("#login")).to_be_hidden()
        assert "sesame" not in page.url
        page.close()


@pytest.mark.slow
def test_with_no_token_file_the_page_asks_for_none(visit):  # noqa: F811
    page = visit(board_of("plain"))
    expect(page.locator("#withheld")).to_contain_text("The log has them")
    expect(page.locator("#login")).to_be_hidden()
    assert not MARK.search(page.inner_text("body"))
