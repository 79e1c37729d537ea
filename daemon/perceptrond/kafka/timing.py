"""Every timeout of the daemon, in seconds."""

from dataclasses import dataclass


@dataclass
class Timing:
    session: float = 10.0  # Of silence, before the group gives a member's models to others.
    heartbeat: float = 1.0
    stuck: float = 60.0  # Without a turn of the loop, before the process stops asking for models.
    request: float = 10.0
    deadline: float = 30.0  # For a step of many requests: a commit, or a restore that makes no progress.
    transaction_slack: float = 60.0  # What a transaction may last beyond the commit interval.
    idle_commit: float = 3600.0  # Transactional ids and group offsets expire if they are never used.
    probe: float = 2.0  # Between looks at the topics, and at other processes' models.
    retry: float = 0.5
    last_commit: float = 6.0  # What a stop allows for its commits.


TIMING = Timing()


def milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000))
