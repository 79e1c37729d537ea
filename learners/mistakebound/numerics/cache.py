"""Compiled code on disk: a file for each function and signature, named by all that went into it.

numba's own cache looks only at a function's own file, so it would run stale code for its callees.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

# These say how everything is compiled.
_GENERATORS = ("compiler.py", "pinning.py", "simd.py")


class Cache(NullCache):
    """It may be read-only, as in an image, or missing: then each start compiles again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            saved = pickle.loads(self._path(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, "an address is no use to another process"
        path = self._path(signature, result.codegen)
        draft = path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(dumps(result._reduce()))
            draft.replace(path)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version_info[:2], numba.__version__, codegen.magic_tuple()
        key = repr((versions, _generators(), _digest(self._function), list(map(spelled, signature))))
        user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"
        return Path(numba.config.CACHE_DIR or user_cache, "mistakebound", name)


@cache
def _generators() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in _GENERATORS)
    return hashlib.sha256(b"".join(sources)).hexdigest()


def reached_from(function: FunctionType) -> list[FunctionType]:
    """Itself, and all the compiled functions that it may call."""
    reached = [function]
    for each in reached:
        reached += [callee for callee in dict.fromkeys(_described(each)[1]) if callee not in reached]
    return reached


def _digest(function: Any) -> str:
    """Of its code, and of the functions and constants that it reaches. Comments and places do not count."""
    codes = "".join(_described(each)[0] for each in reached_from(function))
    return hashlib.sha256(codes.encode()).hexdigest()


@cache
def _described(function: FunctionType) -> tuple[str, list[FunctionType]]:
    found: list[object] = [function.__module__, function.__qualname__, function.__defaults__]
    named = []
    for code in _codes(function.__code__):
        plain = [each for each in code.co_consts if not isinstance(each, CodeType)]
        found += code.co_code, code.co_names, [each for each in plain if each != (function.__doc__ or ...)]
        own = [function.__globals__[name] for name in code.co_names if name in function.__globals__]
        modules = [vars(each) for each in own if _is_ours(each)]
        named += own + [module[name] for module in modules for name in code.co_names if name in module]
    callees = [each.py_func for each in named if hasattr(each, "py_func")]
    return repr((found, list(map(_value, named)))), callees


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_ours(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith(("mistakebound.", "perceptrond."))


def _value(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, int | float | str | bytes | tuple | np.generic | np.dtype):
        return value
    return [getattr(value, name, None) for name in ("__module__", "__name__", "_fields")]


def spelled(kind: Any) -> object:
    """numba's name for a named tuple leaves out its fields."""
    if hasattr(kind, "group"):
        return "pinned", spelled(kind.group)
    if not isinstance(kind, numba.types.BaseNamedTuple):
        return kind.name
    return kind.name, kind.instance_class.__module__, kind.fields, list(map(spelled, kind.types))
