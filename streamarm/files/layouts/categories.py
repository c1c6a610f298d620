"""Tables with a row for each case and a column for each attribute. Any other unknown table stops here."""

import shlex
from collections.abc import Sequence

from streamarm.errors import InputError
from streamarm.files.headings import column_named, listed, obvious
from streamarm.files.layout import Layout, Rows, body_of, cells_at
from streamarm.files.layouts import tables
from streamarm.files.numbers import is_number
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS

MOST_CATEGORIES = 30


def named(rows: Rows, tops: range, reading: Reading) -> Layout:
    top = tables.top_of(rows, tops) or 0
    header = rows[top] if rows else []
    attrs = {name: column_named(header, name) for name in reading.attr_column}
    ids = *(column_named(header, name) for name in reading.basket_column), *obvious("row", header)
    items = [at for at, heading in enumerate(header) if heading and at not in (*ids, *attrs.values())]
    layout = Layout("categories", top + 1, header, item=items, attrs=attrs)
    if flags := _bins(layout, body_of(rows, top)):
        reading.notes.append(f"each number is an item of its own; for ranges, pass{flags}")
    return layout


def found(rows: Rows, tops: range, reading: Reading, has_header: bool) -> Layout | None:
    """None for what may be baskets."""
    if (top := tables.top_of(rows, tops)) is None:
        return None
    header, body = rows[top], body_of(rows, top)
    if not tables.has_headings(rows, top):
        _refuse_bare_lines(list(filter(any, rows[top + has_header :])), header if has_header else ())
        return None
    layout, columns = named(rows, tops, Reading(attr_column=reading.attr_column)), f"({listed(header)})"
    totals = [len(set(cells_at(body, at))) for at in layout.item]
    is_of_lines = len(header) < 3 or any(obvious(role, header) for role in ("basket", "item", "quantity"))
    if is_of_lines or (tables.key_in(body) is not None and len(header) < 9):
        raise InputError(
            f"this looks like line items {columns}: pass {tables.as_line_items(header, body)}, if those are the "
            "basket and the item; a table of attributes needs --layout categories"
        )
    if len({cell for row in body for cell in row if cell}) <= 2:
        raise InputError(f"this looks like a one-hot table {columns} with unknown words; write 1 and 0 for yes and no")
    if max(totals, default=0) > min(MOST_CATEGORIES, len(body) / 2):
        raise InputError(
            f"this is a table {columns}: pass --layout categories{_bins(layout, body)} if a row is one case, "
            f"or {tables.as_line_items(header, body)} if it is one line of a basket"
        )
    return layout


def _refuse_bare_lines(body: Rows, header: Sequence[str]) -> None:
    if len(body) < 3 or 10 * sum(not all(row[:2]) for row in body) > len(body):
        return
    columns = [cells_at(body, at) for at in range(len(body[0]))]
    coded, key = [cells for cells in columns if tables.is_coded(cells)], tables.key_in(body)
    is_mixed = 0 < len(coded) < len(columns) and all(columns[-1]) and 2 < len(set(columns[0])) < len(body)
    is_keyed = key is not None and len(columns) <= 4 and len(body) >= (20 if coded == columns else 8)
    if (is_mixed and (key is not None or len(body) > 5)) or (is_keyed and (coded or tables.are_apart(body))):
        raise InputError(
            f"this looks like line items without known headings: pass {tables.as_line_items(header, body)}, if those "
            "are the basket and the item; if each row is a basket, pass --layout baskets"
        )


def _bins(layout: Layout, body: Rows) -> str:
    values = {at: set(cells_at(body, at)) - NULLS - {"", "?"} for at in layout.item}
    many = [
        at for at, own in values.items() if len(own) > min(MOST_CATEGORIES, len(body) / 2) and all(map(is_number, own))
    ]
    return "".join(f" --bins {shlex.quote(f'{layout.header[at]}=equal-depth:4')}" for at in many)
