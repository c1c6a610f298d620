"""Evidence that rows are a table, whose columns each mean something, and not baskets."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from streamarm.files.headings import obvious
from streamarm.files.layout import Rows, body_of, cells_at

_DATE_OR_TIME = re.compile(r"\d:\d\d|\d[./-]\w+[./-]\d")
_FRACTION = re.compile(r"\d[.,]\d")


def top_of(rows: Rows, tops: range) -> int | None:
    """The first of the rows that are nearly all of one width."""
    filled = [row for row in rows if any(row)]
    width = Counter(map(len, filled)).most_common(1)[0][0] if filled else 0
    top = next((top for top in tops if len(rows[top]) == width and 2 * sum(map(bool, rows[top])) > width), None)
    if top is None or width < 2:
        return None
    body = body_of(rows, top)
    return top if _has_known_headings(rows[top]) or 10 * sum(len(row) != width for row in body) <= len(body) else None


def has_headings(rows: Rows, top: int) -> bool:
    """Known words, or words that do not come again over columns that each have values of their own."""
    header, body = rows[top], body_of(rows, top)
    if _has_known_headings(header):
        return True
    columns = [cells_at(body, at) for at in range(len(header))]
    recurs = header in rows[top + 1 :] or any(each and each in own for each, own in zip(header, columns, strict=True))
    if not body or recurs or is_padded(body, 3):
        return False
    if any(is_coded(cells) and re.fullmatch(r"\D+", heading) for heading, cells in zip(header, columns, strict=True)):
        return len(body) > 2
    is_named = all(heading or not any(cells) for heading, cells in zip(header[1:], columns[1:], strict=True))
    repeating = sum(2 * len(set(cells)) <= len(cells) and any(cells) for cells in columns)
    return (
        is_named
        and 2 * repeating >= sum(map(bool, header))
        and len(body) > 3
        and not any(map(str.isdecimal, header))
        and are_apart(body)
    )


def is_padded(body: Rows, lengths: int) -> bool:
    """Rows of several lengths, with no gap before their last cell. A table has its gaps anywhere."""
    sizes = [sum(map(bool, row)) for row in body]
    return len(set(sizes)) >= lengths and all(all(row[:size]) for row, size in zip(body, sizes, strict=True))


def is_coded(cells: Sequence[str]) -> bool:
    """Numbers, dates or ids."""
    return all(re.search(r"\d", cell) and "=" not in cell for cell in cells)


def are_apart(body: Rows) -> bool:
    """In baskets an item turns up in any column, and once in a row."""
    places = Counter(cell for cell, _ in {(cell, at) for row in body for at, cell in enumerate(row) if cell})
    cells = [cell for row in body for cell in row if cell]
    twice = sum(len(filled := list(filter(None, row))) > len(set(filled)) for row in body)
    return 2 * sum(places[cell] > 1 for cell in cells) < len(cells) or 5 * twice > len(body)


def key_in(body: Rows) -> int | None:
    """The column whose values each fill one short run of rows, as the receipts of line items do."""
    totals = {}
    for at in range(len(body[0]) if body else 0):
        cells = cells_at(body, at)
        runs = len(list(groupby(cells)))
        is_id = all(cells) and not any(_DATE_OR_TIME.search(cell) or _FRACTION.search(cell) for cell in cells)
        if is_id and runs <= 1.1 * len(set(cells)) and max(2, len(cells) / 60) <= runs <= 0.8 * len(cells):
            totals[at] = runs
    return max(totals, key=totals.__getitem__, default=None)


def as_line_items(header: Sequence[str], body: Rows) -> str:
    """The flags with the likeliest columns. Without a header they go by number."""
    width = len(header or body[0])
    columns = [cells_at(body, at) for at in range(width)]
    plain = [at for at in range(width) if not any(map(_DATE_OR_TIME.search, columns[at]))] or [0]
    plain = [at for at in plain if at not in obvious("quantity", header)] or plain

    def variety(at: int) -> tuple[bool, bool, int]:
        distinct = len(set(columns[at]))
        return not any(map(_FRACTION.search, columns[at])), distinct < len(body), distinct

    basket = obvious("basket", header)[:1]
    if not basket and obvious("customer", header):
        basket = obvious("customer", header)[:1] + obvious("time", header)[:1]
    if not basket:
        key = key_in(body)
        basket = [max([at for at in plain if is_coded(columns[at])] or plain[:1], key=variety) if key is None else key]
    others = [at for at in plain if at not in basket] or [width - 1]
    item = obvious("item", header) or [max([at for at in others if not is_coded(columns[at])] or others, key=variety)]
    flags = [*(("basket", at) for at in basket), ("item", item[0])]
    return " ".join(
        f"--{role}-column {shlex.quote(header[at]) if header and header[at] else at + 1}" for role, at in flags
    )


def _has_known_headings(header: Sequence[str]) -> bool:
    known = [role for role in ("basket", "quantity", "item", "time", "customer") if obvious(role, header)]
    return bool({"basket", "quantity"} & set(known)) or len(known) > 1
