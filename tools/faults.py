"""Three daemons, each behind a relay of its own, and the harm that can be done to them and their broker."""

import json
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from kafka.errors import RetriableError

from tools import released
from tools.audit import DEAD_LETTERS, GROUP, MODEL_FLAGS, PREDICTIONS
from tools.broker import Broker
from tools.daemon import PERCEPTROND, Daemon
from tools.jars import ToolError
from tools.load import LABELS, MODELS, TOKEN, TOPIC, Load
from tools.processes import wait_until
from tools.relay import Relay

BRIEF_FAULTS, GRAVE_FAULTS = 9, 3  # In a round.
SKEW_SECONDS = 1800
_WITH_A_WRONG_CLOCK = (
    "import time; true = time.time; time.time = lambda: true() + {}; "
    "from perceptrond.cli.main import main; main()"
)


class Faults:
    """The daemons keep their real timeouts, and begin as the latest release. One of them is a standby."""

    def __init__(self, broker: Broker, relays: Sequence[Relay], load: Load, logs: Path, seed: int) -> None:
        self._broker = broker
        self._load = load
        self._random = random.Random(seed)
        (token := logs / "token").write_text(TOKEN)
        flags = [
            *("--token-file", token),
            *("--topic", TOPIC, "--labels-topic", LABELS, "--group", GROUP, "--models", MODELS, *MODEL_FLAGS),
            *("--predictions-topic", PREDICTIONS, "--dead-letter-topic", DEAD_LETTERS),
            *("--commit-interval", 0.5),  # So that many faults fall within a commit.
        ]
        old = released.perceptrond()
        self._relays = {
            Daemon(["--brokers", relay.address, *flags], logs / f"daemon-{number}.log", old): relay
            for number, relay in enumerate(relays)
        }
        self.daemons = list(self._relays)
        self._owned: list[list[int]] = []  # By each daemon, when they were last steady.
        self._old_log_lengths: dict[Daemon, int] = {}
        self._healing: list[threading.Timer] = []
        self.done: Counter[str] = Counter()
        self.takeovers: defaultdict[str, list[float]] = defaultdict(list)

    def upgrade(self) -> None:
        """A rolling one, which the last old daemon leaves by a kill."""
        for daemon in self.daemons:
            self.until_steady()
            time.sleep(2)
            daemon.kill() if daemon is self.daemons[-1] else self._stop(daemon)
            self._old_log_lengths[daemon] = len(daemon.log)
            self._start(daemon, ahead=False)  # Undo reaches back to the upgrade, by the upgrader's clock.
            self.done["daemon, upgraded from the latest release"] += 1
        self.until_steady()
        time.sleep(2)  # A correction among the first few labels would make turns wait.
        self._load.use_what_is_new(self.daemons)

    def upgraded_at(self) -> dict[tuple[str, int], int]:
        """By topic and partition, the first offset from which an upgraded daemon restored a model."""
        logs = "".join(daemon.log[length:] for daemon, length in self._old_log_lengths.items())
        offsets: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for line in re.findall(r".*restored a model.*", logs):
            for topic, partition, offset in re.findall(r"([\w-]+):(\d+)@(\d+)", line):
                if int(partition) % MODELS == json.loads(line)["model"]:  # It reads the others' labels too.
                    offsets[topic, int(partition)].append(int(offset))
        return {place: min(each) for place, each in offsets.items()}

    def round(self, number: signal.Signals) -> None:
        """Brief faults and a timed takeover, each from a steady state. Then faults on top of each other."""
        brief = [self._reset, lambda: self._stall(2), lambda: self._freeze(2), self._skew]
        for fault in self._random.choices(brief, [4, 2, 1, 2], k=BRIEF_FAULTS):
            self.until_steady()
            time.sleep(self._random.uniform(0, 0.5))
            fault()
        self._time_takeover(number)
        grave = [
            self._kill,
            self._restart,
            lambda: self._freeze(14),
            lambda: self._stall(14),
            self._upset_broker,
        ]
        for fault in self._random.choices(grave, [3, 2, 2, 2, 2], k=GRAVE_FAULTS):
            time.sleep(self._random.uniform(0, 2))
            self._check_alive()
            fault()

    def undo(self, span: tuple[int, int]) -> None:
        """And then faults, while the models learn again."""
        where = "--brokers", self._broker.address, "--group", GROUP
        command = [*PERCEPTROND, "undo", *where, "--from", str(span[0]), "--until", str(span[1])]
        if (undone := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise ToolError(f"The undo has failed: {undone.stderr}")
        self.done["undo"] += 1
        for fault in (self._reset, self._kill, self._restart):
            time.sleep(self._random.uniform(0.5, 2))
            fault()
        self.until_steady()

    def until_steady(self) -> None:
        """Until every fault has ended, and each model has one owner, which has committed."""
        while self._healing:
            self._healing.pop().join()

        def steady() -> bool:
            self._check_alive()
            statuses = [daemon.status() for daemon in self.daemons]
            self._owned = [status["owned"] for status in statuses]
            ready = not any(status["not_ready"] for status in statuses)
            return ready and sorted(self._owned) == [[], *([model] for model in range(MODELS))]

        with self._broker.admin() as admin:

            def only_the_living() -> bool:
                try:
                    group = admin.describe_groups([GROUP])[GROUP]
                except RetriableError:  # A broker that has just started has no coordinator yet.
                    return False
                return group["group_state"] == "Stable" and len(group["members"]) == len(self.daemons)

            wait_until(lambda: self._check_alive() or (only_the_living() and steady()), "a steady state", 180)

    def _time_takeover(self, number: signal.Signals) -> None:
        """From the signal until another process has learned a record of that model."""
        self.until_steady()
        model = self._random.randrange(MODELS)
        victim = self.daemons[self._owned.index([model])]
        others = [daemon for daemon in self.daemons if daemon is not victim]
        before, began = sum(_learned(daemon, model) for daemon in others), time.monotonic()
        victim.signal(number)
        wait_until(lambda: sum(_learned(daemon, model) for daemon in others) > before, "a takeover")
        self.takeovers[number.name].append(time.monotonic() - began)
        self.done[f"daemon, {number.name}"] += 1
        self._owned = [daemon.status()["owned"] for daemon in self.daemons]
        victim.wait()
        self._start(victim)

    def _victim(self) -> Daemon:
        """Mostly an owner, since harming a standby proves little."""
        return self._random.choices(self.daemons, [4 if owned else 1 for owned in self._owned])[0]

    def _start(self, daemon: Daemon, ahead: bool = True) -> None:
        skew = self._random.choice([-SKEW_SECONDS, 0, SKEW_SECONDS * ahead])
        daemon.program = [sys.executable, "-c", _WITH_A_WRONG_CLOCK.format(skew)]
        daemon.start()

    def _stop(self, daemon: Daemon) -> None:
        # A process that is still importing has no handler yet.
        if (code := daemon.stop(10)) not in (0, -signal.SIGTERM):
            raise ToolError(f"SIGTERM ended a daemon with code {code}:\n{daemon.log[-3000:]}")

    def _for_a_while(
        self, name: str, seconds: int, harm: Callable[[], None], heal: Callable[[], None]
    ) -> None:
        harm()
        self._healing.append(threading.Timer(seconds, heal))
        self._healing[-1].start()
        self.done[f"{name} for {seconds} s"] += 1

    def _kill(self) -> None:
        victim = self._victim()
        victim.kill()
        self._start(victim)
        self.done["daemon, SIGKILL"] += 1

    def _restart(self) -> None:
        victim = self._victim()
        self._stop(victim)
        self._start(victim)
        self.done["daemon, SIGTERM"] += 1

    def _freeze(self, seconds: int) -> None:
        victim = self._victim()
        self._for_a_while("daemon, frozen", seconds, victim.freeze, victim.thaw)

    def _stall(self, seconds: int) -> None:
        relay = self._relays[self._victim()]
        self._for_a_while("network, stalled", seconds, relay.stall, relay.flow)

    def _reset(self) -> None:
        self._relays[self._victim()].reset()
        self.done["network, every connection of a daemon reset"] += 1

    def _skew(self) -> None:
        now = round(time.time() * 1000)
        wrong = self._random.choice([now + SKEW_SECONDS * 1000] * 3 + [now - SKEW_SECONDS * 1000, 0, -1])
        self._load.send_strays(self._random.choice([TOPIC, LABELS]), wrong, self._random.randint(1, 5))
        self.done["producer, a wrong clock"] += 1

    def _upset_broker(self) -> None:
        how = self._random.choice(["SIGKILL", "SIGTERM", "frozen"])
        if how == "frozen":
            self._for_a_while("broker, frozen", 12, self._broker.freeze, self._broker.thaw)
        else:
            self._broker.kill() if how == "SIGKILL" else self._broker.stop()
            self._broker.start()
            self.done[f"broker, {how}"] += 1

    def _check_alive(self) -> None:
        for daemon in self.daemons:
            if not daemon.running:
                raise ToolError(f"A daemon exited by itself:\n{daemon.log[-3000:]}")


def _learned(daemon: Daemon, model: int) -> float:
    pattern = rf'^perceptrond_examples_total{{model="{model}"}} (\S+)'
    return float(re.findall(pattern, daemon.get("/metrics")[1], re.MULTILINE)[0])
