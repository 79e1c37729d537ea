"""A real broker, a paced producer of River's Shuttle stream, and `perceptrond run`. Ctrl-C stops them."""

import argparse
import contextlib
import logging
import subprocess
import sys

from tools.broker import DEFAULT_PORT, Broker
from tools.daemon import PERCEPTROND
from tools.jars import ToolError
from tools.processes import Child, interrupt_on_sigterm
from tools.traffic import shuttle

TOPIC = "shuttle"


def demonstrate(port: int, listen: str, rate: float) -> int:
    """Returns the daemon's exit code, if that ends by itself."""
    print("Starting Kafka", file=sys.stderr)
    with Broker(port) as broker, contextlib.ExitStack() as children:
        broker.create_topic(TOPIC)
        stream = broker.folder / "shuttle.jsonl"
        stream.write_bytes(b"\n".join(shuttle()))
        where = ["--brokers", broker.address, "--topic", TOPIC]
        daemon, sender = Child(None), Child(broker.folder / "send.log")
        daemon.launch([*PERCEPTROND, "run", *where, "--listen", listen])
        children.callback(daemon.stop)
        sender.launch([*PERCEPTROND, "send", str(stream), *where, "--rate", str(rate)])
        children.callback(sender.kill)
        print(f"Kafka is on {broker.address}, with the topic {TOPIC}.")
        print(f"Watch it learn at http://{listen} (Ctrl-C stops it)", flush=True)
        while daemon.running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(0.5)
            if not sender.running and sender.wait():
                raise ToolError(f"The producer failed:\n{sender.log}")
        return daemon.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="the broker's")
    parser.add_argument("--listen", default="127.0.0.1:8710", help="the daemon's HTTP address")
    parser.add_argument("--rate", type=float, default=250, help="records a second")
    arguments = parser.parse_args()
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    interrupt_on_sigterm()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            sys.exit(demonstrate(arguments.port, arguments.listen, arguments.rate))
    except ToolError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
