import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mistakebound.numerics import compiler

SCRIPT = """
from mistakebound.numerics.compiler import when_compiling
from mistakebound.encoding.examples import keys_of
with when_compiling(lambda: print("compiling")):
    keys_of(["a"])
"""


def run_with_cache(folder, variable="NUMBA_CACHE_DIR"):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env[variable] = str(folder)
    return subprocess.run(
        [sys.executable, "-c", SCRIPT], env=env, check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_only_the_first_run_compiles(tmp_path, variable):
    assert [run_with_cache(tmp_path, variable) for _ in range(2)] == ["compiling\n", ""]
    assert list((tmp_path / "mistakebound").rglob("*.nbi"))


def test_it_runs_where_no_cache_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert run_with_cache(tmp_path / "file") == "compiling\n"


def test_a_change_in_any_file_of_the_library_makes_a_new_cache(tmp_path, monkeypatch):
    copy = shutil.copytree(Path(compiler.__file__).parents[1], tmp_path / "library")
    monkeypatch.setattr(compiler, "__file__", str(copy / "numerics" / "compiler.py"))
    files, digests = sorted(copy.rglob("*.py")), {compiler._source_digest()}
    for file in files:
        file.write_text(file.read_text() + "\n")
        digests.add(compiler._source_digest())
    assert len(digests) == len(files) + 1
