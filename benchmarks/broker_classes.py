"""A daemon's peak memory and mistakes on text of very many classes, as it commits and is scraped."""

import json
import re
import time
from pathlib import Path

from benchmarks.broker_commits import fill, metric
from mistakebound.settings import Settings
from perceptrond.service.process import prepare
from tests.support.classes import tickets
from tools.broker import Broker
from tools.daemon import Daemon

RECORDS = 80_000


def main():
    prepare(Settings(multiclass=True))
    print("| classes | mistakes in the second half, % | peak memory, MB |\n| --- | --: | --: |")
    with Broker() as broker:
        for classes in (256, 1024):
            name, half = f"classes-{classes}", None
            broker.create_topic(name)
            lines = [json.dumps(record).encode() for record in tickets(RECORDS, classes, words=10**6)]
            where = ["--brokers", broker.address, "--topic", name, "--group", name]
            flags = ["--multiclass", "--max-classes", classes, "--text", "text"]
            daemon = Daemon([*where, *flags], broker.folder / f"{name}.log").until_ready()
            for end in (RECORDS // 2, RECORDS):
                fill(broker, lines[end - RECORDS // 2 : end], name)
                while metric(daemon, "examples_total") < end:
                    assert daemon.running, daemon.log
                    time.sleep(1)
                report = json.loads(daemon.get("/status.json")[1])["models"][0]
                half = report["served_mistakes"] - (half or 0)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]
            daemon.stop()
            print(f"| {classes:,} | {200 * half / RECORDS:.2f} | {int(peak) * 1024 / 1e6:.0f} |")


if __name__ == "__main__":
    main()
