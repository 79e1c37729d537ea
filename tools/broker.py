"""A throwaway one-node Apache Kafka. `python -m tools.broker` runs one on 127.0.0.1:19092."""

import argparse
import contextlib
import logging
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from kafka import KafkaAdminClient

from tools.certificates import Authority
from tools.jars import ToolError, java
from tools.processes import Child, free_port, interrupt_on_sigterm, wait_until
from tools.relay import Relay

DEFAULT_PORT = 19092
CLUSTER_ID = "cGVyY2VwdHJvbmQtZGVtbw"

ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "num.network.threads": 2,
    "num.io.threads": 4,
    # After a kill, the controller lets the node register again only once its session has ended.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
}


class Broker(Child):
    """The broker's data lasts through `stop`, `kill` and `start`, until `close`.

    With `users` (names and passwords) it also listens with SSL (mutual), SASL_SSL and SASL_PLAINTEXT, and
    enforces ACLs there. `address` is always the plain listener, which may do anything.
    `joins` makes it a further broker of that one's cluster. Each of `relays` gets a listener, whose clients
    stay behind that relay.
    """

    def __init__(
        self,
        port: int | None = None,
        *,
        users: Mapping[str, str] | None = None,
        properties: Mapping[str, object] | None = None,
        joins: "Broker | None" = None,
        relays: Sequence[Relay] = (),
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="kafka-"))
        super().__init__(self.folder / "broker.log")
        self._users = users or {}
        self._properties = properties or {}
        self._controller: Broker = joins or self
        self._ports = {"PLAINTEXT": port or free_port()} | ({} if joins else {"CONTROLLER": free_port()})
        if self._users:
            self._ports |= {name: free_port() for name in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}
            self.authority = Authority(self.folder)
        self.relays = relays
        self._advertised = {f"RELAYED{number}": relay.address for number, relay in enumerate(relays)}
        for name, relay in zip(self._advertised, relays, strict=True):
            self._ports[name] = free_port()
            relay.start(self._ports[name])
        self.addresses = {name: f"127.0.0.1:{number}" for name, number in self._ports.items()}
        self.address = self.addresses["PLAINTEXT"]
        self.node_id = self._ports["PLAINTEXT"] if joins else 1

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Return once the broker answers."""
        if self._listening():
            raise ToolError(f"{self.address} is taken: stop what listens there, or choose another --port")
        config = self.folder / "server.properties"
        if not config.exists():
            config.write_text("".join(f"{name}={value}\n" for name, value in self._settings().items()))
            self._format(config)
        self.launch(java("kafka.Kafka", config))
        wait_until(self._answers, "the broker to start", 180)

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def admin(self) -> KafkaAdminClient:
        return KafkaAdminClient(bootstrap_servers=self.address, reconnect_backoff_max_ms=200)

    def create_topic(self, name: str, partitions: int = 1, configs: Mapping[str, str] | None = None) -> None:
        with self.admin() as admin:
            topic = {"num_partitions": partitions, "configs": configs or {}}
            admin.create_topics({name: topic}, wait_for_metadata=True)

    def _format(self, config: Path) -> None:
        credentials = [
            f"--add-scram={mechanism}=[name={name},password={password}]"
            for name, password in self._users.items()
            for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512")
        ]
        command = java("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", config, *credentials)
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise ToolError(f"Kafka could not format its storage:\n{result.stdout}{result.stderr}")

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._ports["PLAINTEXT"])) == 0

    def _answers(self) -> bool:
        if not self.running:
            raise ToolError(f"The broker stopped:\n{self.log[-3000:]}")
        if not self._listening():
            return False
        with self.admin():
            return True

    def _settings(self) -> dict[str, object]:
        protocols = {name: name for name in self._ports}
        protocols |= dict.fromkeys(["CONTROLLER", *self._advertised], "PLAINTEXT")
        advertised = self.addresses | self._advertised
        further = {"process.roles": "broker", "node.id": self.node_id}
        return {
            **ONE_NODE,
            **({} if self._controller is self else further),
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{self._controller.addresses['CONTROLLER']}",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "advertised.listeners": ",".join(map("://".join, advertised.items())),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            **(self._security() if self._users else {}),
            **self._properties,
        }

    def _security(self) -> dict[str, object]:
        certificate, key = self.authority.issue("broker")
        keystore = self.folder / "broker.pem"
        keystore.write_text(key.read_text() + certificate.read_text())
        settings: dict[str, object] = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        security = "org.apache.kafka.common.security"
        passwords = " ".join(f'user_{name}="{password}"' for name, password in self._users.items())
        scram = f"{security}.scram.ScramLoginModule required;"
        modules = {
            "plain": f"{security}.plain.PlainLoginModule required {passwords};",
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }
        for listener in ("sasl_ssl", "sasl_plaintext"):
            for mechanism, module in modules.items():
                settings[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = module
        return settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=DEFAULT_PORT)
    port = parser.parse_args().port
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    interrupt_on_sigterm()
    try:
        with contextlib.suppress(KeyboardInterrupt), Broker(port) as broker:
            print(
                f"Kafka is listening on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True
            )
            wait_until(lambda: not broker.running, "the broker to stop", float("inf"))
            raise ToolError(f"The broker stopped:\n{broker.log[-3000:]}")
    except ToolError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
