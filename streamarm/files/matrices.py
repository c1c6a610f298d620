"""Matrices with a row for each basket and a column for each item, which is named by its number from 0."""

from typing import Any

import numpy as np

from streamarm.errors import InputError
from streamarm.events.block import Block
from streamarm.files.reading import Reading

ROWS_TO_INSPECT = 100


def is_matrix(source: Any, reading: Reading) -> bool:
    """Rows of one length that repeat 0 or 1 are no lists of items."""
    if hasattr(source, "tocsr"):
        return True
    if reading.layout == "baskets" or not isinstance(source, list | tuple | np.ndarray) or not len(source):
        return False
    rows = source[:ROWS_TO_INSPECT]
    if not all(isinstance(row, list | tuple | np.ndarray) and np.ndim(row[:0]) == 1 for row in rows):
        return False
    if len(set(map(len, rows))) > 1 or not all(
        len(row) and isinstance(row[0], int | float | np.number | np.bool_) for row in rows
    ):
        return False
    if not all(isinstance(cell, int | float | np.number | np.bool_) for row in rows for cell in row):
        return False
    if reading.layout == "one-hot" or (cells := np.array(rows)).dtype == np.bool_:
        return True
    repeats = np.maximum((cells == 0).sum(axis=1), (cells == 1).sum(axis=1)) > 1
    if np.isin(np.nan_to_num(cells), (0, 1)).all():
        return bool(repeats.any()) or (isinstance(source, np.ndarray) and cells.shape[1] > 1)
    if len(rows) > 3 and ((cells == 0).sum(axis=1) > 1).mean() > 0.5:
        raise InputError(
            "these rows have several zeros each: pass layout='one-hot' if they are quantities, "
            "or layout='baskets' (and exclude='0' for padding) if they are items"
        )
    return False


def block_of_matrix(source: Any) -> Block:
    try:
        is_bought = (source.tocsr() if hasattr(source, "tocsr") else np.asarray(source)) > 0
    except TypeError, ValueError:
        raise InputError("the rows of a one-hot matrix must be numbers, and of one length") from None
    (rows, items), (total, width) = is_bought.nonzero(), is_bought.shape
    sizes = np.bincount(rows, minlength=total).astype(np.int32)
    return Block.of(list(map(str, range(width))), items.astype(np.int32), sizes)
