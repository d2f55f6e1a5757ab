"""Products of small float32 matrices, for compiled code.

At a network's sizes BLAS spends much of its time packing, and may start threads. Here a tile of the result
stays in vector registers, and each entry is summed in order on one thread.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from buildworld import Array, kernel
from buildworld.extend import borrowed

WIDTH = 32
"""A result's columns come in multiples of this."""
_ROWS, _LANES = (8, 32) if "+avx512f" in get_host_cpu_features() else (6, 16)  # what the registers hold
_DEPTH = 256  # a strip this long stays in the nearest cache


def padded(columns: int) -> int:
    return -(-columns // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> Array:
    """An array that starts on a cache line, as a vector across two of them costs two loads."""
    size = int(np.prod(shape))
    room = np.zeros(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _tile_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kinds, index = signature.args, cgutils.intp_t
    out, left, strip = (context.make_array(kinds[at])(context, builder, arguments[at]) for at in range(3))
    top, column, first, depth, adding = arguments[3:]
    vector = ir.VectorType(ir.FloatType(), _LANES)
    fused = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f32"
    )

    def vector_at(kind: Any, array: Any, *place: Any) -> Any:
        entry = cgutils.get_item_pointer(context, builder, kind, array, place)
        return builder.bitcast(entry, vector.as_pointer())

    # Past the last row, a tile works that row out again.
    last = builder.sub(builder.extract_value(out.shape, 0), index(1))
    rows = [builder.add(top, index(row)) for row in range(_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    places = [vector_at(kinds[0], out, row, column) for row in rows]
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
    with builder.if_then(adding):
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(place, align=4), total)
    with cgutils.for_range(builder, depth) as loop:
        across = builder.load(vector_at(kinds[2], strip, loop.index, index(0)), align=4)
        for total, row in zip(sums, rows, strict=True):
            place = row, builder.add(first, loop.index)
            factor = builder.load(cgutils.get_item_pointer(context, builder, kinds[1], left, place))
            lane = builder.insert_element(vector(None), factor, index(0))
            spread = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), _LANES)(None))
            builder.store(builder.call(fused, [spread, across, builder.load(total)]), total)
    for total, place in zip(sums, places, strict=True):
        builder.store(builder.load(total), place, align=4)


def _tile_types(
    _: Any, out: Any, left: Any, strip: Any, top: Any, column: Any, first: Any, depth: Any, adding: Any
) -> Any:
    """One tile of `out`, at `top` and `column`, from `depth` columns of `left` that start at `first`."""
    return types.void(out, left, strip, *[types.intp] * 4, types.boolean), _tile_code


def _tile_in_numpy(
    out: Array, left: Array, strip: Array, top: int, column: int, first: int, depth: int, adding: bool
) -> None:
    tile = out[top : top + _ROWS, column : column + _LANES]
    tile[:] = left[top : top + _ROWS, first : first + depth] @ strip[:depth] + (tile if adding else 0)


_tile: Any = _tile_in_numpy if config.DISABLE_JIT else intrinsic(_tile_types)  # type: ignore[attr-defined]


@kernel("matmul")
def matmul(out: Array, left: Array, right: Array, adding: bool | np.bool_) -> None:
    """Write `left @ right` into `out`, or add it. `out` is contiguous, with its columns `padded`.

    Compiled callers pass `np.bool_(True)`, as Numba would compile this again for each plain literal.
    """
    out, left, right = borrowed((out, left, right))
    room = np.zeros(_DEPTH * _LANES + 16, np.float32)
    skip = (64 - np.int64(room.ctypes.data) % 64) // 4
    strip = room[skip : skip + _DEPTH * _LANES].reshape(_DEPTH, _LANES)
    for column in range(0, right.shape[1], _LANES):
        lanes = min(_LANES, right.shape[1] - column)
        for first in range(0, len(right), _DEPTH):
            depth = min(_DEPTH, len(right) - first)
            for at in range(depth):
                source = right[first + at, column:]
                for lane in range(_LANES):
                    strip[at, lane] = source[lane] if lane < lanes else 0
            for top in range(0, len(out), _ROWS):
                _tile(out, left, strip, top, column, first, depth, adding or first > 0)
