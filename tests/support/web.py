"""An HTTP client for tests, and a board with a real model on it."""

import http.client
import json
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from perceptrond.settings import WebSettings
from perceptrond.web.published import Board
from perceptrond.web.server import serve

JSON = {"Content-Type": "application/json"}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def call(url, path, body=None, headers=None):
    """GET, or POST if there is a body."""
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())


def predict(url, value, query="", **headers):
    return call(url, "/predict" + query, json.dumps(value), JSON | headers)


def samples(exposition):
    """Each series' value, under a key such as 'mistakes_total{model=0,predictor=served}'."""
    found = {}
    for family in text_string_to_metric_families(exposition):
        for sample in family.samples:
            labels = ",".join(f"{name}={value}" for name, value in sorted(sample.labels.items()))
            found[sample.name.removeprefix("perceptrond_") + (f"{{{labels}}}" if labels else "")] = (
                sample.value
            )
    return found


def halfspace(count, seed=0, flipped=False, noise=0.02):
    """Records that a plane separates, but for some wrong labels. `flipped` swaps the two sides."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(count, 4)).round(3)
    labels = (points[:, 0] + points[:, 1] > 0) ^ (random.random(count) < noise) ^ flipped
    rows = zip(points.tolist(), labels.tolist(), strict=True)
    return [dict(zip("abcd", point, strict=True), label=label) for point, label in rows]


def own(board, records, model=0, **settings):
    """Learns `records` as a loop would, and gives the pipeline."""
    pipeline = Pipeline(Settings(**settings), model, counters=board.counters[model])
    pipeline.process(records)
    board.publish(model, pipeline.view())
    board.not_ready = None
    board.beat()
    return pipeline


def trained_board(count=2000, **settings):
    board = Board(clock=lambda: 0.0)  # No loop turns it, and it must not come to look stuck.
    own(board, halfspace(count), **settings)
    return board


@contextmanager
def serving(board, token_file=None):
    with serve(board, WebSettings("127.0.0.1:0", token_file)) as url:
        yield url


def feed(board, pipeline, records):
    """One more turn of the loop."""
    pipeline.process(records)
    board.publish(pipeline.model.number, pipeline.view())


def steady_board(models=1):
    """No loop turns it, and it never comes to look stuck."""
    return Board(models, clock=lambda: 0.0)
