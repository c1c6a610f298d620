"""Arrow tables as blocks. Columns are named by their number in the source."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamarm.arrays import Indexes, Int32s
from streamarm.errors import InputError
from streamarm.events.block import Block, joined, number_distinct
from streamarm.events.building import block_of_values, without_blank_rows
from streamarm.files.columns import attrs_of, encoded, split_cells, texts
from streamarm.files.layout import Layout
from streamarm.files.layouts.one_hot import FALSE_CELLS, TRUE_CELLS, is_total
from streamarm.files.line_items import blocks_of_piles
from streamarm.files.numbers import is_number
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS, text_of


def blocks_of_tables(chunks: Iterable[Any], layout: Layout, reading: Reading) -> Iterable[Block]:
    if layout.kind == "lines":
        # A list, so that a refusal comes before any basket is sent.
        return list(blocks_of_piles([pa.concat_tables(chunks)].copy, layout, reading))
    if layout.kind == "categories":
        return [_categories(pa.concat_tables(chunks), layout)]
    if layout.kind == "baskets":
        return (_cells(chunk, layout, reading) for chunk in chunks)
    return [_one_hot_with_attrs(chunks, layout)] if layout.attrs else (_one_hot(chunk, layout)[0] for chunk in chunks)


def block_of_lists(lists: Any) -> Block:
    """An Arrow list array. A null is an empty basket."""
    distinct, codes = encoded(pc.list_flatten(lists))
    return block_of_values(distinct, codes, np.asarray(pc.list_value_length(lists).fill_null(0), np.int32))


def _one_hot_with_attrs(chunks: Iterable[Any], layout: Layout) -> Block:
    """Whether `NA` is a blank depends on its whole column."""
    blocks, columns = [], []
    for chunk in chunks:
        block, rows = _one_hot(chunk, layout)
        blocks.append(block)
        columns.append(chunk.select(list(map(str, set(layout.attrs.values())))).take(rows))
    rows = np.arange(sum(map(len, blocks)))
    return replace(joined(blocks), attrs=attrs_of(pa.concat_tables(columns), layout, rows, rows, len(rows)))


def _one_hot(table: Any, layout: Layout) -> tuple[Block, Indexes]:
    """The baskets, and the rows that hold them."""
    holders, is_row, is_basket = [], np.zeros(len(table), np.bool_), np.ones(len(table), np.bool_)
    for at in layout.label:
        distinct, codes = texts(table[str(at)])
        is_basket = np.array([not is_total(text, layout) for text in distinct], np.bool_)[codes]
    for at in layout.item:
        if pa.types.is_boolean((column := table[str(at)]).type):
            holders.append(np.flatnonzero(column.fill_null(False)))
            is_row[:] = True
            continue
        distinct, codes = texts(column)
        is_heading = np.array([text == layout.header[at] and not text.isdecimal() for text in distinct], np.bool_)
        is_row |= (~is_heading & np.array(list(map(bool, distinct)), np.bool_))[codes]
        flags = [
            not heading and _is_bought(text, layout.header[at])
            for text, heading in zip(distinct, is_heading, strict=True)
        ]
        holders.append(np.flatnonzero(np.array(flags, np.bool_)[codes]))
    holders = [own[is_basket[own]] for own in holders]
    rows, kept = np.concatenate(holders), np.flatnonzero(is_row & is_basket)
    codes = np.repeat(np.arange(len(holders), dtype=np.int32), list(map(len, holders)))[np.argsort(rows, kind="stable")]
    names, numbers = number_distinct((text_of(layout.header[at]) for at in layout.item), len(holders))
    return block_of_values(names, numbers[codes], np.bincount(rows, minlength=len(table))[kept].astype(np.int32)), kept


def _is_bought(cell: str, heading: str) -> bool:
    if cell.lower() in TRUE_CELLS or cell.lower() in FALSE_CELLS:
        return cell.lower() in TRUE_CELLS
    try:
        return float(cell.replace(",", ".")) > 0
    except ValueError as error:
        raise InputError(f"{cell!r} in the one-hot column {heading!r} is neither yes nor no") from error


def _cells(table: Any, layout: Layout, reading: Reading) -> Block:
    """A basket a row, padded with blanks."""
    columns = [texts(table[str(at)]) for at in layout.item]
    block = _side_by_side(
        [(["" if name in layout.padding else name for name in own], codes) for own, codes in columns], len(table)
    )
    return split_cells(without_blank_rows(block), reading.item_separator, is_bracketed=layout.is_bracketed)


def _categories(table: Any, layout: Layout) -> Block:
    """`NA` is a blank among numbers, and otherwise a category."""
    columns, is_row = [], np.zeros(len(table), np.bool_)
    for at in (*layout.item, *layout.attrs.values()):
        (values, codes), heading = texts(table[str(at)]), layout.header[at]
        is_row |= np.array([value not in ("", heading) for value in values], np.bool_)[codes]
        blanks = {"", *(NULLS if all(map(is_number, set(values) - NULLS - {"", heading})) else ())}
        columns.append((["" if value in blanks else f"{heading}={value}" for value in values], codes))
    rows = np.flatnonzero(is_row)
    block = _side_by_side([(names, codes[rows]) for names, codes in columns[: len(layout.item)]], len(rows))
    return replace(
        block, attrs=attrs_of(table, layout, rows, np.arange(len(rows)), len(rows)) if layout.attrs else None
    )


def _side_by_side(columns: list[tuple[list[str], Int32s]], total: int) -> Block:
    firsts = np.cumsum([0, *(len(distinct) for distinct, _ in columns)])
    names, renumbered = number_distinct((name for distinct, _ in columns for name in distinct), firsts[-1])
    codes = np.array([renumbered[first + codes] for first, (_, codes) in zip(firsts, columns, strict=False)], np.int32)
    return block_of_values(names, codes.T.ravel(), np.full(total, len(columns), np.int32))
