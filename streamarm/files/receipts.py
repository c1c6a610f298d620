"""Which lines of a table are sales, and which of them belong to one receipt."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamarm.arrays import Int32s, Mask
from streamarm.errors import InputError
from streamarm.files.columns import combined, texts
from streamarm.files.layout import Layout
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS

# So many receipt numbers may span days or tills, as a tab does at midnight. From that many on, they restart.
STRAY_SHARE, RESTARTING_SHARE = 0.05, 0.5
_DAY_SECONDS = 86_400
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def sold(table: Any, layout: Layout, reading: Reading) -> Any:
    """The lines that pass the filter and were not undone. A blank passes: an order's first line may speak for all."""
    is_kept = np.ones(len(table), np.bool_)
    for name, wanted in reading.filter.items():
        distinct, codes = texts(table[str(layout.attrs[name])])
        passes = np.array([not text or bool({text, text.replace(",", ".")} & {*wanted}) for text in distinct], np.bool_)
        is_kept &= passes[codes]
    if reading.filter and "time" in reading.needs:
        # A window counts the baskets that the filter leaves out whole, so those go on to the view.
        ids, baskets = _ids(table, layout)
        is_kept |= (~np.isin(baskets, baskets[is_kept])) & np.array(list(map(bool, ids)), np.bool_)[baskets]
    reading.note_left_out(len(table) - int(is_kept.sum()), "line", "outside the filter")
    for cells, is_of_order in layout.undone:
        is_undone = np.all([_matches(table[str(at)], pattern) for at, pattern in cells.items()], axis=0)
        if is_of_order and is_undone.any():
            _, baskets = _ids(table, layout)
            is_undone = np.isin(baskets, baskets[is_undone])
        cause = f"as cancelled, voided or refunded, by {layout.header[next(iter(cells))]!r}"
        reading.note_left_out(int(np.count_nonzero(is_undone & is_kept)), "line", cause)
        is_kept &= ~is_undone
    return table if is_kept.all() else table.filter(is_kept)


def with_restarts(piles: Iterable[Any], layout: Layout, reading: Reading) -> Layout:
    """The layout with those days and tills, as part of a basket's id, that receipt numbers restart with."""
    scopes, total = [*layout.day, *layout.till], 0
    spanning = dict.fromkeys(scopes, 0)
    for pile in piles if scopes else ():
        ids, baskets = _ids(pile, layout)
        total += len(ids)
        for at in scopes:
            distinct, codes = days_of(pile[str(at)]) if at in layout.day else texts(pile[str(at)])
            own = np.flatnonzero(codes != distinct.index("")) if "" in distinct else slice(None)
            one, owners, codes = np.zeros(len(ids), np.int32), baskets[own], codes[own]
            one[owners] = codes
            spanning[at] += len({ids[each] for each in np.unique(owners[one[owners] != codes])} - {""})
    scopes = [at for at in scopes if spanning[at]]
    if not scopes:
        return replace(layout, day=[], till=[])
    most, number = max(spanning.values()), layout.header[layout.basket[0]]
    names = " or ".join(repr(layout.header[at]) for at in scopes)
    found = f"{most:,} of the {total:,} values of {number!r} occur with more than one {names}"
    if most <= max(STRAY_SHARE * total, 1):
        reading.notes.append(f"{found}; each is taken for one basket")
        return replace(layout, day=[], till=[])
    if most < RESTARTING_SHARE * total:
        flags = " ".join(f"--basket-column {shlex.quote(layout.header[at])}" for at in (*scopes, *layout.basket))
        raise InputError(f"{found}: if the numbers restart, pass {flags}; if each is one basket, pass --layout lines")
    reading.notes.append(f"{found}, so the numbers restart: a basket is one number within one of those")
    return replace(layout, basket=[*scopes, *layout.basket], day=[at for at in layout.day if at in scopes])


def days_of(column: Any) -> tuple[list[str], Int32s]:
    """The dates as they are written, without the time of day."""
    if pa.types.is_timestamp(column.type):
        return texts(column.cast(pa.date32()))
    is_text = pa.types.is_string(column.type) and len(column) and not column.null_count
    if is_text and _ISO_DAY.match(column[0].as_py()) and _is_one_length(column):
        return texts(pc.binary_slice(column.cast(pa.binary()), 0, 10))
    distinct, codes = texts(column)
    distinct = ["" if text in NULLS else text for text in distinct]
    if all(len(text) in (0, 10, 13) and (not text or text.isdecimal()) for text in distinct):
        distinct = [text and str(int(text[:10]) // _DAY_SECONDS) for text in distinct]
    days = pc.replace_substring_regex(pa.array(distinct, pa.string()), r"[T ,]*\d\d?:\d\d.*|^(\d{5})[.,]\d+$", r"\1")
    names, renumbered = texts(days)
    return names, renumbered[codes]


def _is_one_length(column: Any) -> bool:
    """Blanks aside: spreadsheets leave empty rows."""
    return len(set(pc.unique(pc.binary_length(column)).to_pylist()) - {0}) == 1


def _ids(table: Any, layout: Layout) -> tuple[list[str], Int32s]:
    return combined([texts(table[str(at)]) for at in layout.basket], "/")


def _matches(column: Any, pattern: str) -> Mask:
    distinct, codes = texts(column)
    return np.array([bool(re.fullmatch(pattern, text, re.IGNORECASE)) for text in distinct], np.bool_)[codes]
