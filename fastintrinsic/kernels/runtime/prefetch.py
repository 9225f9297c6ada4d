"""Lets a kernel ask for memory before it needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastintrinsic.kernels.runtime.vector import INT32


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load the cache line at a flat index. One outside the array does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.data_model_manager[array].get(builder, values[0], "data")
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        reading, second_level, as_data = INT32(0), INT32(2), INT32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, reading, second_level, as_data])

    return types.void(array, types.intp), emit
