"""Tokens, AWS signatures and their settings. tests/end_to_end has them on a real broker."""

import json
import ssl
import subprocess
import sys
import time
import urllib.request
from dataclasses import replace

import pytest
from kafka.errors import KafkaConnectionError, SaslAuthenticationFailedError

from perceptrond import credentials as access
from perceptrond.errors import UsageError
from perceptrond.kafka import aws, oauth
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.security import refusal, security_config
from perceptrond.settings import Connection
from tests.support.cli import invoke
from tests.support.logins import CLIENT, SECRET, Issuer, is_signed, made_up_aws, signed_token
from tests.support.programs import free_port, require
from tools.certificates import Authority

OAUTH = Connection(("127.0.0.1:1",), "SASL_PLAINTEXT", "OAUTHBEARER")


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setattr(oauth, "RETRY_SECONDS", 0)
    oauth.tokens_for.cache_clear()
    with Issuer() as started:
        yield started


def tokens_of(url, **settings):
    client = {"oauth_token_url": url, "oauth_client_id": CLIENT, "oauth_client_secret": SECRET}
    return oauth.tokens_for(replace(OAUTH, **client | settings))


@pytest.mark.parametrize("in_form", [False, True])
def test_a_process_asks_once_for_all_its_clients(issuer, in_form):
    issuer.in_form = in_form
    settings = {"oauth_scope": "kafka read", "oauth_extension": ("pool=a=b",)}
    assert {tokens_of(issuer.url, **settings).token() for _ in range(5)} == set(issuer.issued)
    assert len(issuer.issued) == 1 and issuer.form["scope"] == "kafka read"
    assert tokens_of(issuer.url, **settings).extensions() == {"pool": "a=b"}


def test_a_token_outlasts_the_endpoints_trouble_and_is_renewed_unasked(issuer, monkeypatch, caplog):
    tokens, skipped, now = tokens_of(issuer.url), [0], time.time
    monkeypatch.setattr(oauth, "spawn", lambda _, work: setattr(tokens, "renew", work))
    first, issuer.answer = tokens.token(), (503, {})

    def skip(seconds):
        skipped[0] += seconds
        assert tokens.token() == first
        issuer.answer = issuer.answer if skipped[0] < 3000 else None

    clock = type(
        "Clock", (), {"sleep": skip, "time": lambda: now() + skipped[0], "monotonic": time.monotonic}
    )
    monkeypatch.setattr(oauth, "time", clock)
    tokens.renew()
    assert 3000 <= skipped[0] < 3100
    assert tokens.token() == issuer.issued[1] != first
    assert caplog.text.count("cannot renew the token yet") == 1


@pytest.mark.parametrize(
    ("expires_in", "claims", "life"),
    [
        (300, None, 300),
        ("300", None, 300),
        (None, 200, 200),
        (300, 200, 200),
        (300, -9, 300),
        ("x", None, 60),
    ],
)
def test_a_tokens_life_is_the_shortest_that_is_stated(issuer, monkeypatch, expires_in, claims, life):
    token = signed_token(claims) if claims else "opaque"
    issuer.answer = 200, {"access_token": token, "expires_in": expires_in}
    tokens, now = tokens_of(issuer.url), time.time()
    for part, requests in [(0, 1), (0.9, 1), (1, 2)]:
        clock = type("Clock", (), {"time": lambda part=part: now + part * life})
        monkeypatch.setattr(oauth, "time", clock)
        monkeypatch.setattr(oauth, "spawn", lambda *_: None)
        assert tokens.token() == token and len(issuer.requests) == requests


