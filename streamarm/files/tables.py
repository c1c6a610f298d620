"""Arrow tables as blocks. Columns are named by their number in the source."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamarm.arrays import Indexes, Int32s, Mask
from streamarm.errors import InputError
from streamarm.files import values
from streamarm.files.layout import FALSE_CELLS, TRUE_CELLS, Layout, are_lists
from streamarm.files.reading import Reading
from streamarm.files.values import text_of
from streamarm.formats.blocks import block_of_values, kept_sizes, without_blank_rows
from streamarm.mining.kernel import kernel
from streamarm.stream.block import Block, number_distinct
from streamarm.stream.span import NO_TIME

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ONE_LINE_EACH = "every basket has just one line; is --basket-column right?"
_DAMAGED_CODE = re.compile(r"\d[.,]\d+E\+\d\d")


def block_of_table(table: Any, layout: Layout, reading: Reading) -> Block:
    return {"lines": _line_items, "one-hot": _one_hot, "baskets": _cells}[layout.kind](table, layout, reading)


def block_of_lists(lists: Any) -> Block:
    """An Arrow list array. A null is an empty basket."""
    distinct, codes = encoded(pc.list_flatten(lists))
    return block_of_values(distinct, codes, np.asarray(pc.list_value_length(lists).fill_null(0), np.int32))


def encoded(column: Any) -> tuple[list[Any], Int32s]:
    """The distinct values, and each row's index among them."""
    if not len(column):
        return [], np.empty(0, np.int32)
    if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
        column = column.cast(getattr(column.type, "value_type", pa.string()))
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if isinstance(column.type, pa.BaseExtensionType):
        return number_distinct(map(text_of, column.to_pylist()), len(column))
    if pa.types.is_nested(column.type):
        return column.to_pylist(), np.arange(len(column), dtype=np.int32)
    found = pc.dictionary_encode(column, null_encoding="encode")
    found = found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found
    return found.dictionary.to_pylist(), found.indices.to_numpy()


_MAY_NEED_CLEANING = r"^[\s\pZ]|[\s\pZ]$|\.0$|^(?i:nan)$|[^\x00-\xff]"


def texts(column: Any) -> tuple[list[str], Int32s]:
    """As `encoded`, with values that differ only in spacing or type made one."""
    if pa.types.is_nested(column.type):
        raise InputError(f"a column holds {column.type} where single values are needed; flatten it first")
    distinct, codes = encoded(column)
    if (
        set(map(type, distinct)) == {str}
        and not pc.any(pc.match_substring_regex(pa.array(distinct), _MAY_NEED_CLEANING)).as_py()
    ):
        return distinct, codes
    cleaned, renumbered = number_distinct(map(text_of, distinct), len(distinct))
    return cleaned, renumbered[codes]


def _is(distinct: list[str], codes: Int32s, text: str) -> Mask:
    return np.asarray(codes == (distinct.index(text) if text in distinct else -1))


def _line_items(table: Any, layout: Layout, reading: Reading) -> Block:
    header = layout.header
    names, items = texts(table[str(layout.item[0])])
    keys = [texts(table[str(at)]) for at in layout.basket]
    # Exports that were joined end to end repeat their header.
    is_line = ~(_is(*keys[0], header[layout.basket[0]]) & _is(names, items, header[layout.item[0]]))
    is_keyless = np.any([_is(*key, "") for key in keys], axis=0)
    is_itemless = _is(names, items, "")
    if len(lost := np.flatnonzero(is_keyless & ~is_itemless)):
        example, heading = names[items[lost[0]]], header[layout.basket[0]]
        raise InputError(f"{len(lost):,} lines have an item, such as {example!r}, but no basket; fill in {heading!r}")
    reading.note_left_out(int(np.count_nonzero(is_itemless & ~is_keyless)), "line", "without an item")
    rows = np.flatnonzero(is_line & ~is_itemless)
    columns: dict[str, Any] = {}
    if layout.quantity:
        distinct, codes = _in_use(*encoded(table[str(layout.quantity[0])]), rows)
        quantities = values.amounts(distinct, header[layout.quantity[0]], reading)[codes]
        reading.note_left_out(int(np.count_nonzero(quantities <= 0)), "line", "with a quantity of zero or less")
        rows, columns["quantities"] = rows[quantities > 0], quantities[quantities > 0]

    ids, baskets = _in_use(*_combined(keys, "/"), rows)
    if layout.time:
        distinct, codes = _in_use(*_moments(table, layout), rows)
        earliest = np.full(len(ids), np.iinfo(np.uint64).max)
        np.minimum.at(earliest, baskets, values.times(distinct, header[layout.time[0]], reading).view(np.uint64)[codes])
        by_time = np.argsort(earliest, kind="stable")
        ids, baskets = [ids[at] for at in by_time.tolist()], np.argsort(by_time).astype(np.int32)[baskets]
        columns["times_us"] = np.maximum(earliest[by_time].view(np.int64), NO_TIME)
    sizes = np.bincount(baskets, minlength=len(ids)).astype(np.int32)
    order = np.empty(len(rows), np.int64)
    _group(baskets, sizes.cumsum() - sizes, order)
    names, codes = _in_use(names, items, rows[order])
    if "quantities" in columns:
        columns["quantities"] = columns["quantities"][order]
    if layout.attrs:
        columns["attrs"] = _attrs(table, layout, rows, baskets, len(ids))
    block = Block.of(names, codes, sizes, ids=ids if "id" in reading.needs else None, **columns)
    return _checked(_split(block, reading.item_separator) if reading.item_separator else block, layout, reading)


