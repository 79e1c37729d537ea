"""How quickly `perceptrond run` answers over HTTP while it learns from a real broker.

python -m benchmarks.http_latency
"""

import http.client
import itertools
import json
import logging
import multiprocessing
import re
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from multiprocessing.pool import Pool
from urllib.parse import urlsplit

import numpy as np
from kafka import KafkaProducer

from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon

TOPIC = "examples"
RATE = 10_000
CLIENTS = 4
SECONDS = 8.0
STALLED = 900
PROBE_PAUSE = 0.02
TOKEN = "benchmark"
EXAMPLES = "perceptrond_examples_total"
RECORD = json.dumps({"a": 0.3, "b": -1.2, "c": 0.8, "d": 0.1}).encode()
POST = (
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + TOKEN.encode() + b"\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
)

processes = multiprocessing.get_context("spawn")


def messages() -> Iterator[bytes | None]:
    """Noisy enough to keep the budget full and evicting. With ids, each lap would be repeats."""
    return itertools.cycle([traffic.encoded(record | {"id": None}) for record in traffic.records(20_000)])


def produce_at_rate(address: str) -> None:
    source = messages()
    with KafkaProducer(bootstrap_servers=address, linger_ms=20, batch_size=1 << 18) as producer:
        started, sent = time.monotonic(), 0
        while True:
            due = int((time.monotonic() - started) * RATE) - sent
            for message in itertools.islice(source, due):
                producer.send(TOPIC, message)
            sent += due
            time.sleep(0.01)


def crowd(url: str) -> None:
    """Holds idle and half-sent requests open, and keeps sending oversized bodies and the longest lists."""
    where = urlsplit(url)
    address = where.hostname, where.port
    held = [socket.create_connection(address) for _ in range(STALLED)]
    for client, start in zip(held, itertools.cycle([b"", b"GET /metr", POST % 1000 + b"{"])):
        with suppress(OSError):
            client.sendall(start)
    for body in itertools.cycle([b" " * (4 << 20), b"[" + b",".join([RECORD] * 10_000) + b"]"]):
        with suppress(OSError), socket.create_connection(address) as client:
            client.sendall(POST % len(body) + body)
            client.recv(100)


def timed(url: str, path: str, go_on: Callable[[bytes], bool]) -> list[float]:
    """Predictions go back to back on one connection. A probe makes a new one each time, and pauses."""
    times, answer = [], b""
    method = "POST" if path in ("/predict", "/decide") else "GET"
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        while go_on(answer):
            body = b'{"id": "%s", %s' % (uuid.uuid4().hex.encode(), RECORD[1:]) if method == "POST" else None
            started = time.perf_counter()
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            answer = response.read()
            times.append(time.perf_counter() - started)
            if response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}: {answer!r}")
            if method == "GET":
                connection.close()
                time.sleep(PROBE_PAUSE)
    return times


def timed_for_a_while(url: str, path: str) -> list[float]:
    until = time.monotonic() + SECONDS
    return timed(url, path, lambda _: time.monotonic() < until)


def metric(exposition: str, name: str) -> float:
    """The sum of a metric's series."""
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", exposition, re.MULTILINE)))


@contextmanager
def beside(work: Callable[[str], None], argument: str) -> Iterator[None]:
    process = processes.Process(target=work, args=(argument,), daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def report(load: str, daemon: Daemon, measure: Callable[[], dict[str, list[float]]]) -> None:
    started, before = time.monotonic(), daemon.get("/metrics")[1]
    times_by_path = measure()
    seconds, after = time.monotonic() - started, daemon.get("/metrics")[1]
    learned, cores = (
        (metric(after, name) - metric(before, name)) / seconds
        for name in (EXAMPLES, "process_cpu_seconds_total")
    )
    costs = f"{learned:,.0f} | {cores:.2f} | {metric(after, 'process_resident_memory_bytes') / 2**20:.0f}"
    for path, times in times_by_path.items():
        quantiles = " | ".join(f"{1000 * value:.1f}" for value in np.percentile(times, [50, 99, 100]))
        print(f"| {load} | `{path}` | {len(times):,} | {quantiles} | {costs} |", flush=True)


def ask(clients: Pool, url: str, paths: list[str]) -> dict[str, list[float]]:
    """One client process for each path given."""
    times: dict[str, list[float]] = {path: [] for path in paths}
    results = clients.starmap(timed_for_a_while, [(url, path) for path in paths], chunksize=1)
    for path, result in zip(paths, results, strict=True):
        times[path] += result
    return times


def main() -> None:
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        clients = stack.enter_context(processes.Pool(CLIENTS))
        broker = stack.enter_context(Broker())
        broker.create_topic(TOPIC)
        (token := broker.folder / "token").write_text(TOKEN)

        def start(group: str) -> Daemon:
            flags = "--brokers", broker.address, "--topic", TOPIC, "--group", group, "--id", "id"
            started = Daemon([*flags, "--token-file", token], broker.folder / f"{group}.log")
            stack.callback(started.kill)
            return started

        daemon = start("keeping-up").until_ready()
        print(
            "| Load | Request | Requests | Median ms | p99 ms | Worst ms | Learned a second | Cores | MiB |"
        )
        print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
        with beside(produce_at_rate, broker.address):
            daemon.until(lambda: daemon.examples() > 2 * RATE, "the stream to flow")
            url = daemon.url
            report("steady", daemon, lambda: ask(clients, url, ["/metrics"]))
            for path in ("/predict", "/decide"):
                report(f"{CLIENTS} clients", daemon, partial(ask, clients, url, [path] * CLIENTS))
            with beside(crowd, url):
                report("crowded", daemon, lambda: ask(clients, url, ["/metrics", "/healthz"]))

        # A new group finds all that was sent waiting for it.
        daemon.stop()
        daemon = start("catching-up")
        with broker.admin() as admin:
            backlog = sum(traffic.ends(admin, [TOPIC]).values())
        daemon.until(lambda: metric(daemon.get("/metrics")[1], EXAMPLES), "the first examples")

        def is_behind(scrape: bytes) -> bool:
            return metric(scrape.decode(), "perceptrond_records_total") < backlog

        report("full speed", daemon, lambda: {"/metrics": timed(daemon.url, "/metrics", is_behind)})


if __name__ == "__main__":
    main()
