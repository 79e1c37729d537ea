"""How numba compiles this package, and where it keeps the result."""

import atexit
import gc
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime, compiled code cannot allocate, and passing an array costs no reference count.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined: a call would copy whole groups."""
    dispatcher: Any = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    typed = dispatcher.get_call_template
    # numba would compile it anew for each constant that it is passed.
    dispatcher.get_call_template = lambda types, named: typed(tuple(map(numba.types.unliteral, types)), named)
    return cast(Function, dispatcher)


def _never_inline(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return numba.types.none(), emit


# Called in a function that does far more work than a call costs, and whose every copy is slow to compile.
never_inline: Callable[[], None] = intrinsic(_never_inline)


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls: it releases the GIL, and is cached on disk."""
    folder = _cache_folder()
    # numba reads its setting as it decorates, so other users of numba keep theirs.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(nogil=True, cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = theirs


@contextmanager
def when_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if the block has to compile anything."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: object) -> None:
            pass

    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # Compiling makes millions of objects, and few of them are garbage.
    try:
        with event.install_listener("numba:compile", Listener()):
            yield
    finally:
        gc.set_threshold(*usual)


@cache
def _cache_folder() -> Path | None:
    """A writable folder for this version of the code, or None where nothing can be written."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(numba.config.CACHE_DIR or user_cache, "mistakebound", _source_digest())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _temporary_copy(folder)
    return folder


def _temporary_copy(folder: Path) -> Path | None:
    """numba reads only from a cache that it can write to, so copy one that is read-only, as in an image."""
    try:
        copy = Path(tempfile.mkdtemp(prefix="mistakebound-"))
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        for file in folder.glob("*/*"):
            (copy / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, copy / file.parent.name / file.name)
    except OSError:
        return None
    return copy


def _source_digest() -> str:
    """numba notices a change in a function's own file only, and would run stale code for its callees."""
    package = Path(__file__).parents[1]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(package.rglob("*.py"))))).hexdigest()[:16]
