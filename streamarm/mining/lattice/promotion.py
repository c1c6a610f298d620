"""How far below the threshold the lattice looks, so that it is ready before an itemset becomes frequent."""

import math
from typing import NamedTuple


class Promotion(NamedTuple):
    """When a border itemset reaches `trigger`, all that reach `promote` are promoted, until they are below `keep`."""

    trigger: int
    promote: int
    keep: int

    @classmethod
    def below(cls, min_count: int) -> Promotion:
        # A count wanders by about its square root. Tiny thresholds get no margin: one step down multiplies the result.
        margin = max(0, min((min_count - 4) // 4, 4 * math.isqrt(min_count)))
        return cls(min_count - margin // 3, min_count - margin, min_count - margin * 3 // 2)

    @classmethod
    def at(cls, min_count: int) -> Promotion:
        return cls(min_count, min_count, min_count)
