"""Daemons that are forked from a process which has done the imports, since those take seconds a start.

Each is a process of its own, with its own signals and exit code. The tests of the deployment files and the
installation start theirs from nothing.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import threading

from tools.daemon import Daemon

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])


class ForkedDaemon(Daemon):
    """Its program is a Python script and that script's arguments."""

    def launch(self, command):
        self._log.touch()
        self.process = _Fork(command, self._log)


class _Fork:
    """As much of Popen as a Child uses."""

    def __init__(self, command, log):
        self._process = _FORKS.Process(target=_run, args=(command, log, dict(os.environ)), daemon=True)
        self._process.start()
        self.args, self.pid, self.kill = command, self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(command, log, environment):
    os.setsid()
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=_end_with_the_tests, daemon=True).start()
    sys.argv = list(command)
    runpy.run_path(command[0], run_name="__main__")


def _end_with_the_tests():
    multiprocessing.parent_process().join()
    os._exit(1)
