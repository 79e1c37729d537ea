"""What commits cost while 100,000 records wait for their labels."""

import json

from benchmarks.broker_commits import compare
from tools import traffic

WAITING = 100_000


def late_labelled(count, delay=WAITING):
    rows = [json.loads(line) for line in traffic.shuttle()]
    labels = [row.pop("label") for row in rows]
    features = [json.dumps(row).encode()[1:] for row in rows]
    for number in range(count):
        yield b'{"id": "r%d", %s' % (number, features[number % len(rows)])
        if (earlier := number - delay) >= 0:
            yield b'{"id": "r%d", "label": %d}' % (earlier, labels[earlier % len(rows)])


def main():
    title = f"A backlog of Shuttle with each label {WAITING:,} records late"
    compare(title, late_labelled(1_000_000), ["--id", "id", "--label-wait", WAITING + 1], WAITING)


if __name__ == "__main__":
    main()
