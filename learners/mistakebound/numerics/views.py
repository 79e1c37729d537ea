"""A view that a compiled function could not return, since numba's runtime is off."""

from collections.abc import Callable
from typing import Any

from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from mistakebound.numerics.arrays import Floats


def _as_rows(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.ndim == 2:
            return arguments[0]
        row = context.make_array(array)(context, builder, arguments[0])
        rows, one = context.make_array(signature.return_type)(context, builder), row.nitems.type(1)
        strides = builder.mul(row.nitems, row.itemsize), row.itemsize
        populate_array(rows, row.data, [one, row.nitems], list(strides), row.itemsize, row.meminfo)
        return rows._getvalue()

    return (array.copy(ndim=2)(array), emit) if array.layout == "C" else None


# np.atleast_2d
as_rows: Callable[[Floats], Floats] = intrinsic(_as_rows)
