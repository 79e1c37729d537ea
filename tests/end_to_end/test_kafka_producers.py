"""Whoever produces a stream, and however it is compressed, the daemon counts what `replay` counts."""

import subprocess

import pytest

from tests.support.cli import json_of
from tests.support.programs import PERCEPTROND, require
from tests.support.web import samples
from tools import traffic
from tools.jars import java


@pytest.fixture(scope="module")
def shuttle(tmp_path_factory):
    path = tmp_path_factory.mktemp("shuttle") / "shuttle.jsonl"
    path.write_bytes(b"\n".join(traffic.shuttle()) + b"\n")
    return path, json_of("replay", path)


def command(producer, codec, address, topic):
    """Each reads the stream from its standard input."""
    if producer == "send":
        return [PERCEPTROND, "send", "-", "--brokers", address, "--topic", topic]
    if producer == "kcat":
        return [require("kcat", "kcat"), "-P", "-b", address, "-t", topic, "-z", codec]
    flags = ["--bootstrap-server", address, "--topic", topic, "--compression-codec", codec]
    return java("org.apache.kafka.tools.ConsoleProducer", *flags)


def codecs_on_disk(group):
    from kafka.record import MemoryRecords

    segment = group.broker.folder / "data" / f"{group.topic}-0" / f"{0:020}.log"
    names = ["none", "gzip", "snappy", "lz4", "zstd"]
    return {names[batch.compression_type] for batch in MemoryRecords(segment.read_bytes())}


@pytest.mark.parametrize(
    ("producer", "codec"),
    [
        ("send", "none"),
        *(("kcat", codec) for codec in ("none", "gzip", "snappy", "lz4", "zstd")),
        # Java frames snappy in its own way.
        *(pytest.param("java", codec, marks=pytest.mark.slow) for codec in ("none", "snappy")),
    ],
)
def test_shuttle_gives_the_counts_of_replay(group, shuttle, producer, codec):
    path, replayed = shuttle
    group.create()
    daemon = group.start()
    with path.open("rb") as stream:
        subprocess.run(command(producer, codec, group.broker.address, group.topic), stdin=stream, check=True)
    assert group.settle() == [replayed]
    assert codec in codecs_on_disk(group)

    daemon.until(lambda: daemon.examples() == 49097, "the last view")
    exposition = daemon.get("/metrics")[1]
    metrics = samples(exposition)
    assert metrics["examples_total{model=0}"] == replayed["examples"]
    assert metrics["mistakes_total{model=0,predictor=perceptron}"] == replayed["mistakes"]
    assert metrics["mistakes_total{model=0,predictor=served}"] == replayed["served_mistakes"]
    assert metrics[f"consumer_lag_records{{model=0,partition=0,topic={group.topic}}}"] == 0
    assert metrics["broker_up"] == 1
    if producer == "send":
        promtool = [require("promtool", "prometheus"), "check", "metrics"]
        checked = subprocess.run(promtool, input=exposition, text=True, capture_output=True)
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
