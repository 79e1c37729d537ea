"""`python -m tests.support.hasty PLAN COMMAND…`: perceptrond with short timeouts, and maybe an accident.

PLAN is JSON. "timing" overrides timeouts: those of TIMING by name, and a module's constant by its path.
"accident" is [where, call, signal]: the process sends itself that signal just before that call of a
function, which is one of those in moments.py.
"""

import itertools
import json
import pkgutil
import signal
import sys
import threading

from perceptrond.cli.main import main
from perceptrond.kafka.timing import TIMING

HASTY = {"session": 2, "heartbeat": 0.25, "probe": 0.4, "retry": 0.1, "deadline": 15}


def owner_and_name(path):
    owner, _, name = f"perceptrond.{path}".rpartition(".")
    return pkgutil.resolve_name(owner), name


def shorten(timeout, seconds):
    owner, name = owner_and_name(timeout) if "." in timeout else (TIMING, timeout)
    assert hasattr(owner, name), f"there is no timeout {timeout}"
    setattr(owner, name, seconds)


def arrange(where, fatal_call, number):
    owner, name = owner_and_name(where)
    original, calls = getattr(owner, name), itertools.count(1)

    def with_accident(*arguments, **keywords):
        if next(calls) == fatal_call:
            print("accident", file=sys.stderr, flush=True)
            signal.pthread_kill(threading.get_ident(), number)  # To this thread, so that it gets no further.
        return original(*arguments, **keywords)

    setattr(owner, name, with_accident)


if __name__ == "__main__":
    plan = json.loads(sys.argv.pop(1))
    for timeout, seconds in (HASTY | plan["timing"]).items():
        shorten(timeout, seconds)
    if plan["accident"]:
        arrange(*plan["accident"])
    main()