def _checked(block: Block, layout: Layout, reading: Reading) -> Block:
    heading = layout.header[layout.item[0]]
    if damaged := next(filter(_DAMAGED_CODE.fullmatch, block.names), None):
        raise InputError(
            f"a spreadsheet has rounded codes in {heading!r}, such as {damaged}; export that column as text"
        )
    if len(block) > 1 and block.sizes.max() == 1 and not reading.item_separator:
        if are_lists(block.names):
            raise InputError(f"each row of {heading!r} seems to list a whole basket; name the --item-separator")
        if _ONE_LINE_EACH not in reading.notes:
            reading.notes.append(_ONE_LINE_EACH)
    return block


def _split(block: Block, separator: str) -> Block:
    pieces = pc.split_pattern(pa.array(block.names, pa.string()), separator).take(block.items)
    counts, (names, codes) = np.asarray(pc.list_value_length(pieces)), texts(pieces.flatten())
    sizes = kept_sizes(block.sizes, counts)
    kept: dict[str, Any] = {"ids": block.ids, "attrs": block.attrs, "times_us": block.times_us}
    return block_of_values(names, codes, sizes, quantities=np.repeat(block.quantities, counts), **kept)


def _moments(table: Any, layout: Layout) -> tuple[list[Any], Int32s]:
    """One column's values, or a date's and a time's as one text."""
    if len(layout.time) == 1:
        return encoded(table[str(layout.time[0])])
    parts = (texts(table[str(at)]) for at in layout.time)
    return _combined([([text.removesuffix(" 00:00:00") for text in distinct], codes) for distinct, codes in parts], " ")


def _in_use(distinct: list[Any], codes: Int32s, rows: Indexes) -> tuple[list[Any], Int32s]:
    codes = codes[rows]
    used = np.zeros(len(distinct), np.bool_)
    used[codes] = True
    if used.all():
        return distinct, codes
    return [distinct[at] for at in np.flatnonzero(used).tolist()], (used.cumsum(dtype=np.int32) - 1)[codes]


def _combined(columns: Sequence[tuple[list[str], Int32s]], glue: str) -> tuple[list[str], Int32s]:
    distinct, codes = columns[0]
    for more, more_codes in columns[1:]:
        pairs, codes = encoded(pa.array(codes.astype(np.int64) * len(more) + more_codes))
        escaped = [text.replace("/", "\\/") if glue == "/" else text for text in more]
        distinct = [f"{distinct[pair // len(more)]}{glue}{escaped[pair % len(more)]}" for pair in pairs]
    return distinct, codes


def _attrs(table: Any, layout: Layout, rows: Indexes, baskets: Indexes, total: int) -> list[dict[str, Any]]:
    """Each basket's first value that is not blank."""
    columns = []
    for at in layout.attrs.values():
        distinct, codes = texts(table[str(at)])
        cleaned = [re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", text) for text in distinct]
        is_numeric = all(_NUMBER.fullmatch(text) for text in cleaned if text and text not in values.NULLS)
        blanks = {"", *(values.NULLS if is_numeric and any(map(_NUMBER.fullmatch, cleaned)) else ())}
        filled = np.array([text not in blanks for text in cleaned], np.bool_)[codes[rows]]
        first = np.full(total, len(codes))
        np.minimum.at(first, baskets[filled], rows[filled])
        columns.append(np.array([*cleaned, None], object)[np.append(codes, len(distinct))[first]].tolist())
    return [dict(zip(layout.attrs, row, strict=True)) for row in zip(*columns, strict=True)]


def _one_hot(table: Any, layout: Layout, reading: Reading) -> Block:
    holders, is_row = [], np.zeros(len(table), np.bool_)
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
    rows, kept = np.concatenate(holders), np.flatnonzero(is_row)
    codes = np.repeat(np.arange(len(holders), dtype=np.int32), list(map(len, holders)))[np.argsort(rows, kind="stable")]
    attrs = _attrs(table, layout, kept, np.arange(len(kept)), len(kept)) if layout.attrs else None
    names, numbers = number_distinct((text_of(layout.header[at]) for at in layout.item), len(holders))
    return block_of_values(
        names, numbers[codes], np.bincount(rows, minlength=len(table))[kept].astype(np.int32), attrs=attrs
    )


def _is_bought(cell: str, heading: str) -> bool:
    if cell.lower() in (*TRUE_CELLS, *FALSE_CELLS):
        return cell.lower() in TRUE_CELLS
    try:
        return float(cell.replace(",", ".")) > 0
    except ValueError as error:
        raise InputError(f"{cell!r} in the one-hot column {heading!r} is neither yes nor no") from error


def _cells(table: Any, layout: Layout, reading: Reading) -> Block:
    """A basket a row, padded with blanks."""
    columns = [texts(table[str(at)]) for at in layout.item]
    names, renumbered = number_distinct(
        (name for distinct, _ in columns for name in distinct), sum(len(d) for d, _ in columns)
    )
    firsts = np.cumsum([0, *(len(distinct) for distinct, _ in columns)])
    codes = np.array([renumbered[first + codes] for first, (_, codes) in zip(firsts, columns, strict=False)], np.int32)
    block = block_of_values(names, codes.T.ravel(), np.full(len(table), len(columns), np.int32))
    return without_blank_rows(_split(block, reading.item_separator) if reading.item_separator else block)


@kernel
def _group(baskets: Int32s, cursors: Indexes, order: Indexes) -> None:
    for row in range(len(baskets)):
        order[cursors[baskets[row]]] = row
        cursors[baskets[row]] += 1
