import json
import time

import pytest

from tests.support.cli import invoke, json_of
from tests.support.tables import as_lines, as_parquet, as_table, people


@pytest.fixture
def sent(monkeypatch):
    """What reaches the producer. The end-to-end tests send through a real broker."""
    messages = []

    class Recorder:
        def __init__(self, connection, topic):
            pass

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def send(self, key, value):
            messages.append((key, value))

    monkeypatch.setattr("perceptrond.kafka.sender.Sender", Recorder)
    return messages


SEND = ("send", "-", "--brokers", "127.0.0.1:1", "--topic", "t")


def test_cells_become_the_json_that_a_consumer_expects(sent):
    table = "id;n;zip;code;ok;none;label\n17;12,50;01234;7;TRUE;;+1\nshort\n"
    result = json_of(*SEND, "--id", "id", "--categorical", "code", input=table)
    assert sent == [
        (b"17", b'{"id":"17","n":12.50,"zip":"01234","code":"7","ok":true,"none":null,"label":1}')
    ]
    assert (result["sent"], result["rejected"]) == (1, 1)


@pytest.mark.parametrize("roles", [[], ["--categorical", "odd"], ["--text", "odd"]], ids=str)
def test_the_messages_give_the_report_of_the_file(roles, sent):
    odd = ["1.50", "1.5", "007", "-0", "0", "1e3", "1e999", "NA", "True", " x ", "9" * 30, ".5", ""]
    table = as_table([{**row, "odd": odd[n % len(odd)]} for n, row in enumerate(people())])
    json_of(*SEND, *roles, input=table)
    messages = b"\n".join(value for _, value in sent)
    assert json_of("replay", "-", *roles, input=messages) == json_of("replay", "-", *roles, input=table)


def test_json_lines_go_unchanged_and_an_array_on_one_line_each(sent):
    json_of(*SEND, "--id", "k.id", input=b'oops\n{"k": {"id": 5},  "x": NaN}\n')
    json_of(*SEND, input=json.dumps([{"x": [1, 2]}], indent=2))
    assert sent == [(None, b"oops"), (b"5", b'{"k": {"id": 5},  "x": NaN}'), (None, b'{"x":[1,2]}')]


def test_nothing_is_sent_from_a_wrong_file(sent):
    assert "no column 'label'" in invoke(*SEND, input="a,y\n1,1\n").stderr
    assert invoke(*SEND, "--format", "jsonl", input="a,y\n1,1\n").exit_code == 2
    assert sent == []
    assert json_of(*SEND, "--unlabelled", input="a,y\n1,1\n")["sent"] == 1


def test_the_rate_is_never_exceeded(sent):
    started = time.monotonic()
    json_of(*SEND, "--rate", 200, input=as_lines(people(101)))
    assert len(sent) == 101 and time.monotonic() - started >= 0.5


def test_parquet_keeps_its_types(sent):
    rows = [{"id": 2**62, "zip": "12345", "x": {"tags": ["a"]}, "n": None, "label": True}]
    json_of(*SEND, "--id", "id", input=as_parquet(rows))
    assert [(int(key), json.loads(value)) for key, value in sent] == [(2**62, rows[0])]
