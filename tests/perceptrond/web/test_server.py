import socket
import sys
import threading

import pytest

from perceptrond.errors import UsageError
from perceptrond.settings import WebSettings
from perceptrond.web.published import STUCK_SECONDS, Board
from perceptrond.web.server import serve
from tests.support.web import call, halfspace, own, serving, trained_board


def test_health_follows_the_loop_and_not_the_broker():
    now = [0.0]
    board = Board(clock=lambda: now[0])
    board.broker_up = False
    with serving(board) as url:
        now[0] += 10 * STUCK_SECONDS  # Still compiling, which a liveness probe must not end.
        assert call(url, "/healthz").status == 200
        board.beat()
        now[0] += STUCK_SECONDS + 1
        stuck = call(url, "/healthz")
        assert (stuck.status, stuck.text) == (503, "the loop has not turned for 61 seconds\n")
        assert call(url, "/status.json").json["healthy"] is False
        board.beat()
        assert call(url, "/healthz").status == 200


def test_readiness_gives_its_reason_and_a_standby_is_ready():
    board = Board()
    board.not_ready = "waiting for the broker"
    with serving(board) as url:
        waiting = call(url, "/readyz")
        assert (waiting.status, waiting.text) == (503, "waiting for the broker\n")
        board.not_ready = None
        assert call(url, "/readyz").status == 200


def test_it_is_ready_to_predict_while_it_has_a_model_whatever_the_broker_does():
    board = Board(2)
    with serving(board) as url:
        empty = call(url, "/readyz/predict")
        assert (empty.status, empty.text) == (503, "no model to answer from yet: starting\n")
        board.not_ready = None
        assert call(url, "/readyz/predict").status == 503

        own(board, halfspace(50))
        board.not_ready, board.broker_up = "reading the other processes' models", True
        assert call(url, "/readyz/predict").status == 503
        board.not_ready = None  # Model 1 has never been committed, so no peer has it either.
        assert call(url, "/readyz/predict").status == 200

        for board.not_ready, board.broker_up in (("Waiting for the broker", False), ("restoring", True)):
            assert [call(url, path).status for path in ("/readyz", "/readyz/predict")] == [503, 200]


def test_any_other_path_is_not_found():
    with serving(Board()) as url:
        for path in ("/favicon.ico", "/page.js", "/metrics/", "/../pyproject.toml", "/index.html"):
            assert call(url, path).status == 404
        assert call(url, "/predict").status == 405


def test_status_holds_the_reports_of_owned_and_followed_models():
    board = Board(3)
    owned = own(board, halfspace(500), model=2)
    followed = own(Board(), halfspace(100))
    board.followed = {0: followed.view()}
    with serving(board) as url:
        status = call(url, "/status.json").json
    assert status["models"] == [pipeline.report() | {"warnings": []} for pipeline in (followed, owned)]
    assert status["owned"] == [2]
    assert "curves" not in status


def test_status_gives_the_curves_that_are_asked_for():
    with serving(trained_board(500)) as url:
        status = call(url, "/status.json?curves=0").json
    report, curves = status["models"][0], status["curves"]
    assert curves["examples"] == [500]
    assert curves["mistakes"] == [report["mistake_ratio"]]
    assert curves["theorem10"] == [report["theorem10"]["ratio"]]
    assert curves["recent_sharp"] == [report["recent"]["sharp"]["ratio"]]


def test_a_port_in_use_is_a_wrong_setting():
    with serving(Board()) as url:
        taken = WebSettings(url.removeprefix("http://"))
        with pytest.raises(UsageError, match=r"already in use.*--listen"), serve(Board(), taken):
            pass


def test_stopping_frees_the_port_and_the_thread_though_a_client_is_connected():
    interval = sys.getswitchinterval()
    with socket.socket() as client:
        with serving(Board()) as url:
            client.connect(("127.0.0.1", int(url.rpartition(":")[2])))
            client.sendall(b"GET /metrics HTTP/1.1\r\n")
            assert call(url, "/healthz").status == 200
        assert "web" not in [thread.name for thread in threading.enumerate()]
        assert sys.getswitchinterval() == interval
        with serve(Board(), WebSettings(url.removeprefix("http://"))) as again:
            assert call(again, "/healthz").status == 200
