"""OAUTHBEARER, AWS_MSK_IAM and --kafka-option, with a real broker."""

import re
import time

import pytest

from tests.support.group import log_lines
from tests.support.logins import CLIENT, SECRET, Issuer, LoginBroker, made_up_aws, signed_token
from tests.support.programs import require
from tools.traffic import records

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("logins")]

OAUTH = ["--security-protocol", "SASL_PLAINTEXT", "--sasl-mechanism", "OAUTHBEARER"]
LIFE = 6


@pytest.fixture(scope="module")
def broker():
    require("java", "Java 17 or later")
    require("mvn", "Maven")
    require("openssl", "openssl")
    with LoginBroker() as own:
        yield own


@pytest.fixture
def issuer(broker):
    with Issuer(broker.authority.issue("issuer")) as started:
        yield started


def by_credentials(group, issuer, secret=SECRET):
    path = group.folder / "secret"
    path.write_text(secret + "\n")
    client = ["--oauth-client-id", CLIENT, "--oauth-client-secret-file", path]
    return [*OAUTH, "--oauth-token-url", issuer.url, *client, "--tls-ca", group.broker.authority.certificate]


def by_file(group, token):
    path, new = group.folder / "token", group.folder / "token.new"
    new.write_text(token + "\n")
    new.replace(path)
    return [*OAUTH, "--oauth-token-file", path]


def shown(daemon):
    return daemon.log + "".join(daemon.get(path)[1] for path in ("/metrics", "/status.json", "/readyz", "/"))


def failed_commits(daemon):
    pattern = r'^perceptrond_failed_commits_total\{model="0"\} (\S+)$'
    [count] = re.findall(pattern, daemon.get("/metrics")[1], re.MULTILINE)
    return float(count)


def test_tokens_expire_again_and_again_and_no_commit_fails(group, issuer):
    group.create()
    issuer.life = LIFE
    flags = [*by_credentials(group, issuer), "--oauth-extension", "logicalCluster=one", *group.outputs]
    address = group.broker.addresses["OAUTH"]
    daemon = group.start(*flags, "--log-level", "debug", brokers=address, session=10).until_ready()
    began, earlier = time.monotonic(), len(issuer.issued)
    with group.trickling(spoil_every=50) as sent:
        daemon.until(lambda: time.monotonic() - began > 4 * LIFE, "four tokens' lives")
    group.assert_each_once(sent, 1)

    assert 4 <= len(issuer.issued) - earlier <= 3 * (time.monotonic() - began) / LIFE + 1
    assert failed_commits(daemon) == 0
    assert not [line for line in log_lines(daemon) if re.search("again|going back", line["message"])]
    text = shown(daemon)
    assert "hunter2" not in text and not any(token.split(".")[2] in text for token in issuer.issued)


def test_a_token_file_that_is_renewed_late_makes_it_wait_and_loses_nothing(group):
    group.create()
    flags = [*by_file(group, signed_token(3600)), *group.outputs]
    sent, address = list(records(400)), group.broker.addresses["OAUTH"]
    daemon = group.start(*flags, brokers=address, deadline=4, request=3).until_ready()
    group.send(sent[:200])
    group.settle()

    by_file(group, stale := signed_token(-300))
    with group.broker.admin() as admin:
        admin.create_partitions({group.topic: 2})  # The daemon opens new clients for this.
    daemon.until(lambda: "It expired" in daemon.get("/readyz")[1], "the cause")
    assert stale.split(".")[2] not in shown(daemon)
    group.send(sent[200:])
    by_file(group, signed_token(3600))
    group.assert_each_once(sent, 1)


def test_a_token_that_is_refused_at_the_start_gives_one_line(group, issuer):
    address, issuer.claims = group.broker.addresses["OAUTH"], {"aud": "billing"}
    message = group.refusal(*by_credentials(group, issuer), brokers=address)
    assert f"refused the token from {issuer.url}" in message and "audience 'billing'" in message
    assert issuer.issued[0].split(".")[2] not in message


def iam(group):
    login = ["--security-protocol", "SASL_SSL", "--sasl-mechanism", "AWS_MSK_IAM"]
    return [*login, "--tls-ca", group.broker.authority.certificate]


def test_it_learns_behind_an_iam_login(group, monkeypatch):
    made_up_aws(monkeypatch, group.folder)
    group.create()
    group.send(sent := list(records(300)))
    flags = [*iam(group), *group.outputs, "--log-level", "debug"]
    daemon = group.start(*flags, brokers=group.broker.gate.address).until_ready()
    group.assert_each_once(sent, 1)
    assert "hunter2" not in shown(daemon)

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2-wrong")
    daemon.stop()
    message = group.refusal(*iam(group), brokers=group.broker.gate.address)
    assert "kafka-cluster:Connect" in message and "hunter2" not in message


def test_options_reach_each_client(group, monkeypatch):
    """A snapshot and a dead letter are both larger than the largest request."""
    options = "request.timeout.ms=60000,max_request_size=65536,compression_type=zstd,client_id=orders"
    monkeypatch.setenv("PERCEPTROND_KAFKA_OPTION", options)
    group.create()
    group.send(sent := [*records(2000), b"x" * 100_000])
    daemon = group.start(*group.outputs).until_ready()
    assert group.settle() == [group.replay(sent)]
    sizes = [len(each.value or b"") for each in group.read(group.state)]
    assert 60_000 < max(sizes) < 65_536
    assert len(group.read(group.dead_letters)) == 1 and daemon.stop() == 0

    message = group.refusal("--kafka-option", "connections_max_idle_ms=5000")
    assert message.startswith("--kafka-option: connections_max_idle_ms (5000) must be larger")
