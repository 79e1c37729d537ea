"""How numba compiles this package."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, event
from numba.extending import intrinsic

from mistakebound.numerics.cache import Cache, reached_from

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime, compiled code cannot allocate, and passing an array costs no reference count.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_STRIDE = 20  # Per cent.


class _ForLinking(codegen.JITCodeLibrary):
    """numba would optimise a function, and make machine code of it, once more for each caller above it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # A copy, which callers take.
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        super()._finalize_final_module()


class _Helper(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def compiled(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined: a call would copy whole groups."""
    jit = numba.njit(no_cpython_wrapper=True, forceinline=True, pipeline_class=_Helper, **_OPTIONS)
    dispatcher: Any = jit(function)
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


class _Progress(event.Listener):
    """The share of the expected code that is ready, by its length."""

    def __init__(self, tell: Callable[[int], None], expected: Sequence[Any]) -> None:
        self._tell, self._expected, self._told = tell, expected, -1
        self._compiled: set[Any] = set()

    def on_start(self, _: object) -> None:
        if self._told < 0:
            self._tell(0)
            self._told = 0

    def on_end(self, ended: Any) -> None:
        self._compiled.add(ended.data["dispatcher"].py_func)
        whole = {each for entry in self._expected for each in reached_from(entry.py_func)}
        loaded = {
            each for entry in self._expected if entry.signatures for each in reached_from(entry.py_func)
        }
        ready = _length(whole & (loaded | self._compiled)) / (_length(whole) + 1)
        if (percent := int(100 * ready) // _STRIDE * _STRIDE) > self._told:
            self._tell(percent)
            self._told = percent


def _length(functions: set[Any]) -> int:
    return sum(len(each.__code__.co_code) for each in functions)


@contextmanager
def when_compiling(tell: Callable[[int], None], expected: Sequence[Any] = ()) -> Iterator[None]:
    """If the block has to compile anything, `tell` hears 0, and then the percentage done at each stride.

    `expected` are the large entry points that it will call.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # Compiling makes millions of objects, and few of them are garbage.
    try:
        with event.install_listener("numba:compile", _Progress(tell, expected)):
            yield
    finally:
        gc.set_threshold(*usual)