@pytest.mark.parametrize(
    ("answer", "kind", "text"),
    [
        (None, UsageError, r"refused the client 'learner' \(invalid_client\). Check --oauth-client-id"),
        ((400, {"error": "invalid_scope"}), UsageError, "--oauth-scope"),
        ((403, {"error": ["hunter2"]}), UsageError, r"\(HTTP 403\)"),
        ((200, "<html>"), UsageError, "no access_token"),
        ((200, {"access_token": "hunter2\x01x=y"}), UsageError, "no access_token"),
        ((307, {}), UsageError, r"no access_token \(HTTP 307\)"),
        ((503, {}), Interrupted, "is failing"),
        ((429, {}), Interrupted, "is failing"),
    ],
)
def test_an_endpoints_refusal_is_named_without_its_words(issuer, answer, kind, text):
    issuer.answer, issuer.secret = answer, "another"
    with pytest.raises(kind, match=text) as failure:
        tokens_of(issuer.url).current()
    assert issuer.url in str(failure.value) and "hunter2" not in str(failure.value)
    assert all(path == "/" for _, path in issuer.requests)


def test_an_endpoint_in_trouble_is_not_flooded(issuer, monkeypatch):
    monkeypatch.setattr(oauth, "RETRY_SECONDS", 600)
    issuer.answer = 503, {}
    for _ in range(20):
        with pytest.raises(KafkaConnectionError, match="is failing"):
            tokens_of(issuer.url).token()
    assert len(issuer.requests) == 1
    with pytest.raises(Interrupted, match="Connection refused"):
        tokens_of(f"http://127.0.0.1:{free_port()}").current()


def test_a_secret_may_be_rotated_and_a_refused_token_is_not_used_again(issuer, tmp_path):
    path = tmp_path / "secret"
    path.write_text(SECRET, encoding="utf-8-sig")
    tokens = tokens_of(issuer.url, oauth_client_secret_file=path)
    first, issuer.secret = tokens.token(), "new"
    path.write_text("new\r\n")
    assert "issuer is 'https://issuer.test'" in tokens.refused()
    assert tokens.token() != first


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("", "is empty. Put the token in it"),
        ('{"access_token": "hunter2"}', "the token alone"),
        ("hunter2" * 10_000, "64 KiB"),
    ],
    ids=["empty", "json", "long"],
)
def test_a_token_file_with_something_else_in_it(tmp_path, content, text):
    (path := tmp_path / "token").write_text(content)
    with pytest.raises(UsageError, match=text) as failure:
        security_config(replace(OAUTH, oauth_token_file=path))
    assert "hunter2" not in str(failure.value)


def test_a_token_file_is_read_for_each_login_and_a_refusal_says_what_is_known(tmp_path):
    connection = replace(OAUTH, oauth_token_file=tmp_path / "token")
    for token, text in [(signed_token(-3600), "It expired 3,6"), ("hunter2", "not a JWT")]:
        connection.oauth_token_file.write_text(f" {token}\n")
        assert security_config(connection)["sasl_oauth_token_provider"].token() == token
        said = str(refusal(SaslAuthenticationFailedError(token), connection))
        assert text in said and str(tmp_path) in said and token[-7:] not in said


def test_an_authority_from_a_plain_openssl_req_is_trusted(tmp_path, monkeypatch):
    require("openssl", "openssl")
    usual = ssl.create_default_context

    def as_in_python_3_13(**settings):
        context = usual(**settings)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    authority = Authority(tmp_path)
    plain = ["openssl", "req", "-x509", "-subj", "/CN=authority", "-key", tmp_path / "authority.key"]
    subprocess.run([*plain, "-out", authority.certificate], check=True, capture_output=True)
    with Issuer(authority.issue("server")) as server:
        server.answer, request = (200, {"access_token": "t"}), urllib.request.Request(server.url)
        with pytest.raises(access.Untrusted, match="key usage"):
            access.ask(request, as_in_python_3_13(cafile=authority.certificate), 30, 100)
        brokers = security_config(Connection(OAUTH.brokers, "SSL", tls_ca=authority.certificate))
        assert access.ask(request, brokers["ssl_context"], 30, 100)[0] == 200
        assert tokens_of(server.url, tls_ca=authority.certificate).token() == "t"
        with pytest.raises(UsageError, match=r"not trusted .* --tls-ca"):
            tokens_of(server.url).current()


