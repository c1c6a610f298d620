"""EASE (Steck, 2019): each common product's ridge regression on the others, from one inverse of their pair weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg import lapack

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.pair_rows import PARTNER, WEIGHT, PairRows

MAX_PRODUCTS = 3000
COEFFICIENTS_KEPT = 200
# In baskets, and as a share of each product's own weight.
RIDGE, RELATIVE_RIDGE = 40, 0.05


class Ease(NamedTuple):
    """Row `row_of[i]` says how much item `i` in a cart adds to the scores of its `targets`."""

    row_of: Int32s
    targets: Int32s
    coefficients: NDArray[np.float32]


NO_EASE = Ease(np.empty(0, np.int32), np.empty((0, 0), np.int32), np.empty((0, 0), np.float32))


def fitted(rows: PairRows, products: Int64s, own_weights: Int64s, line_weight: float) -> Ease:
    total, row_of = len(products), np.full(len(rows.starts), ABSENT, np.int32)
    if total < 2:
        return NO_EASE
    row_of[products] = np.arange(total)
    # The last column takes the partners that are left out.
    gram = np.zeros((total, total + 1), np.float32)
    for row, cells in zip(gram, map(rows.row, products.tolist()), strict=True):
        row[row_of[cells[:, PARTNER]]] = cells[:, WEIGHT]
    gram, ridge = gram[:, :total], RIDGE * line_weight + RELATIVE_RIDGE * own_weights[products]
    has_met, has_failed = gram > 0, True
    while has_failed:
        # With rows that were cut, the matrix may need more ridge to be positive definite.
        np.fill_diagonal(gram, own_weights[products] + ridge)
        factor, has_failed = lapack.spotrf(gram.T)
        ridge = 4 * ridge
    inverse = lapack.spotri(factor, overwrite_c=True)[0]
    inverse += inverse.T
    scales = -2 / inverse.diagonal()
    np.fill_diagonal(inverse, 0)
    coefficients = inverse.T * scales
    # An offer needs a pair as its evidence.
    coefficients *= has_met | (coefficients < 0)
    kept = np.argpartition(-np.abs(coefficients), min(COEFFICIENTS_KEPT, total - 1), axis=1)[:, :COEFFICIENTS_KEPT]
    return Ease(row_of, products[kept].astype(np.int32), np.take_along_axis(coefficients, kept, axis=1))
