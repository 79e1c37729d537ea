import socket

import pytest
from aiohttp.test_utils import make_mocked_request

from perceptrond.errors import UsageError
from perceptrond.web import auth as access
from perceptrond.web.refusal import Refusal
from tests.support.web import call, predict, serving, trained_board

TOKEN = "5ecret-t0ken"


@pytest.fixture(scope="module")
def board():
    return trained_board(200)


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    return tmp_path / "token"


def test_a_token_is_asked_for_on_loopback_too(board, token_file):
    with serving(board, token_file) as url:
        assert predict(url, {}, Authorization=f"bearer {TOKEN}", Host="behind.a.proxy").status == 200
        assert predict(url, {}).status == 401
        for wrong in ("Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
            answer = predict(url, {}, Authorization=wrong)
            assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert call(url, "/predict?model=7", "junk").status == 401
        for path in ("/", "/status.json", "/metrics", "/healthz", "/readyz"):
            answer = call(url, path)
            assert (answer.status, TOKEN in answer.text) == (200, False)


def test_the_token_follows_its_file(board, token_file, monkeypatch):
    monkeypatch.setattr(access, "REREAD_SECONDS", 0)
    with serving(board, token_file) as url:
        token_file.write_text("new")
        assert predict(url, {}, Authorization=f"Bearer {TOKEN}").status == 401
        assert predict(url, {}, Authorization="Bearer new").status == 200
        token_file.write_text("")
        assert [predict(url, {}, Authorization=f"Bearer {token}").status for token in ("new", "")] == [
            401,
            401,
        ]


@pytest.mark.parametrize("content", ["", " \n", "two\nlines", "x" * 5000, "sécret", None])
def test_a_useless_token_file_is_a_wrong_setting(tmp_path, content):
    if content is not None:
        (tmp_path / "token").write_text(content)
    with pytest.raises(UsageError, match="--token-file"):
        access.Access("127.0.0.1", tmp_path / "token")


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_beyond_loopback_it_is_off_without_a_token(address, token_file):
    request = make_mocked_request(
        "POST", "/predict", {"Host": "localhost", "Authorization": f"Bearer {TOKEN}"}
    )
    access.Access(address, token_file).check_predict(request)
    with pytest.raises(Refusal, match="--token-file") as refusal:
        access.Access(address, None).check_predict(request)
    assert refusal.value.status == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8710", 200),
        ("LOCALHOST.", 200),
        ("app.localhost", 200),
        ("[::1]:8710", 200),
        ("rebound.example:8710", 403),
        ("127.0.0.1.rebound.example", 403),
        ("notlocalhost", 403),
    ],
)
def test_a_domain_that_was_pointed_at_loopback_learns_nothing_of_the_model(board, host, status):
    with serving(board) as url:
        assert predict(url, {}, Host=host).status == status
        assert call(url, "/status.json", headers={"Host": host}).status == status
        assert call(url, "/metrics", headers={"Host": host}).status == 200


def test_a_malformed_request_puts_neither_its_token_nor_a_traceback_in_the_log(board, caplog):
    with serving(board) as url, socket.create_connection(("127.0.0.1", url.rpartition(":")[2])) as client:
        client.sendall(f"POST /predict HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\0\r\n\r\n".encode())
        assert b" 400 " in client.recv(100)
    assert caplog.text == ""
