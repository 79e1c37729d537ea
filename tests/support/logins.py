"""An OAuth issuer, a real broker that trusts it, and a stand-in for MSK's login in front of that broker."""

import base64
import json
import os
import select
import socket
import socketserver
import struct
import threading
import time
import urllib.parse
import uuid
from contextlib import suppress

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.support.json_server import JsonServer, server_context
from tools.broker import Broker
from tools.certificates import Authority
from tools.processes import free_port

CLIENT, SECRET = "learner", "hunter2 +/:é"
ISSUER, AUDIENCE = "https://issuer.test", "kafka"
AWS_KEYS, AWS_REGION = ("AKIAMADEUP", "hunter2/made+up", "hunter2/session+token="), "eu-north-1"
_KEY = rsa.generate_private_key(65537, 2048)


def _base64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def signed_token(life, **claims):
    now = int(time.time())
    usual = {"iss": ISSUER, "aud": AUDIENCE, "sub": CLIENT, "iat": now - 600, "jti": uuid.uuid4().hex}
    parts = {"alg": "RS256", "kid": "only"}, usual | {"exp": now + life} | claims
    text = ".".join(_base64(json.dumps(part).encode()) for part in parts)
    return f"{text}.{_base64(_KEY.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class Issuer(JsonServer):
    """With `in_form` it looks for the secret in the body, and not in the header."""

    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.life, self.secret, self.in_form, self.claims, self.issued = 3600, SECRET, False, {}, []

    def respond(self, request):
        self.form = form = dict(urllib.parse.parse_qsl(request.body.decode()))
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        given = list(map(urllib.parse.unquote_plus, basic.split(":")))
        if self.in_form:
            given = [form.get("client_id"), form.get("client_secret")]
        if given != [CLIENT, self.secret] or form["grant_type"] != "client_credentials":
            return 401, {"error": "invalid_client", "error_description": f"Not {given}"}
        self.issued.append(signed_token(self.life, **self.claims))
        return 200, {"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.life}


class LoginBroker(Broker):
    """Its listener OAUTH checks tokens, and ends each session when its token expires. IAM is the gate's."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self._ports |= {"OAUTH": free_port(), "IAM": free_port()}
        self.addresses |= {name: f"127.0.0.1:{port}" for name, port in self._ports.items()}
        self.authority, self._keys = Authority(self.folder), self.folder / "keys.json"
        self.gate = _IamGate(self._ports["IAM"], self.authority.issue("gate"))
        modulus = _base64(_KEY.public_key().public_numbers().n.to_bytes(256))
        key = {"kty": "RSA", "kid": "only", "alg": "RS256", "n": modulus, "e": "AQAB"}
        self._keys.write_text(json.dumps({"keys": [key]}))

    def launch(self, command):
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self._keys.as_uri()}"
        super().launch([command[0], allowed, *command[1:]])

    def close(self):
        self.gate.shutdown()
        self.gate.server_close()
        super().close()

    def _settings(self):
        oauth, own = "org.apache.kafka.common.security.oauthbearer.OAuthBearer", "listener.name.oauth"
        advertised = self.addresses | {"IAM": self.gate.address}
        protocols = dict.fromkeys(self.addresses, "PLAINTEXT") | {"OAUTH": "SASL_PLAINTEXT"}
        return super()._settings() | {
            "advertised.listeners": ",".join(map("://".join, advertised.items())),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            f"{own}.sasl.enabled.mechanisms": "OAUTHBEARER",
            f"{own}.oauthbearer.sasl.jaas.config": f"{oauth}LoginModule required;",
            f"{own}.oauthbearer.sasl.server.callback.handler.class": f"{oauth}ValidatorCallbackHandler",
            "sasl.oauthbearer.jwks.endpoint.url": self._keys.as_uri(),
            "sasl.oauthbearer.expected.audience": AUDIENCE,
            "sasl.oauthbearer.expected.issuer": ISSUER,
            "sasl.oauthbearer.clock.skew.seconds": 0,
            "connections.max.reauth.ms": 3_600_000,
        }


def made_up_aws(monkeypatch, folder):
    """These keys alone: nothing of this machine's is read, and no metadata service is asked."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
        monkeypatch.delenv(name)
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), folder / "aws")
    keys = zip(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), AWS_KEYS, strict=True)
    for name, value in dict(keys, **files, AWS_REGION=AWS_REGION, AWS_EC2_METADATA_DISABLED="true").items():
        monkeypatch.setenv(name, str(value))


def is_signed(login, host, region=AWS_REGION):
    """Whether botocore's own signer, with the made-up keys, agrees with an AWS_MSK_IAM login."""
    said = json.loads(login)
    request = AWSRequest("GET", f"https://{host}/", params={"Action": "kafka-cluster:Connect"})
    request.context["timestamp"] = said["x-amz-date"]
    signer = SigV4QueryAuth(Credentials(*AWS_KEYS), "kafka-cluster", region, expires=900)
    signer._modify_request_before_signing(request)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    expected = signer.signature(text, request), AWS_KEYS[2]
    return (said["x-amz-signature"], said.get("x-amz-security-token")) == expected


class _IamGate(socketserver.ThreadingTCPServer):
    """Ends TLS and answers the login itself. It passes on the rest only after a good signature."""

    daemon_threads = True

    def __init__(self, behind, certificate):
        super().__init__(("127.0.0.1", 0), _GateConnection)
        self.behind, self.context = behind, server_context(certificate)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class _GateConnection(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", self.server.behind)) as broker,
        ):
            if self._admits(client, broker):
                other = {client: broker, broker: client}
                while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[source].sendall(data)

    def _admits(self, client, broker):
        while (request := _receive(client))[:2] == b"\0\x12":  # ApiVersions
            _send(broker, request)
            _send(client, _receive(broker))
        _send(client, request[4:8] + struct.pack(">hih", 0, 1, 11) + b"AWS_MSK_IAM")  # SaslHandshake
        request = _receive(client)  # SaslAuthenticate, version 2
        login = request[request.index(b'{"version"') : request.rindex(b"}") + 1]
        good = is_signed(login, "127.0.0.1")
        cause = b"" if good else b"Access denied: " + AWS_KEYS[2].encode()
        answer = struct.pack(">bhb", 0, 0 if good else 58, len(cause) + 1) + cause + b"\3{}" + bytes(9)
        _send(client, request[4:8] + answer)
        return good


def _receive(connection):
    def exactly(size):
        data = b""
        while len(data) < size:
            if not (more := connection.recv(size - len(data))):
                raise ConnectionResetError
            data += more
        return data

    return exactly(int.from_bytes(exactly(4)))


def _send(connection, frame):
    connection.sendall(len(frame).to_bytes(4) + frame)
