"""How numba compiles this package."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

from mistakebound.numerics.cache import Cache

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
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = Cache(function)
    return cast(Function, dispatcher)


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
