"""Machine operations that numba does not expose, as portable LLVM intrinsics."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

VECTOR_BYTES = 64
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # Callers omit the first argument.


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The index of a word's lowest set bit, or 64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), build


@intrinsic
def set_vector(_: Any, target: Any, at: Any, start: Any, start_at: Any, source: Any, places: Any) -> Any:
    """For 64-byte vectors, target[at] = start[start_at] + the sum of `source` at a tuple of places.

    Places count vectors from the start of an array's memory, which must be contiguous.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(target.dtype), VECTOR_BYTES * 8 // target.dtype.bitwidth)
        add = builder.fadd if isinstance(target.dtype, types.Float) else builder.add

        def pointer(kind: Any, array: Any, place: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [place], source_etype=vector)

        def load(address: Any) -> Any:
            return builder.load(address, align=1, typ=vector)

        terms = [
            load(pointer(source, args[4], builder.extract_value(args[5], k))) for k in range(places.count)
        ]
        terms.append(load(pointer(start, args[2], args[3])))
        while len(terms) > 1:  # Pairwise, so that the additions overlap.
            terms = [*terms[2:], add(terms[0], terms[1])]
        builder.store(terms[0], pointer(target, args[0], args[1]), align=1)
        return context.get_dummy_value()

    place = types.int64
    return types.void(target, place, start, place, source, types.UniTuple(place, places.count)), build
