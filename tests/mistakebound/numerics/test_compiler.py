import os
import subprocess
import sys

SCRIPT = """
from mistakebound.numerics.compiler import when_compiling
from mistakebound.features.vocabulary import keys_of
with when_compiling(lambda: print("compiling")):
    keys_of(["a"])
"""


def run_with_cache(folder):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(folder)}
    return subprocess.run(
        [sys.executable, "-c", SCRIPT], env=env, check=True, capture_output=True, text=True
    ).stdout


def test_only_the_first_run_compiles(tmp_path):
    assert [run_with_cache(tmp_path) for _ in range(2)] == ["compiling\n", ""]


def test_it_runs_where_no_cache_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert run_with_cache(tmp_path / "file") == "compiling\n"
