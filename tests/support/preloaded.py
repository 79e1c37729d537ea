"""What the process that forks daemons has loaded (see forked.py)."""

import gc
import importlib
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command does, before numpy is imported.
for name in ("perceptrond.cli.main", "perceptrond.cli.run", "tests.support.forked"):
    importlib.import_module(name)
importlib.import_module("perceptrond.service.process").prepare()
gc.freeze()
