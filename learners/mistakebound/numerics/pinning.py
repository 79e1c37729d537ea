"""Calls into compiled code that cost a microsecond, however many arrays the model has.

numba would find the type of every array and unpack it at every call, which takes several times as long as a
round. A pin holds a group as compiled code lays it out, and is passed by its address, also from one
compiled function to the next. Passing its hundreds of numbers instead would double the time to compile.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.typing import templates
from numba.extending import NativeValue, intrinsic, lower_getattr_generic, register_model, unbox

from mistakebound.numerics.arrays import Ints
from mistakebound.numerics.cache import spelled
from mistakebound.numerics.compiler import entry_point

_MOST_BYTES = 1 << 14
_MOST_COPIED = 8  # Arrays. A part with no more is a plain group, as functions that take no pin have it.


class _Pinned(numba.types.Type):
    """Its parts are read by name."""

    def __init__(self, group: Any) -> None:
        self.group = group
        super().__init__(f"Pinned{group.name}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return f"Pinned{hashlib.sha256(repr(spelled(self)).encode()).hexdigest()[:16]}", ()

    @property
    def key(self) -> Any:
        return self.group

    def part(self, name: str) -> Any:
        kind = self.group[self.group.fields.index(name)]
        return _Pinned(kind) if _arrays_in(kind) > _MOST_COPIED else kind


def _arrays_in(kind: Any) -> int:
    if isinstance(kind, numba.types.BaseNamedTuple):
        return sum(map(_arrays_in, kind))
    return isinstance(kind, numba.types.Array)


register_model(_Pinned)(models.OpaqueModel)


@templates.infer_getattr
class _Parts(templates.AttributeTemplate):
    key = _Pinned

    def generic_resolve(self, kind: _Pinned, name: str) -> Any:
        return kind.part(name) if name in kind.group.fields else None


@lower_getattr_generic(_Pinned)  # type: ignore[untyped-decorator]
def _read_part(context: Any, builder: Any, kind: _Pinned, address: Any, name: str) -> Any:
    parts, place = [context.get_value_type(part) for part in kind.group], kind.group.fields.index(name)
    offset = ir.LiteralStructType(parts).get_element_offset(context.target_data, place)
    address = cgutils.gep_inbounds(builder, address, offset)
    if isinstance(kind.part(name), _Pinned):
        return address
    part = builder.load(builder.bitcast(address, parts[place].as_pointer()))
    part.set_metadata("tbaa", _never_written(builder.module))
    return part


def _never_written(module: Any) -> Any:
    """The mark that lets LLVM keep what it has read of a pin in registers."""
    pins = module.add_metadata(["pin", module.add_metadata(["mistakebound"])])
    return module.add_metadata([pins, pins, ir.IntType(64)(0), ir.IntType(64)(1)])


@unbox(_Pinned)  # type: ignore[untyped-decorator]
def _from_address(kind: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(address))


def _write_group(typing: Any, memory: Any, group: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert context.get_abi_sizeof(arguments[1].type) <= _MOST_BYTES
        data = context.make_array(memory)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(data, arguments[1].type.as_pointer()), align=8)
        return context.get_dummy_value()

    return numba.types.none(memory, group), emit


_write: Callable[[Ints, Any], None] = intrinsic(_write_group)


@entry_point
def _lay_out(memory: Ints, group: Any) -> None:
    _write(memory, group)


class Pin:
    """Calls an entry point whose first argument is a group. It is for one thread at a time.

    Only the first call's types are checked, so the arguments must always have the same types and layouts.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._group = function, None

    def __call__(self, group: Any, *rest: Any) -> Any:
        if group is not self._group:  # Holding it keeps its arrays alive.
            self._memory = np.empty(_MOST_BYTES // 8, np.int64)
            _lay_out(self._memory, group)
            self._group, self._address = group, self._memory.ctypes.data
            if self._function not in _MACHINE_CODE:
                types = _Pinned(numba.typeof(group)), *map(numba.typeof, rest)
                _MACHINE_CODE[self._function] = self._function.compile(types)  # type: ignore[attr-defined]
            self._call = _MACHINE_CODE[self._function]
        return self._call(self._address, *rest)


_MACHINE_CODE: dict[Callable[..., Any], Callable[..., Any]] = {}
