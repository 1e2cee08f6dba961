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
    """The index of a non-zero word's lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.uint64), build


@intrinsic
def add_vectors(_: Any, target: Any, at: Any, source: Any, places: Any) -> Any:
    """Add the 64-byte vectors of `source` at a tuple of places to the vector of `target` at `at`.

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

        destination = pointer(target, args[0], args[1])
        terms = [
            load(pointer(source, args[2], builder.extract_value(args[3], k))) for k in range(places.count)
        ]
        terms.append(load(destination))
        while len(terms) > 1:  # Pairwise, so that the additions overlap.
            terms = [*terms[2:], add(terms[0], terms[1])]
        builder.store(terms[0], destination, align=1)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.UniTuple(types.int64, places.count)), build
