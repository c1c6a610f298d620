"""Ranges for numbers, so that they can be items."""

from itertools import pairwise

import numpy as np

from streamarm.arrays import Floats, Int64s
from streamarm.views.binning import MAX_WHOLE_EDGE, Binning, Edges


def fitted_edges(binning: Binning, values: Floats, min_count: int) -> Edges:
    """Each edge is the lowest value of its bin. A bin too small to be frequent joins its smaller neighbour."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return ()
    below = np.append(0, counts.cumsum())
    cuts = _clusters(distinct, counts, binning.total) if binning.method == "clustered" else _even(below, binning.total)
    bounds = sorted({0, *cuts.tolist(), len(distinct)})
    while len(bounds) > 2 and (sizes := np.diff(below[bounds])).min() < min_count:
        small = int(sizes.argmin())
        joins_lower = small == len(sizes) - 1 or (small > 0 and sizes[small - 1] <= sizes[small + 1])
        del bounds[small if joins_lower else small + 1]
    number = float if (distinct % 1).any() or np.abs(distinct).max() > MAX_WHOLE_EDGE else int
    return tuple(map(number, distinct[bounds[1:-1]]))


def labels(edges: Edges) -> list[str]:
    """Whole edges read as ages do: `20-29` runs up to 30."""
    if not edges:
        return ["any"]
    if all(type(edge) is int for edge in edges):
        inner = [f"{low}-{high - 1}" if high - low > 1 else f"{low}" for low, high in pairwise(edges)]
    else:
        inner = [f"{low:.15g}-<{high:.15g}" for low, high in pairwise(edges)]
    return [f"<{edges[0]:.15g}", *inner, f"{edges[-1]:.15g}+"]


def bin_of(edges: Edges, values: Floats) -> Int64s:
    return np.array(edges, np.float64).searchsorted(values, side="right")


def _even(below: Int64s, total: int) -> Int64s:
    shares = below[-1] * np.arange(1, total) / total
    cuts: Int64s = ((below[:-1] + below[1:]) / 2).searchsorted(shares)
    return cuts


def _clusters(distinct: Floats, counts: Int64s, total: int) -> Int64s:
    """Lloyd's algorithm, from even depths and from the widest gaps; the tighter result wins."""
    # Scaling by a power of two is exact, and keeps the squares finite.
    distinct = np.ldexp(distinct, -np.frexp(np.abs(distinct).max())[1])
    below, sums = np.append(0, counts.cumsum()), np.append(0, (counts * (distinct - distinct.mean())).cumsum())

    def settled(cuts: Int64s) -> tuple[float, list[int]]:
        for _ in range(100):
            bounds = np.unique([0, *cuts, len(distinct)])
            sizes, totals = np.diff(below[bounds]), np.diff(sums[bounds])
            centres = totals / sizes + distinct.mean()
            cuts = distinct.searchsorted((centres[:-1] + centres[1:]) / 2)
            if np.array_equal(cuts, bounds[1:-1]):
                break
        return float((totals**2 / sizes).sum()), cuts.tolist()

    widest = np.argsort(-np.diff(distinct), kind="stable")[: total - 1] + 1
    return np.array(max(settled(_even(below, total)), settled(widest))[1], np.int64)
