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
with when_compiling(lambda _: print("compiling")):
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
    assert list((tmp_path / "mistakebound").rglob("*.nbc"))


def test_it_runs_where_no_cache_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert run_with_cache(tmp_path / "file") == "compiling\n"


CALLER = """
import sys
from mistakebound import kernels
from mistakebound.numerics.compiler import entry_point, when_compiling
@entry_point
def call(x):
    return kernels.evaluate(kernels.Kernel(kernels.DESIGNED, x, 1.0), 0.5, 1.0, 1.0)
with when_compiling(lambda _: print("compiling")):
    print(call(kernels.np.ones(1)))
"""


def test_only_a_change_in_what_it_uses_compiles_it_again(tmp_path):
    copy = shutil.copytree(Path(compiler.__file__).parents[1], tmp_path / "mistakebound")
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def after(old, new):
        source = (copy / "kernels.py").read_text()
        assert old in source
        (copy / "kernels.py").write_text(source.replace(old, new))
        return subprocess.check_output(
            [sys.executable, "-c", CALLER], env=env, cwd=tmp_path, text=True
        ).split()

    assert after("", "") == ["compiling", "1.0"]
    assert after("import math", "import math  # A comment.\nUNUSED = 1") == ["1.0"]
    assert after("Bx = 2.0", "Bx = 4.0") == ["compiling", "2.0"]
    assert after("return value * inner", "return value + inner") == ["compiling", "6.0"]


def test_it_says_how_far_it_has_come(tmp_path):
    script = """
from mistakebound.encoding import texts
from mistakebound.numerics.compiler import when_compiling
with when_compiling(print, [texts._parse, texts._number, texts._join]):
    column = texts.Texts.of(["1"])
    column.distinct, column.numbers()
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env) for _ in range(2))
    told = list(map(int, first.split()))
    assert told == sorted(set(told)) and (told[0], told[-1]) == (0, 80) and len(told) > 2
    assert second == b""
