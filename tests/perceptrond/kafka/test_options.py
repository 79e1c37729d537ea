import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from perceptrond.kafka.options import ALLOWED, tuned
from tests.support.cli import invoke
from tests.support.programs import ROOT

PRODUCER = {
    "batch_size": 200_000,
    "linger_ms": 20,
    "request_timeout_ms": 10_000,
    "delivery_timeout_ms": 40_000,
}


def refusal(option):
    result = invoke("inspect", "--brokers", "127.0.0.1:1", "--kafka-option", option)
    assert result.exit_code == 2 and "hunter2" not in result.stderr
    return result.stderr


def test_each_client_gets_the_options_that_it_knows():
    options = [
        "client.id=a=b",
        "LINGER_MS = 0",
        "client-rack=one",
        "client_rack=two",
        "compression_type=none",
    ]
    assert tuned(KafkaAdminClient, {"client_id": "own"}, options) == {"client_id": "a=b"}
    assert tuned(KafkaConsumer, {}, options) == {"client_id": "a=b", "client_rack": "two"}
    assert tuned(KafkaProducer, {}, options) == {"client_id": "a=b", "linger_ms": 0, "compression_type": None}
    assert tuned(KafkaConsumer, {"group_id": "g", "client_id": "member"}, options)["client_id"] == "member"


def test_a_producers_other_limits_follow():
    config = tuned(KafkaProducer, PRODUCER, ["request_timeout_ms=60000", "batch_size=999999"])
    assert (config["delivery_timeout_ms"], config["batch_size"]) == (90_000, 200_000)
    assert tuned(KafkaProducer, PRODUCER, ["max_request_size=70000"])["batch_size"] == 70_000


def test_each_allowed_option_is_the_librarys_and_in_the_docs():
    known = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    docs = (ROOT / "docs/reference.md").read_text()
    assert [name for name in ALLOWED if name not in known or f"`{name}`" not in docs] == []


@pytest.mark.parametrize(
    "name",
    [
        "acks",
        "enable.idempotence",
        "isolation_level",
        "enable_auto_commit",
        "auto_offset_reset",
        "transactional_id",
    ],
)
def test_what_exactly_once_rests_on_is_refused_by_name(name):
    assert f"{name.replace('.', '_')} is refused: learning each record exactly once" in refusal(f"{name}=1")


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("sasl_plain_password=hunter2", "use the --sasl-"),
        ("ssl_check_hostname=false", "--tls-ca"),
        ("value_deserializer=hunter2", "Python object"),
        ("request_timeout=1", "The nearest is request_timeout_ms"),
        ("request_timeout_ms=30s", "a whole number"),
        ("request_timeout_ms=9999999999", "a whole number"),
        ("max_request_size=10", "from 65,536"),
        ("compression_type=zip", "one of none, gzip"),
        ("proxy_url=ftp://a:hunter2@127.0.0.1:1", "such as socks5"),
        ("socks5://a:hunter2@127.0.0.1:1?a=b", "NAME=VALUE"),
        ("hunter2", "NAME=VALUE"),
    ],
)
def test_other_options_that_cannot_work(option, text):
    assert text in refusal(option)
