"""Slow, idle and oversized requests, and what they leave for everyone else."""

import json
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest

from mistakebound.model.frozen import Frozen
from perceptrond.web import connections, routes, scoring
from perceptrond.web import predict as predict_route
from tests.support.web import JSON, call, predict, serving, trained_board
from tools.processes import wait_until


def post(length):
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}"
    return f"POST /predict HTTP/1.1\r\n{headers}\r\n\r\n".encode()


@pytest.fixture
def url():
    with serving(trained_board(200)) as url:
        yield url


@pytest.fixture
def connect(url):
    with ExitStack() as stack:

        def connect(sent):
            address = "127.0.0.1", url.rpartition(":")[2]
            client = stack.enter_context(socket.create_connection(address, timeout=30))
            client.sendall(sent)
            return client

        yield connect


def assert_watchers_are_answered(url):
    assert [call(url, path).status for path in ("/metrics", "/healthz", "/status.json")] == [200] * 3


def assert_all_else_answers(url):
    assert_watchers_are_answered(url)
    assert predict(url, {"a": 1}).status == 200


def hold_up(monkeypatch, owner, name):
    """Makes a function wait. Gives the event that it sets, and the one that lets it go on."""
    started, finish, real = threading.Event(), threading.Event(), getattr(owner, name)

    def slowly(*arguments, **keywords):
        started.set()
        finish.wait(60)
        return real(*arguments, **keywords)

    monkeypatch.setattr(owner, name, slowly)
    return started, finish


def is_closed(client):
    try:
        return client.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize("sent", [b"", b"GET /metr", post(100) + b"{"], ids=["idle", "headers", "body"])
def test_at_the_cap_stalled_clients_give_way(url, connect, monkeypatch, sent):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 20)
    stalled = [connect(sent) for _ in range(60)]
    assert_all_else_answers(url)
    assert all(is_closed(client) for client in stalled[:10])


def test_a_flood_of_connections_does_not_cut_off_a_scrape_in_hand(url, connect, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 5)
    started, finish = hold_up(monkeypatch, routes, "generate_latest")
    scraper = connect(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert started.wait(30)
    idle = [connect(b"") for _ in range(20)]
    assert is_closed(idle[0])
    finish.set()
    assert b" 200 " in scraper.recv(100)


def test_a_body_that_never_ends_is_408(url, connect, monkeypatch):
    monkeypatch.setattr(predict_route, "BODY_SECONDS", 0.05)
    assert b" 408 " in connect(post(100) + b"{").recv(100)


def test_an_oversized_body_is_refused_before_it_is_sent(connect):
    assert b" 413 " in connect(post(10**12)).recv(100)


def test_large_bodies_share_a_limit_and_give_their_part_back(url, connect, monkeypatch):
    monkeypatch.setattr(predict_route, "MAX_HELD_BYTES", 15_000)
    large = b"{}".ljust(10_000)
    holder = connect(post(20_000))

    def is_refused():
        holder.sendall(b" " * 500)
        return call(url, "/predict", large, JSON).status == 503

    wait_until(is_refused, "the limit to be reached")
    assert_all_else_answers(url)
    holder.close()
    wait_until(lambda: call(url, "/predict", large, JSON).status == 200, "room again")


def test_long_lists_hold_up_no_single_record_even_when_their_queue_is_full(url, monkeypatch):
    finish, real = threading.Event(), scoring.respond

    def slow_for_lists(view, body, *rest):
        assert not body.startswith(b"[") or finish.wait(60)
        return real(view, body, *rest)

    monkeypatch.setattr(scoring, "respond", slow_for_lists)
    monkeypatch.setattr(predict_route, "MAX_QUEUED", 4)
    with ThreadPoolExecutor(5) as pool:
        lists = [pool.submit(predict, url, [{"a": 1}] * 1000) for _ in range(5)]
        assert next(as_completed(lists, 30)).result().status == 503
        for record in ({"a": 1}, {"a": 1, "note": "long " * 2000}):
            assert predict(url, record).status == 200
        assert sum(each.done() for each in lists) == 1
        finish.set()
        assert sorted(each.result().status for each in lists) == [200] * 4 + [503]


def test_while_the_model_is_busy_only_predictions_wait_and_only_so_many(url, monkeypatch):
    started, finish = hold_up(monkeypatch, Frozen, "predict")
    monkeypatch.setattr(predict_route, "MAX_QUEUED", 2)
    with ThreadPoolExecutor(3) as pool:
        long_list = pool.submit(predict, url, [{}, {}])
        assert started.wait(30)
        singles = [pool.submit(predict, url, {}) for _ in range(2)]
        assert next(as_completed(singles, 30)).result().status == 503
        assert_watchers_are_answered(url)
        assert not long_list.done()
        finish.set()
        assert sorted(each.result().status for each in (long_list, *singles)) == [200, 200, 503]


def test_large_records_hold_up_no_small_one(url, monkeypatch):
    started, finish, real = threading.Event(), threading.Event(), scoring.respond

    def slow_if_large(score, body):
        if len(body) > predict_route.SMALL_BODY_BYTES:
            started.set()
            finish.wait(60)
        return real(score, body)

    monkeypatch.setattr(scoring, "respond", slow_if_large)
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(predict, url, {"a": [1] * 5000})
        assert started.wait(30)
        assert predict(url, {"a": 1}).status == 200 and not large.done()
        finish.set()
        assert large.result().status == 200


@pytest.mark.parametrize(("seconds_a_record", "longest"), [(1e-5, 512), (1.5e-3, 4), (1e-1, 1)])
def test_a_list_gives_the_model_up_as_often_as_its_records_are_dear(monkeypatch, seconds_a_record, longest):
    slices = []
    monkeypatch.setattr(scoring.time, "thread_time", lambda: sum(slices) * seconds_a_record)
    monkeypatch.setattr(scoring, "LIST_SECONDS", 1000)
    records = [{"n": n} for n in range(3000)]
    answer = scoring.respond(lambda part: slices.append(len(part)) or part, json.dumps(records).encode())
    assert (json.loads(answer.body), max(slices)) == (records, longest)


def test_a_list_that_is_too_much_work_is_refused_by_the_limit(url, monkeypatch):
    monkeypatch.setattr(scoring, "LIST_SECONDS", 0.001)
    answer = predict(url, [{"a": 1}] * 10_000)
    assert (answer.status, answer.json["reason"]) == (413, "too_large")
    assert "0.001 seconds' work" in answer.json["error"]


def test_a_list_whose_names_swell_takes_the_memory_of_one_record(url):
    def peak(records):
        tracemalloc.start()
        try:
            assert predict(url, [{"k" * 2400 + str(n): [1] * 2500} for n in range(records)]).status == 200
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8) < 3 * peak(1)
