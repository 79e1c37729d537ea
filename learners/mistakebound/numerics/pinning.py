"""Calls into compiled code that cost a microsecond, however many arrays the model has.

numba would find the type of every array and unpack it at every call, which takes several times as long as a
round. A pin holds a group as compiled code lays it out, and is passed by its address.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.datamodel import models
from numba.extending import NativeValue, intrinsic, register_model, unbox

from mistakebound.numerics.arrays import Ints
from mistakebound.numerics.compiler import entry_point

_MOST_BYTES = 1 << 14


class _Pinned(numba.types.NamedTuple):
    def __init__(self, group: Any) -> None:
        super().__init__(group.types, group.instance_class)
        self.name = f"Pinned{group.name}"


register_model(_Pinned)(models.TupleModel)


@unbox(_Pinned)  # type: ignore[untyped-decorator]
def _from_address(kind: Any, address: Any, c: Any) -> Any:
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind).as_pointer())
    return NativeValue(c.builder.load(pointer, align=8))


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
