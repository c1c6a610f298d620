"""Tables with a row for each line of a receipt, as blocks."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamarm.arrays import Indexes, Int32s, Mask
from streamarm.errors import InputError
from streamarm.events.block import Block, number_distinct, objects
from streamarm.files import numbers, values
from streamarm.files.amounts import paid
from streamarm.files.columns import attrs_of, combined, encoded, in_use, split_cells, texts
from streamarm.files.layout import Layout
from streamarm.files.listed_items import are_lists
from streamarm.files.reading import Reading
from streamarm.files.receipts import days_of, sold, with_restarts
from streamarm.mining.kernel import kernel
from streamarm.money import CURRENCY
from streamarm.times import NO_TIME

_DAMAGED_CODE = re.compile(r"\d([.,]\d+)?E\+\d\d")


def blocks_of_piles(piles: Callable[[], Iterable[Any]], layout: Layout, reading: Reading) -> Iterator[Block]:
    """Each pile holds whole baskets. Whether they are line items at all is judged after the last."""
    heading, names, baskets = layout.header[layout.item[0]], set[str](), 0
    is_in_doubt = not reading.item_separator
    scoped = with_restarts(piles(), layout, reading)
    for pile in piles():
        block = _block_of(sold(pile, scoped, reading), scoped, reading)
        _check_codes(block.names, heading)
        if is_in_doubt := is_in_doubt and int(block.sizes.max(initial=0)) <= 1:
            names.update(block.names)
            baskets += len(block)
        yield block
    if is_in_doubt and baskets > 1:
        if are_lists(list(names)):
            mark = max(",;|", key="".join(names).count)
            raise InputError(
                f"each row of {heading!r} seems to list a whole basket; name the --item-separator '{mark}'"
            )
        reading.notes.append("every basket has just one line; is --basket-column right?")


def _check_codes(codes: Sequence[str], heading: str) -> None:
    if "E+" in "".join(codes) and (damaged := next(filter(_DAMAGED_CODE.fullmatch, codes), None)):
        raise InputError(
            f"a spreadsheet has rounded codes in {heading!r}, such as {damaged}; export that column as text"
        )


def _block_of(table: Any, layout: Layout, reading: Reading) -> Block:
    header = layout.header
    names, items = _items(table, layout)
    keys = [(days_of if at in layout.day else texts)(table[str(at)]) for at in layout.basket]
    _check_codes(keys[-1][0], header[layout.basket[-1]])
    # Exports that were joined end to end repeat their header.
    is_line = ~(_is(*keys[0], header[layout.basket[0]]) & _is(names, items, header[layout.item[0]]))
    blanks = np.array([_is(*key, "") for key in (keys[:1] if layout.is_by_customer else keys)])
    is_keyless = blanks.any(axis=0)
    is_itemless = _is(names, items, "")
    if layout.is_by_customer:
        reading.note_left_out(int(np.count_nonzero(is_keyless & ~is_itemless)), "line", f"without a {reading.customer}")
        is_line &= ~is_keyless
    elif len(lost := np.flatnonzero(is_keyless & ~is_itemless)):
        example, heading = names[items[lost[0]]], header[layout.basket[blanks[:, lost[0]].argmax()]]
        raise InputError(
            f"{len(lost):,} lines have an item, such as {example!r}, but no basket; fill in {heading!r}, "
            "or leave them out with --filter"
        )
    reading.note_left_out(int(np.count_nonzero(is_itemless & ~is_keyless)), "line", "without an item")
    rows = np.flatnonzero(is_line & ~is_itemless)
    columns: dict[str, Any] = {}
    if layout.quantity:
        distinct, codes = in_use(*encoded(table[str(layout.quantity[0])]), rows)
        is_sized = "quantity" in reading.needs or bool(layout.price)
        quantities = numbers.quantities(distinct, header[layout.quantity[0]], reading, is_sized=is_sized)[codes]
        reading.note_left_out(int(np.count_nonzero(quantities <= 0)), "line", "with a quantity of zero or less")
        rows, columns["quantities"] = rows[quantities > 0], quantities[quantities > 0]

    ids, baskets = in_use(*combined(keys, "/"), rows)
    if layout.time:
        distinct, codes = in_use(*_moments(table, layout), rows)
        dated = replace(reading, date_order=reading.date_order or layout.date_order)
        times_us = values.times(distinct, header[layout.time[0]], dated)
        earliest = np.full(len(ids), np.iinfo(np.uint64).max)
        np.minimum.at(earliest, baskets, times_us.view(np.uint64)[codes])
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
    for at in layout.modifiers:
        distinct, own = in_use(*texts(table[str(at)]), rows[order])
        lists = [tuple(sorted(set(filter(None, map(str.strip, text.split(",")))))) or None for text in distinct]
        columns["modifiers"] = objects(lists)[own] if any(lists) else None
    columns |= {name: columns[name][order] for name in ("quantities", "amounts") if name in columns}
    block = Block.of(names, codes, sizes, ids=ids if "id" in reading.needs else None, **columns)
    return split_cells(block, reading.item_separator)


def _items(table: Any, layout: Layout) -> tuple[list[str], Int32s]:
    names, items = texts(table[str(layout.item[0])])
    if layout.spare_item and "" in names:
        spares, codes = texts(table[str(layout.spare_item[0])])
        items = np.where(_is(names, items, ""), codes + len(names), items)
        names, renumbered = number_distinct([*names, *spares], len(names) + len(spares))
        items = renumbered[items]
    return names, items


def _is(distinct: list[str], codes: Int32s, text: str) -> Mask:
    return np.asarray(codes == (distinct.index(text) if text in distinct else -1))


def _moments(table: Any, layout: Layout) -> tuple[list[Any], Int32s]:
    """One column's values, or a date's and a time's as one text."""
    if len(layout.time) == 1:
        return encoded(table[str(layout.time[0])])
    parts = (texts(table[str(at)]) for at in layout.time)
    return combined([([text.removesuffix(" 00:00:00") for text in distinct], codes) for distinct, codes in parts], " ")


@kernel
def _group(baskets: Int32s, cursors: Indexes, order: Indexes) -> None:
    for row in range(len(baskets)):
        order[cursors[baskets[row]]] = row
        cursors[baskets[row]] += 1
