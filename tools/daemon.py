"""`perceptrond run` as a child process."""

import http.client
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tools.jars import ToolError
from tools.processes import Child, free_port, wait_until

PERCEPTROND = (sys.executable, "-m", "perceptrond")


class Daemon(Child):
    def __init__(self, flags: Sequence[object], log: Path, program: Sequence[str] = PERCEPTROND) -> None:
        super().__init__(log)
        self.program = program
        self._flags = list(map(str, flags))
        self.start()

    def start(self) -> None:
        self._address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self.launch([*self.program, "run", *self._flags, "--listen", self._address])

    def get(self, path: str) -> tuple[int, str]:
        """The status and the text. The status is 0 if nothing answers."""
        return self._ask("GET", path, None, {})

    def post(self, path: str, value: object, token: str) -> tuple[int, str]:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        return self._ask("POST", path, json.dumps(value), headers)

    def _ask(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> tuple[int, str]:
        try:
            with closing(http.client.HTTPConnection(self._address, timeout=10)) as connection:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                return response.status, response.read().decode()
        except (OSError, http.client.HTTPException):
            return 0, ""

    def status(self) -> dict[str, Any]:
        code, text = self.get("/status.json")
        return json.loads(text) if code == 200 else {"not_ready": "no answer", "owned": [], "models": []}

    def examples(self) -> int:
        """What its own models have learned, committed or not."""
        status = self.status()
        return sum(report["examples"] for report in status["models"] if report["model"] in status["owned"])

    def until(self, condition: Any, what: str, seconds: float = 120) -> Any:
        """As wait_until, but failing at once, and with the log, if the daemon exits."""

        def checked() -> Any:
            if not (value := condition()) and not self.running:
                raise ToolError(f"The daemon exited while waiting for {what}:\n{self.log[-3000:]}")
            return value

        return wait_until(checked, what, seconds)

    def until_ready(self) -> "Daemon":
        self.until(lambda: self.get("/readyz")[0] == 200, "readiness")
        return self
