"""Tables with a row for each line of a receipt, as blocks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamarm.arrays import Indexes, Int32s, Mask
from streamarm.errors import InputError
from streamarm.events.block import Block
from streamarm.files import numbers, values
from streamarm.files.amounts import paid
from streamarm.files.columns import attrs_of, encoded, in_use, split_cells, texts
from streamarm.files.layout import Layout, are_lists
from streamarm.files.reading import Reading
from streamarm.mining.kernel import kernel
from streamarm.money import CURRENCY
from streamarm.times import NO_TIME

_DAMAGED_CODE = re.compile(r"\d[.,]\d+E\+\d\d")


def blocks_of_piles(piles: Iterable[Any], layout: Layout, reading: Reading) -> Iterator[Block]:
    """Each pile holds whole baskets. Whether they are line items at all is judged after the last."""
    heading, names, baskets = layout.header[layout.item[0]], set[str](), 0
    is_in_doubt = not reading.item_separator
    for pile in piles:
        block = _block_of(pile, layout, reading)
        if damaged := next(filter(_DAMAGED_CODE.fullmatch, block.names), None):
            raise InputError(
                f"a spreadsheet has rounded codes in {heading!r}, such as {damaged}; export that column as text"
            )
        if is_in_doubt := is_in_doubt and block.sizes.max(initial=0) <= 1:
            names.update(block.names)
            baskets += len(block)
        yield block
    if is_in_doubt and baskets > 1:
        if are_lists(list(names)):
            raise InputError(f"each row of {heading!r} seems to list a whole basket; name the --item-separator")
        reading.notes.append("every basket has just one line; is --basket-column right?")


def _block_of(table: Any, layout: Layout, reading: Reading) -> Block:
    header = layout.header
    names, items = texts(table[str(layout.item[0])])
    keys = [texts(table[str(at)]) for at in layout.basket]
    # Exports that were joined end to end repeat their header.
    is_line = ~(_is(*keys[0], header[layout.basket[0]]) & _is(names, items, header[layout.item[0]]))
    blanks = np.array([_is(*key, "") for key in keys])
    is_keyless = blanks.any(axis=0)
    is_itemless = _is(names, items, "")
    if len(lost := np.flatnonzero(is_keyless & ~is_itemless)):
        example, heading = names[items[lost[0]]], header[layout.basket[blanks[:, lost[0]].argmax()]]
        raise InputError(f"{len(lost):,} lines have an item, such as {example!r}, but no basket; fill in {heading!r}")
    reading.note_left_out(int(np.count_nonzero(is_itemless & ~is_keyless)), "line", "without an item")
    rows = np.flatnonzero(is_line & ~is_itemless)
    columns: dict[str, Any] = {}
    if layout.quantity:
        distinct, codes = in_use(*encoded(table[str(layout.quantity[0])]), rows)
        is_sized = "quantity" in reading.needs or bool(layout.price)
        quantities = numbers.quantities(distinct, header[layout.quantity[0]], reading, is_sized=is_sized)[codes]
        reading.note_left_out(int(np.count_nonzero(quantities <= 0)), "line", "with a quantity of zero or less")
        rows, columns["quantities"] = rows[quantities > 0], quantities[quantities > 0]

    ids, baskets = in_use(*_combined(keys, "/"), rows)
    if layout.time:
        distinct, codes = in_use(*_moments(table, layout), rows)
        earliest = np.full(len(ids), np.iinfo(np.uint64).max)
        np.minimum.at(earliest, baskets, values.times(distinct, header[layout.time[0]], reading).view(np.uint64)[codes])
        by_time = np.argsort(earliest, kind="stable")
        ids, baskets = [ids[at] for at in by_time.tolist()], np.argsort(by_time).astype(np.int32)[baskets]
        columns["times_us"] = np.maximum(earliest[by_time].view(np.int64), NO_TIME)
    sizes = np.bincount(baskets, minlength=len(ids)).astype(np.int32)
    order = np.empty(len(rows), np.int64)
    _group(baskets, sizes.cumsum() - sizes, order)
    names, codes = in_use(names, items, rows[order])
    if layout.attrs:
        columns["attrs"] = attrs_of(table, layout, rows, baskets, len(ids))
    if layout.amount or layout.price:
        columns["amounts"], currencies = paid(table, layout, rows, columns.get("quantities"), baskets, reading)
        if any(currencies):
            pairs = zip(columns.get("attrs") or [{}] * len(ids), currencies, strict=True)
            columns["attrs"] = [attrs | {CURRENCY: name} if name else attrs or None for attrs, name in pairs]
    columns |= {name: columns[name][order] for name in ("quantities", "amounts") if name in columns}
    block = Block.of(names, codes, sizes, ids=ids if "id" in reading.needs else None, **columns)
    return split_cells(block, reading.item_separator)


def _is(distinct: list[str], codes: Int32s, text: str) -> Mask:
    return np.asarray(codes == (distinct.index(text) if text in distinct else -1))


def _moments(table: Any, layout: Layout) -> tuple[list[Any], Int32s]:
    """One column's values, or a date's and a time's as one text."""
    if len(layout.time) == 1:
        return encoded(table[str(layout.time[0])])
    parts = (texts(table[str(at)]) for at in layout.time)
    return _combined([([text.removesuffix(" 00:00:00") for text in distinct], codes) for distinct, codes in parts], " ")


def _combined(columns: Sequence[tuple[list[str], Int32s]], glue: str) -> tuple[list[str], Int32s]:
    distinct, codes = columns[0]
    for more, more_codes in columns[1:]:
        pairs, codes = encoded(pa.array(codes.astype(np.int64) * len(more) + more_codes))
        escaped = [text.replace("/", "\\/") if glue == "/" else text for text in more]
        distinct = [f"{distinct[pair // len(more)]}{glue}{escaped[pair % len(more)]}" for pair in pairs]
    return distinct, codes


@kernel
def _group(baskets: Int32s, cursors: Indexes, order: Indexes) -> None:
    for row in range(len(baskets)):
        order[cursors[baskets[row]]] = row
        cursors[baskets[row]] += 1
