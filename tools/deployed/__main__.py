"""Runs the systemd unit under systemd, and builds the image with podman. It needs root, on Debian."""

import argparse
import logging
import os
import signal
import sys
import tempfile
from pathlib import Path

from tools.deployed import image, unit
from tools.deployed.common import bootstrap
from tools.jars import ToolError
from tools.processes import interrupt_on_sigterm

TRIALS = {"unit": unit.trial, "image": image.trial}


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.deployed", description=__doc__)
    parser.add_argument("--only", choices=TRIALS)
    parser.add_argument("--debian", type=Path, help="where to keep the Debian system for the next run")
    arguments = parser.parse_args()
    if os.geteuid():
        parser.error("it needs root")
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    interrupt_on_sigterm()
    try:
        with tempfile.TemporaryDirectory(prefix="deployed-") as scratch:
            bootstrap(debian := (arguments.debian or Path(scratch, "debian")).resolve())
            for name in [arguments.only] if arguments.only else TRIALS:
                print(f"The {name}", flush=True)
                TRIALS[name](debian, Path(scratch))
    except (ToolError, TimeoutError) as error:
        sys.exit(f"The trial has failed: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