@pytest.fixture
def made_up(monkeypatch, tmp_path):
    made_up_aws(monkeypatch, tmp_path)
    aws.forget_credentials()
    yield monkeypatch
    aws.forget_credentials()


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("b-1.shop.abc123.c2.kafka.us-west-2.amazonaws.com", "us-west-2"),
        ("boot-abc123.c1.kafka-serverless.eu-west-1.amazonaws.com", "eu-west-1"),
        ("kafka.example.com", "eu-north-1"),
    ],
)
def test_an_iam_login_is_signed_as_botocore_signs_for_the_clusters_region(made_up, host, region):
    login = aws.signed_login(host)
    assert json.loads(login)["host"] == host
    assert is_signed(login, host, region) and not is_signed(login, host, "ap-south-1")


@pytest.mark.parametrize(
    ("unset", "text"),
    [
        ("AWS_REGION", "Set AWS_REGION"),
        ("AWS_ACCESS_KEY_ID", "found no AWS credentials"),
        ("AWS_SECRET_ACCESS_KEY", "PartialCredentialsError"),
        (None, r"perceptrond\[aws\]"),
    ],
)
def test_what_an_iam_login_lacks_is_named(made_up, unset, text):
    made_up.delenv(unset) if unset else made_up.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(UsageError, match=text):
        security_config(Connection(OAUTH.brokers, "SASL_SSL", "AWS_MSK_IAM"))


SASL = "--security-protocol SASL_SSL --sasl-mechanism"
URL = f"{SASL} OAUTHBEARER --oauth-token-url"


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (f"{SASL} OAUTHBEARER", "needs --oauth-token-url or --oauth-token-file"),
        (f"{SASL} PLAIN --oauth-scope a", "--oauth-scope needs --sasl-mechanism OAUTHBEARER"),
        (f"{SASL} OAUTHBEARER --sasl-username a", "takes no --sasl-username"),
        (f"{SASL} OAUTHBEARER --oauth-extension hunter2", "NAME=VALUE"),
        (f"{URL} http://127.0.0.1:1 --oauth-token-file FILE", "Choose one"),
        (f"{URL} http://a:hunter2@127.0.0.1:1", "no user, password or query"),
        (f"{URL} http://127.0.0.1:1", "needs --oauth-client-id"),
        (f"{URL} http://127.0.0.1:1 --oauth-client-id a", "PERCEPTROND_OAUTH_CLIENT_SECRET"),
        ("--sasl-mechanism OAUTHBEARER --oauth-token-file FILE", "needs --security-protocol"),
        ("--security-protocol SASL_PLAINTEXT --sasl-mechanism AWS_MSK_IAM", "SASL_SSL"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(flags, text):
    words = [__file__ if word == "FILE" else word for word in flags.split()]
    result = invoke("inspect", "--brokers", "127.0.0.1:1", *words)
    assert result.exit_code == 2 and text in result.stderr and "hunter2" not in result.stderr


def test_the_client_comes_from_the_file_and_its_secret_from_the_environment(issuer, tmp_path):
    settings = {
        "brokers": f"127.0.0.1:{free_port()}",
        "oauth_token_url": issuer.url,
        "oauth_client_id": CLIENT,
    }
    settings |= {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "OAUTHBEARER"}
    path = tmp_path / "settings.toml"
    path.write_text("".join(f'{name} = "{value}"\n' for name, value in settings.items()))
    result = invoke("inspect", "--config", path, env={"PERCEPTROND_OAUTH_CLIENT_SECRET": SECRET})
    assert "Cannot reach a broker" in result.stderr and issuer.issued
    path.write_text('oauth_client_secret = "hunter2"')
    assert "Use oauth_client_secret_file" in invoke("inspect", "--config", path).stderr
