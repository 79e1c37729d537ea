"""A user of the deployed daemon."""

import json
import urllib.request
from typing import Any

from tools import traffic
from tools.broker import Broker
from tools.deployed.common import check
from tools.processes import free_port, wait_until


class Client:
    """Of a daemon that has a topic and a group of this name."""

    def __init__(self, broker: Broker, name: str) -> None:
        self.settings = {"brokers": broker.address, "topic": name, "group": name, "id": "id"}
        self.settings["listen"] = f"127.0.0.1:{free_port()}"
        self._broker, self._name, self._sent = broker, name, 0
        broker.create_topic(name)

    def ask(self, path: str, body: object = None, token: str = "") -> tuple[int, str]:
        """The status is 0 if nothing answers."""
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.settings['listen']}{path}", data, headers)
        try:
            with urllib.request.urlopen(request, timeout=10) as answer:
                return answer.status, answer.read().decode()
        except OSError as error:
            return getattr(error, "code", 0), ""

    def accepts(self, token: str) -> bool:
        return self.ask("/predict", {"a": 1}, token)[0] == 200

    def teach(self, when: str) -> None:
        """Each record that it has ever been sent must then have been learned once."""
        traffic.produce(self._broker, self._name, traffic.records(500, self._sent))
        self._sent += 500
        wait_until(lambda: self.ask("/readyz")[0] == 200 and self._examples() >= self._sent, "the records")
        check(f"{when}, it has learned each record once", self._examples(), self._sent)

    def has_committed(self) -> bool:
        with self._broker.admin() as admin:
            return traffic.has_committed_all(admin, self._name, [self._name])

    def _examples(self) -> int:
        status: dict[str, Any] = json.loads(self.ask("/status.json")[1] or "{}")
        return sum(model["examples"] for model in status.get("models", ()))
