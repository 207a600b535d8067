"""Steps of kernels that compare 64 pixels at once.

LLVM does not vectorise loops that search, so these are spelled out for it. It lowers them to
whatever vector instructions the processor has.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64
_BLOCKS_AT_ONCE = 64

Pointer = Any
Function = TypeVar("Function", bound=Callable[..., Any])

# Callers pass no typing context, so the declared signatures are not the ones to check against.
_intrinsic: Callable[[Any], Callable[..., Any]] = cast(Any, intrinsic)


def inlined(function: Function) -> Function:
    """A function that becomes part of the kernels that call it."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


def _load_block(context: Any, builder: Any, pointer_type: Any, address: Any) -> Any:
    block_type = ir.VectorType(context.get_data_type(pointer_type.dtype), BLOCK)
    return builder.load(builder.bitcast(address, block_type.as_pointer()), align=1)


def _unequal_bits(builder: Any, first: Any, second: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned("!=", first, second), ir.IntType(BLOCK))


@_intrinsic
def changed_bits(typing_context: Any, pixels: Any, at: Any) -> Any:
    """Bit `k` says whether `pixels[at + k] != pixels[at + k - 1]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        here = builder.gep(arguments[0], [arguments[1]])
        before = builder.gep(here, [ir.Constant(ir.IntType(64), -1)])
        blocks = (_load_block(context, builder, pixels, address) for address in (here, before))
        return _unequal_bits(builder, *blocks)

    return types.int64(pixels, types.int64), generate


@_intrinsic
def nonzero_bits(typing_context: Any, pixels: Any, at: Any) -> Any:
    """Bit `k` says whether `pixels[at + k] != 0`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _load_block(context, builder, pixels, builder.gep(arguments[0], [arguments[1]]))
        return _unequal_bits(builder, block, ir.Constant(block.type, None))

    return types.int64(pixels, types.int64), generate


@_intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), False))

    return types.int64(types.int64), generate


@_intrinsic
def pointer_to(typing_context: Any, array: Any) -> Any:
    """The first item of a contiguous array. Moving a pointer is cheaper than slicing."""
    if array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


@_intrinsic
def advanced(typing_context: Any, pointer: Any, by: Any) -> Any:
    """The pointer to `pointer[by]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), generate


@_intrinsic
def _prefetch(typing_context: Any, pointer: Any) -> Any:
    """Ask for memory that will soon be read. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(arguments[0], cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(2), word(1)])  # to read, as data
        return context.get_dummy_value()

    return types.none(pointer), generate


@_intrinsic
def _word_for_each_block(typing_context: Any) -> Any:
    """An array on the stack with an int64 for each of `_BLOCKS_AT_ONCE`, and one more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), _BLOCKS_AT_ONCE + 1)

    return types.CPointer(types.int64)(), generate


@inlined
def list_changes(
    pixels: Pointer, start: int, stop: int, origin: int, values: Pointer, ends: Pointer
) -> int:
    """List the runs that end at an index in `[start, stop)`, adding `origin` to their ends.

    Return their number. The processor cannot predict where runs end, so neither inner loop branches
    on that: the first collects the blocks that have a change, and the second walks their set bits.
    """
    marks, places = _word_for_each_block(), _word_for_each_block()
    count = 0
    at = start
    while at + BLOCK <= stop:
        marked = 0
        for _ in range(min(_BLOCKS_AT_ONCE, (stop - at) // BLOCK)):
            changes = changed_bits(pixels, at)
            marks[marked], places[marked] = changes, at
            marked += changes != 0
            _prefetch(advanced(pixels, at + BLOCK * _BLOCKS_AT_ONCE))
            at += BLOCK
        marks[marked] = 0
        block, changes = np.int64(0), marks[0]
        while block < marked:
            end = places[block] + lowest_bit(changes)
            values[count], ends[count] = pixels[end - 1], origin + end
            count += 1
            changes &= changes - 1
            is_spent = np.int64(changes == 0)
            changes |= marks[block + 1] & -is_spent
            block += is_spent
    while at < stop:
        if pixels[at] != pixels[at - 1]:
            values[count], ends[count] = pixels[at - 1], origin + at
            count += 1
        at += 1
    return count
