"""TLS, SASL and ACLs. The user has exactly the rights that docs/deploy.md lists."""

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from kafka.admin import ACLResourcePatternType as Pattern

from tests.support.cli import invoke, json_of
from tests.support.fixtures import real_broker
from tools.certificates import Authority
from tools.processes import wait_until
from tools.traffic import records

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("security")]

PASSWORD, WRONG_PASSWORD = "hunter2-right", "hunter2-wrong"


@pytest.fixture(scope="module")
def broker():
    with real_broker(users={"learner": PASSWORD, "rotating": PASSWORD}) as own:
        yield own


def rights(group):
    written = [group.state, group.predictions, group.dead_letters]
    return [
        ("TOPIC", group.topic, "READ"),
        ("TOPIC", group.state, "READ"),
        *(("TOPIC", topic, right) for topic in written for right in ("WRITE", "DESCRIBE_CONFIGS", "CREATE")),
        ("GROUP", group.name, "READ"),
        ("TRANSACTIONAL_ID", f"{group.name}-model-", "WRITE"),
    ]


def grant(group, granted, user="learner"):
    def acl(kind, name, operation):
        pattern = Pattern.PREFIXED if kind == "TRANSACTIONAL_ID" else Pattern.LITERAL
        resource = ResourcePattern(ResourceType[kind], name, pattern)
        return ACL(f"User:{user}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, resource)

    with group.broker.admin() as admin:
        assert not admin.create_acls([acl(*right) for right in granted])["failed"]


def sasl(group, protocol="SASL_SSL", mechanism="SCRAM-SHA-512", password=PASSWORD, authority=None):
    path = group.folder / "password"
    path.write_text(password + "\n")
    trust = ["--tls-ca", (authority or group.broker.authority).certificate] if protocol == "SASL_SSL" else []
    user = ["--sasl-mechanism", mechanism, "--sasl-username", "learner", "--sasl-password-file", path]
    return ["--security-protocol", protocol, *trust, *user]


def mutual_tls(group, authority):
    certificate, key = authority.issue(group.name)
    trust = ["--security-protocol", "SSL", "--tls-ca", group.broker.authority.certificate]
    return [*trust, "--tls-cert", certificate, "--tls-key", key]


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_SSL", "PLAIN"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SSL", None),
    ],
)
def test_it_learns_with_the_documented_rights(group, protocol, mechanism):
    group.create()
    grant(group, rights(group), "learner" if mechanism else f"CN={group.name}")
    flags = sasl(group, protocol, mechanism) if mechanism else mutual_tls(group, group.broker.authority)
    address, sent = group.broker.addresses[protocol], [*records(2000), b"bad"]
    group.send(sent)
    daemon = group.start(*flags, *group.outputs, "--log-level", "debug", brokers=address).until_ready()

    assert group.settle() == [group.replay(sent)]
    assert len(group.read(group.dead_letters)) == 1
    assert (
        json_of("inspect", "--brokers", address, "--group", group.name, *flags)["models"][0]["examples"]
        == 2000
    )
    shown = "".join(daemon.get(path)[1] for path in ("/metrics", "/status.json", "/"))
    assert daemon.stop() == 0
    assert PASSWORD not in shown + daemon.log


def test_a_password_that_is_rotated_while_it_runs(group):
    group.create()
    grant(group, rights(group), "rotating")
    address = group.broker.addresses["SASL_SSL"]
    daemon = group.start(*sasl(group), "--sasl-username", "rotating", brokers=address).until_ready()
    daemon.freeze()  # So that it cannot connect between the two changes.
    sasl(group, password="a new one")
    with group.broker.admin() as admin:
        new = UserScramCredentialUpsertion("rotating", ScramMechanism.SCRAM_SHA_512, "a new one")
        admin.alter_user_scram_credentials([new])
        admin.create_partitions({group.topic: 2})  # The daemon opens new clients for this.
        wait_until(lambda: len(admin.describe_topics([group.topic])[0]["partitions"]) == 2, "the partition")
    daemon.thaw()
    group.send(records(200))
    assert group.settle()[0]["examples"] == 200


def test_a_wrong_password_gives_one_line_without_it(group):
    message = group.refusal(*sasl(group, password=WRONG_PASSWORD), brokers=group.broker.addresses["SASL_SSL"])
    assert "refused the user 'learner' or its password" in message
    assert "hunter2" not in group.daemons[0].log


def test_an_untrusted_certificate_gives_one_line(group):
    flags = sasl(group, authority=Authority(group.folder, "stranger"))
    message = group.refusal(*flags, brokers=group.broker.addresses["SASL_SSL"])
    assert "is not trusted" in message
    assert "--tls-ca" in message
    assert "hunter2" not in group.daemons[0].log


def test_other_ways_to_set_a_connection_up_wrongly(group):
    addresses = group.broker.addresses
    not_pem = group.folder / "not.pem"
    not_pem.write_text("hunter2")
    tls = ["--security-protocol", "SSL", "--tls-ca", group.broker.authority.certificate]
    for listener, flags, mend in [
        ("SSL", tls, "--tls-cert"),
        ("SSL", mutual_tls(group, Authority(group.folder, "stranger")), "--tls-cert"),
        ("SSL", [], "--security-protocol"),
        ("SASL_PLAINTEXT", [], "--security-protocol"),
        ("PLAINTEXT", tls, "--security-protocol"),
        ("PLAINTEXT", sasl(group, "SASL_PLAINTEXT"), "--security-protocol"),
        ("SSL", ["--security-protocol", "SSL", "--tls-ca", not_pem], "holds no PEM certificate"),
        ("SSL", [*tls, "--tls-cert", not_pem], "must be a PEM certificate"),
    ]:
        result = invoke("inspect", "--brokers", addresses[listener], *flags)
        assert result.exit_code in (1, 2)
        assert mend in result.stderr, (listener, flags)
        assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("missing", "named"),
    [
        (("-in", "READ"), "on the topic {name}-in"),
        (("-state", "READ"), "Read on the topic {name}-state"),
        (("-state", "WRITE"), "Write on the topic {name}-state"),
        (("-state", "DESCRIBE_CONFIGS"), "DescribeConfigs on the topic {name}-state"),
        (("-dead", "CREATE"), "Create on the topic {name}-dead"),
        (("", "READ"), "Read on the group"),
        (("-model-", "WRITE"), "Write on the transactional ids"),
    ],
)
def test_a_missing_right_is_named(group, missing, named):
    group.create()
    group.send(records(10))
    suffix, operation = missing
    grant(group, [right for right in rights(group) if right[1:] != (group.name + suffix, operation)])
    flags = [*sasl(group, "SASL_PLAINTEXT", "PLAIN"), *group.outputs]
    daemon = group.start(*flags, brokers=group.broker.addresses["SASL_PLAINTEXT"])
    assert daemon.wait() == 2
    assert named.format(name=group.name) in daemon.log.splitlines()[-1]
