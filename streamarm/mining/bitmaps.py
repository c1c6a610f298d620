"""An item's baskets as bitmaps, one for each of its partners. Row 0 holds each word's weight, as a shift."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.database import EDGE, Database
from streamarm.mining.kernel import helper, prefetch, unsigned, wide

Words = NDArray[np.uint64]
LANES = 4
AHEAD = 8


def _intersect(_typing_context: Any, words: Any, _offsets: Any) -> Any:
    """Explicit vectors, because the compiler's own only start to pay at thousands of baskets."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, (one, other, out, width) = arguments[0], cgutils.unpack_tuple(builder, arguments[1])
        data, word = context.make_array(signature.args[0])(context, builder, array).data, ir.IntType(64)
        vector = ir.VectorType(word, LANES)

        def call(name: str, returns: Any, value: Any) -> Any:
            kind = ir.FunctionType(returns, [vector])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}i64"), [value])

        totals = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range_slice(builder, word(0), width, word(LANES)) as (column, _):
            shifts, left, right, result = (
                builder.bitcast(builder.gep(data, [builder.add(row, column)]), vector.as_pointer())
                for row in (word(0), one, other, out)
            )
            both = builder.and_(builder.load(left, align=8), builder.load(right, align=8))
            builder.store(both, result, align=8)
            weighted = builder.shl(call("llvm.ctpop", vector, both), builder.load(shifts, align=8))
            builder.store(builder.add(builder.load(totals), weighted), totals)
        return call("llvm.vector.reduce.add", word, builder.load(totals))

    return numba.int64(words, numba.types.UniTuple(numba.int64, 4)), generate


# intersect(words, (one, other, out, width)) writes the AND of two rows to a third, and returns its weight.
intersect = cast(Callable[[Words, tuple[int, int, int, int]], int], intrinsic(_intersect))


@helper
def count_partners(source: Database, item: int, step: int, supports: Int64s, partners: Int32s, found: int) -> int:
    """Count the items below `item` in its baskets, or above it for a `step` of 1. List each in `partners` once."""
    lines, places, shifts = source.lines, source.places, source.shifts
    for at in range(unsigned(source.ends[item]), unsigned(source.ends[item + 1])):
        prefetch(lines, places[min(at + unsigned(AHEAD), unsigned(len(places) - 1))])
        place, weight = unsigned(places[at] + step), 1 << shifts[at]
        while lines[place] != EDGE:
            partner = np.uint32(lines[place])
            partners[unsigned(found)] = partner
            found += supports[partner] == 0
            supports[partner] += weight
            place += unsigned(step)
    return found


@helper
def width_for(source: Database, item: int) -> int:
    """Each weight starts a new word."""
    first, last = source.ends[item], source.ends[item + 1]
    weights = wide(source.shifts[last - 1]) + 1 if last > first else 1
    return int(((last - first) // 64 + weights + LANES - 1) // LANES * LANES)


@helper
def set_bits(source: Database, item: int, step: int, row_of: Int64s, words: Words) -> None:
    """`row_of` has each partner's offset in `words`; for one that is not wanted, that of a row to spare."""
    lines, places, shifts = source.lines, source.places, source.shifts
    bit, shift = unsigned(0), 0
    for at in range(unsigned(source.ends[item]), unsigned(source.ends[item + 1])):
        if shifts[at] != shift:
            bit, shift = (bit + unsigned(63)) & ~unsigned(63), shifts[at]
        column, mask = bit >> unsigned(6), unsigned(1) << (bit & unsigned(63))
        words[column] = shift
        place = unsigned(places[at] + step)
        while lines[place] != EDGE:
            words[unsigned(row_of[np.uint32(lines[place])]) + column] |= mask
            place += unsigned(step)
        bit += unsigned(1)
