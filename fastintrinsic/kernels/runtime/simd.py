"""Loading, storing and rearranging vectors in kernels. A vector has LANES numbers, or BYTE_LANES bytes."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastintrinsic.kernels.runtime.vector import INT32, VectorType, call, convert, shuffle

LANES = 8
BYTE_LANES = 32
Vector = Any  # for annotations: vectors exist only inside kernels
_PLACES = [range(k, 3 * LANES, 3) for k in range(3)]  # of each channel, among LANES interleaved pixels


def whole_vectors(count: int, lanes: int = LANES) -> int:
    """`count` rounded up to a multiple of `lanes`."""
    return -(-count // lanes) * lanes


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: int, used: Any = None) -> Any:
    """A pointer to `lanes` elements of a C-ordered array, from a flat index or a tuple of indices."""
    field = functools.partial(context.data_model_manager[kinds[0]].get, builder, values[0])
    if isinstance(kinds[1], types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
        flat = context.get_constant(types.intp, 0)
        for length, index in zip(cgutils.unpack_tuple(builder, field("shape")), indices, strict=True):
            flat = builder.add(builder.mul(flat, length), context.cast(builder, *index, types.intp))
    else:
        flat = context.cast(builder, values[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        for end in flat, builder.add(flat, builder.sub(used or flat.type(lanes), flat.type(1))):
            cgutils.do_boundscheck(context, builder, end, field("nitems"))
    vector = ir.VectorType(context.get_data_type(kinds[0].dtype), lanes)
    return builder.bitcast(builder.gep(field("data"), [flat]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `index`, which is flat or a tuple."""
    result = VectorType(array.dtype, BYTE_LANES if array.dtype.bitwidth == 8 else LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, result.lanes), align=1)

    return (result(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at `index`, converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = convert(context, builder, values[2], vector, VectorType(array.dtype, vector.lanes))
        builder.store(value, _address(context, builder, signature.args, values, vector.lanes), align=1)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


def _masked(builder: Any, address: Any, mask: Any, vector: Any, stored: Any) -> Any:
    """Load the lanes that `mask` has, with 0 in the others, or store them."""
    kind = f"v{LANES}{vector.element.intrinsic_name}.p0"
    if stored is None:
        name, result, arguments = f"llvm.masked.load.{kind}", vector, [address, INT32(1), mask, vector(None)]
    else:
        name, result, arguments = f"llvm.masked.store.{kind}", ir.VoidType(), [stored, address, INT32(1), mask]
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _partial(context: Any, builder: Any, signature: Any, values: Any, stored: list[Any]) -> list[Any]:
    """Store a vector for each channel of LANES pixels, or of as many as `values[2]` says are left. None loads one."""
    count = context.cast(builder, values[2], signature.args[2], types.intp)
    whole = builder.icmp_signed(">=", count, count.type(LANES))
    used = builder.mul(builder.select(whole, count.type(LANES), count), count.type(len(stored)))
    first = _address(context, builder, signature.args, values, LANES, used)
    addresses = [builder.gep(first, [INT32(k)]) for k in range(len(stored))]
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    results = [cgutils.alloca_once(builder, vector) for _ in stored]
    with builder.if_else(whole, likely=True) as (all_lanes, some_lanes):
        with all_lanes:
            for address, part, result in zip(addresses, stored, results, strict=True):
                if part is None:
                    builder.store(builder.load(address, align=1), result)
                else:
                    builder.store(part, address, align=1)
        with some_lanes:  # not by memcpy: a call would make the whole loop keep its vectors on the stack
            end = convert(context, builder, used, types.intp, VectorType(types.int32, LANES))
            for k, (address, part, result) in enumerate(zip(addresses, stored, results, strict=True)):
                mask = builder.icmp_signed("<", end.type(list(range(k * LANES, (k + 1) * LANES))), end)
                loaded = _masked(builder, address, mask, vector, part)
                if part is None:
                    builder.store(loaded, result)
    return [builder.load(result) for result in results]


def _mix(builder: Any, three: list[Any], choices: list[int]) -> Any:
    """Each lane from the one of three vectors that `choices` names."""
    result = three[0]
    for which in 1, 2:
        result = shuffle(builder, result, three[which], [k + LANES * (c == which) for k, c in enumerate(choices)])
    return result


@intrinsic
def load_some(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Like `load`, with LANES lanes, where only `count` elements (at least 1) may be left. The rest are 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _partial(context, builder, signature, values, [None])[0]

    return VectorType(array.dtype, LANES)(array, index, count), emit


@intrinsic
def store_some(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = convert(context, builder, values[3], vector, VectorType(array.dtype, LANES))
        _partial(context, builder, signature, values, [value])

    return types.void(array, index, count, vector), emit


@intrinsic
def load_rgb(_: Any, array: Any, index: Any, count: Any) -> Any:
    """The three channels of up to LANES interleaved pixels."""
    result = types.UniTuple(VectorType(array.dtype, LANES), 3)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # No two values of a channel share a lane, so two blends gather them and one permutation sorts them.
        parts, channels = _partial(context, builder, signature, values, [None] * 3), []
        for places in _PLACES:
            mixed = _mix(builder, parts, [place // LANES for place in sorted(places, key=lambda p: p % LANES)])
            channels.append(shuffle(builder, mixed, mixed, [place % LANES for place in places]))
        return context.make_tuple(builder, result, channels)

    return result(array, index, count), emit


@intrinsic
def store_rgb(_: Any, array: Any, index: Any, count: Any, red: Any, green: Any, blue: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        turned = [
            shuffle(builder, channel, channel, [place // 3 for place in sorted(places, key=lambda p: p % LANES)])
            for channel, places in zip(values[3:], _PLACES, strict=True)
        ]
        parts = [_mix(builder, turned, [(k * LANES + lane) % 3 for lane in range(LANES)]) for k in range(3)]
        _partial(context, builder, signature, values, parts)

    return types.void(array, index, count, red, green, blue), emit


@intrinsic
def take(_: Any, array: Any, indices: Any) -> Any:
    """The elements at a vector of flat indices."""
    result = VectorType(array.dtype, indices.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(result)(None)
        for k in map(INT32, range(indices.lanes)):
            address = _address(
                context, builder, (array, indices.dtype), (values[0], builder.extract_element(values[1], k)), 1
            )
            vector = builder.insert_element(
                vector, builder.extract_element(builder.load(address, align=1), INT32(0)), k
            )
        return vector

    return result(array, indices), emit


@intrinsic
def load_pair(_: Any, array: Any, index: Any) -> Any:
    """Two neighbouring elements as a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, 2), align=1)

    return VectorType(array.dtype, 2)(array, index), emit


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """Two vectors end to end."""
    result = VectorType(first.dtype, 2 * first.lanes)
    return result(first, second), lambda _, builder, __, v: shuffle(builder, v[0], v[1], list(range(result.lanes)))


@intrinsic
def weave(_: Any, evens: Any, odds: Any) -> Any:
    """Two vectors' lanes in turn, as two vectors."""
    result, lanes = types.UniTuple(evens, 2), evens.lanes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [k // 2 + k % 2 * lanes for k in range(2 * lanes)]
        halves = [shuffle(builder, values[0], values[1], part) for part in (order[:lanes], order[lanes:])]
        return context.make_tuple(builder, result, halves)

    return result(evens, odds), emit


@intrinsic
def load_woven(_: Any, array: Any, evens: Any, odds: Any) -> Any:
    """A vector whose even lanes start at index `evens` and whose odd lanes start at `odds`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = [((array, signature.args[k]), (values[0], values[k])) for k in (1, 2)]
        halves = [builder.load(_address(context, builder, *place, LANES // 2), align=1) for place in places]
        return shuffle(builder, halves[0], halves[1], [k // 2 + k % 2 * LANES // 2 for k in range(LANES)])

    return VectorType(array.dtype, LANES)(array, evens, odds), emit


@intrinsic
def every(_: Any, vector: Any, step: Any, first: Any) -> Any:
    """The shorter vector `vector[first::step]`. Both numbers are constants."""
    if not (isinstance(step, types.IntegerLiteral) and isinstance(first, types.IntegerLiteral)):
        return None
    order = list(range(first.literal_value, vector.lanes, step.literal_value))
    result = VectorType(vector.dtype, len(order))
    return result(vector, step, first), lambda _, builder, __, v: shuffle(builder, v[0], v[0], order)


@intrinsic
def permute(_: Any, vector: Any, indices: Any) -> Any:
    """`vector[indices]`, for float32 and int32 indices from 0 to LANES - 1."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if "+avx2" in context.codegen().magic_tuple()[2]:
            return call(builder, "llvm.x86.avx2.permps", *values)
        result = values[0]
        for k in map(INT32, range(vector.lanes)):
            entry = builder.extract_element(values[0], builder.extract_element(values[1], k))
            result = builder.insert_element(result, entry, k)
        return result

    return vector(vector, indices), emit


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """A vector of the type of `like` with `value` in every lane."""
    return like(like, value), lambda context, builder, _, v: convert(context, builder, v[1], value, like)


@intrinsic
def zeros(_: Any, dtype: Any) -> Any:
    result = VectorType(dtype.instance_type, LANES)
    return result(dtype), lambda context, *_: context.get_value_type(result)(None)


@intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    result = VectorType(dtype.instance_type, vector.lanes)
    return result(vector, dtype), lambda context, builder, _, v: convert(context, builder, v[0], vector, result)


@intrinsic
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """The bits of a vector or a scalar as another type of the same width."""
    result = dtype.instance_type
    if isinstance(value, VectorType):
        result = VectorType(result, value.lanes)
    return result(value, dtype), lambda context, builder, _, v: builder.bitcast(v[0], context.get_value_type(result))


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    result = yes if isinstance(yes, VectorType) else no

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = convert(context, builder, values[1], yes, result)
        return builder.select(values[0], first, convert(context, builder, values[2], no, result))

    return result(condition, yes, no), emit


@intrinsic
def any_lane(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(condition.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(condition), emit


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, index), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes of a float vector, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            low, high = (shuffle(builder, value, value, list(range(k, k + half))) for k in (0, half))
            value = builder.fadd(low, high)
        return builder.extract_element(value, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def pack(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Four int32 vectors end to end as int8, saturated."""
    result = VectorType(types.int8, BYTE_LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def narrowed(kind: str, low: Any, high: Any) -> Any:
            narrower = ir.VectorType(ir.IntType(low.type.element.width // 2), 2 * low.type.count)
            function = ir.FunctionType(narrower, [low.type] * 2), f"llvm.x86.avx2.packss{kind}"
            return builder.call(cgutils.get_or_insert_function(builder.module, *function), [low, high])

        if "+avx2" in context.codegen().magic_tuple()[2]:  # LLVM would put the lanes back in order after each step
            mixed = narrowed("wb", narrowed("dw", *values[:2]), narrowed("dw", *values[2:]))
            return shuffle(builder, mixed, mixed, [k % 4 + k // 8 * 4 + k // 4 % 2 * 16 for k in range(BYTE_LANES)])
        halves = [shuffle(builder, values[k], values[k + 1], list(range(2 * LANES))) for k in (0, 2)]
        whole = shuffle(builder, halves[0], halves[1], list(range(BYTE_LANES)))
        for name, limit in ("smax", -128), ("smin", 127):
            whole = call(builder, f"llvm.{name}.v{BYTE_LANES}i32", whole, whole.type([limit] * BYTE_LANES))
        return builder.trunc(whole, context.get_value_type(result))

    return result(first, second, third, fourth), emit


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """`table[indices]` for bytes from 0 to 15. `table` holds its sixteen entries twice over."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if "+avx2" in context.codegen().magic_tuple()[2]:
            return call(builder, "llvm.x86.avx2.pshuf.b", *values)
        sixteen, result = shuffle(builder, values[0], values[0], list(range(16))), values[0]
        for k in map(INT32, range(BYTE_LANES)):
            entry = builder.extract_element(sixteen, builder.extract_element(values[1], k))
            result = builder.insert_element(result, entry, k)
        return result

    return table(table, indices), emit
