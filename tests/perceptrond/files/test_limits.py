"""Oversized input is refused by name, without being held."""

import gzip
import json
import tracemalloc

import pytest

from tests.support.cli import invoke, json_of
from tests.support.tables import write

GOOD = b'{"x": 1, "label": 1}'
AROUND = {
    "jsonl": (GOOD + b'\n{"x": "', b'"}\n' + GOOD),
    "json": (b"[" + GOOD + b',\n{"x": "', b'"},' + GOOD + b"]"),
    "csv": (b"x,label\n1,1\n", b",1\n1,1\n"),
    "libsvm": (b"1 1:1\n1 1:", b"\n1 1:1\n"),
}
MEGABYTE = gzip.compress(b"7" * 1_000_000)


def replay_in_little_memory(path):
    json_of("replay", "-", input=GOOD)  # Loading the compiled code is not the reader's cost.
    tracemalloc.start()
    try:
        result = invoke("replay", path, "--json")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()
    return result


@pytest.mark.parametrize("format", AROUND)
def test_a_line_of_100_megabytes_costs_only_itself(format, tmp_path):
    before, after = map(gzip.compress, AROUND[format])
    result = replay_in_little_memory(write(tmp_path, before + MEGABYTE * 100 + after))
    report = json.loads(result.stdout)
    assert (report["examples"], report["rejected_by_reason"]) == (2, {"too_large": 1})
    assert "limit of 1 MiB" in result.stderr


@pytest.mark.parametrize("start", [b"", AROUND["jsonl"][0], AROUND["json"][0]])
def test_an_endless_line_is_given_up(start, tmp_path):
    result = replay_in_little_memory(write(tmp_path, gzip.compress(start) + MEGABYTE * 20_000))
    assert result.exit_code == 2
    assert "limit of 1 MiB" in result.stderr and "has not ended" in result.stderr


@pytest.mark.parametrize("around", [(b"", b""), (b"[", b"]")])
@pytest.mark.parametrize(
    "deep",
    [b'{"a":' * 100_000 + b"1" + b"}" * 100_000, b"[" * 100_000 + b"]" * 100_000],
    ids=["objects", "arrays"],
)
def test_json_nested_100000_deep(around, deep, tmp_path):
    result = replay_in_little_memory(write(tmp_path, deep.join(around)))
    assert result.exit_code == 2
    assert "limit of 32 levels" in result.stderr


def test_a_quote_that_never_closes_does_not_swallow_the_file():
    report = json_of("replay", "-", input='x,label\n"open,1\n' + "1,1\n" * 20_000)
    assert (report["examples"], report["rejected"]) == (20_000, 1)
