"""Teaches Numba a vector type, so that vector code does not depend on LLVM's loop vectoriser.

Vectors take the arithmetic, bitwise and comparison operators, `abs`, `min`, `max`, `math.sqrt` and `math.floor`.
A scalar operand is converted to the vector's element type, so Python literals never widen float32. LLVM maps
the vectors onto any processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

INT32 = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(order)), order))


def convert(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    """A scalar or a vector as a vector of type `target`, converted as C would."""
    result = context.get_value_type(target)
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(ir.Constant(result, ir.Undefined), scalar, INT32(0))
        return shuffle(builder, first, first, [0] * target.lanes)
    if value.type == result:
        return value
    old, new = source.dtype, target.dtype
    grows = getattr(old, "bitwidth", 1) < new.bitwidth
    signed = getattr(old, "signed", False)
    if isinstance(old, types.Float) and isinstance(new, types.Float):
        return (builder.fpext if grows else builder.fptrunc)(value, result)
    if isinstance(old, types.Float):
        whole = builder.fptosi(value, ir.VectorType(INT32, source.lanes))
        return convert(context, builder, whole, VectorType(types.int32, source.lanes), target)
    if isinstance(new, types.Float):
        return (builder.sitofp if signed else builder.uitofp)(value, result)
    return ((builder.sext if signed else builder.zext) if grows else builder.trunc)(value, result)


def call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _float_call(builder: Any, name: str, dtype: Any, value: Any) -> Any:
    return call(builder, f"llvm.{name}.v{value.type.count}f{dtype.bitwidth}", value)


def _define(function: Any, arity: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Teach Numba `function` on vectors. `emit(builder, dtype, *operands)` writes its instructions."""

    def common(*operands: Any) -> VectorType | None:
        vectors = {operand for operand in operands if isinstance(operand, VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def result(*operands: Any) -> VectorType | None:
        vector = common(*operands)
        return VectorType(types.boolean, vector.lanes) if vector and compares else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector: Any = common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, vector.dtype, *(convert(context, builder, *pair, vector) for pair in pairs))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: result(a))
        lower_builtin(function, VectorType)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: result(a, b))
        for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
            lower_builtin(function, *operands)(lower)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return getattr(builder, on_floats)(a, b, flags=_FLAGS)
        return getattr(builder, on_integers)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, dtype, a, b: builder.select(_comparison(symbol)(builder, dtype, a, b), a, b)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr"),
}.items():
    for _form in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _form), 2, _arithmetic(*_instructions))
for _function, _symbol in (operator.lt, "<"), (operator.gt, ">"):
    _define(_function, 2, _comparison(_symbol), compares=True)
_define(min, 2, _extreme("<"))
_define(max, 2, _extreme(">"))
_define(abs, 1, lambda builder, dtype, a: _float_call(builder, "fabs", dtype, a))
_define(math.sqrt, 1, lambda builder, dtype, a: _float_call(builder, "sqrt", dtype, a))
_define(math.floor, 1, lambda builder, dtype, a: _float_call(builder, "floor", dtype, a))
