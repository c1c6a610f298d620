"""One basket a row. The evidence for it is that every row and every column holds things that recur."""

import re
from collections import Counter
from collections.abc import Sequence
from string import digits

from streamarm.errors import InputError
from streamarm.files.headings import BASKET, ITEM, column_named, key_of
from streamarm.files.layout import Layout, Rows, cells_at
from streamarm.files.layouts.tables import is_coded
from streamarm.files.listed_items import are_bracketed, are_lists
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS

_PADDING = NULLS | {"<NA>", "#N/A", "n/a", "na", "NONE", "none", "-", "?", "."}
# A title may differ from the items by its capitals, words, digits or punctuation.
_MARKS = [*map(re.compile, ("[A-Z][a-z]", "[a-z]{3}", r"\w \w+ \w+ \w", r"\d{4}", ":", f"(?i)report|export|{BASKET}s"))]


def named(rows: Rows, reading: Reading, has_header: bool) -> Layout:
    """Basket columns hold no items, and nor do those before them."""
    width = max(map(len, rows), default=0)
    header = [*(rows[0] if rows else ()), *[""] * width][:width]
    is_named = [not name.isdecimal() for name in reading.basket_column]
    places = [
        column_named(header, name) if is_name else int(name) - 1
        for name, is_name in zip(reading.basket_column, is_named, strict=True)
    ]
    first = int(has_header or any(is_named) or _has_one_heading(rows))
    return _layout(rows, first, max(places, default=-1) + 1)


def found(rows: Rows, reading: Reading, has_header: bool) -> Layout:
    layout = named(rows, reading, has_header)
    body = [cells for row in rows[layout.first :] if (cells := [c for c in row if c and c not in layout.padding])]
    if not reading.item_separator and set(map(len, body)) == {1} and are_lists([cell for [cell] in body]):
        mark = max(",;|", key="".join(cell for [cell] in body).count)
        raise InputError(f"each row seems to list a whole basket in one cell; name the --item-separator '{mark}'")
    above = 0 if has_header else _title_rows(rows, layout.first)
    if ids := _id_columns([cells for row in rows[max(above, layout.first) :] if (cells := list(filter(None, row)))]):
        flags = [f"--skip-rows {reading.skip_rows + above}"] * bool(above) + [f"--layout baskets --basket-column {ids}"]
        raise InputError(f"each row starts with something that is no item, such as an id: pass {' '.join(flags)}")
    if above:
        raise InputError(
            f"the first rows look like a title or a header: pass --skip-rows {reading.skip_rows + above} "
            "to leave them out, or --layout baskets to count them"
        )
    return layout


def numbered(rows: Rows, tops: range, reading: Reading, has_header: bool) -> Layout | None:
    """Under a header that reads `Item 1, Item 2, ...`, in any language."""
    for top in () if reading.basket_column else tops:
        row = list(rows[top])
        while row and not row[-1]:
            row.pop()
        for skipped in range(min(len(row) - 1, 4)):
            if _counts_up(row, skipped, rows[top + 1 :], has_header):
                return _layout(rows, top + 1, skipped)
    return None


def listed(rows: Rows, has_header: bool) -> Layout | None:
    """Rows, or one column of them, written like `['a', 'b']` or `{a,b}`."""
    for first in range(has_header, 2):
        body = [row for row in rows[first:] if any(row)]
        for at in range(min(map(len, body), default=0)):
            is_closed = are_bracketed(cells_at(body, at))
            if is_closed or are_bracketed([",".join(filter(None, row[at:])) for row in body]):
                items = [at] if is_closed else list(range(at, max(map(len, body))))
                return Layout("baskets", first, item=items, is_bracketed=True, is_closed=is_closed)
    return None


def _layout(rows: Rows, first: int, skipped: int) -> Layout:
    body = [row[skipped:] for row in rows[first:] if any(row)]
    items = list(range(skipped, max(map(len, rows), default=0)))
    return Layout("baskets", first, rows[first - 1] if first else (), item=items, padding=_padding(body))


def _padding(body: Rows) -> frozenset[str]:
    """Words for nothing, where they fill up rows of one length. Elsewhere `NA` is a product."""
    if len(set(map(len, body))) != 1 or len(body[0]) < 2:
        return frozenset()
    last = Counter(row[-1] for row in body)
    repeated = Counter(row[-1] for row in body if row[-1] == row[-2])
    found = {word for word in (*_PADDING, "0", "-1") if repeated[word] > (word not in _PADDING)}
    for word in () if last[""] else _PADDING & last.keys():
        if all(set(row[row.index(word) :]) <= _PADDING and row[0] != word for row in body if word in row):
            found.add(word)
    return frozenset(found)


def _has_one_heading(rows: Rows) -> bool:
    cells = list(filter(None, rows[0])) if rows else []
    is_heading = len(cells) == 1 and re.fullmatch(f"({ITEM}|{BASKET})s?", key_of(cells[0]))
    return bool(is_heading) and not any(cells[0] in row for row in rows[1:])


def _counts_up(row: Sequence[str], skipped: int, below: Rows, has_header: bool) -> bool:
    matches = list(filter(None, (re.fullmatch(r"(\D*)(\d{1,6})", cell) for cell in row[skipped:])))
    stems, numbers = {key_of(match[1]) for match in matches}, [int(match[2]) for match in matches]
    if len(stems) != 1 or numbers[0] > 1 or numbers != list(range(numbers[0], numbers[0] + len(row) - skipped)):
        return False
    [stem], cells = stems, {cell for other in below for cell in other[skipped:] if cell}
    alike = [cell for cell in cells if re.fullmatch(r"\D*\d+", cell) and key_of(cell.rstrip(digits)) == stem]
    is_data = bool(alike) if stem else bool(row[0]) and (skipped or 2 * len(alike) > len(cells) or cells & {*row})
    is_word = re.fullmatch(f"({ITEM}|col|column|v)?", stem) or (len(below) > 2 and len(numbers) > 2)
    return has_header or bool(is_word and cells and not is_data)


def _title_rows(rows: Rows, first: int) -> int:
    """How many rows at the top hold only what nobody else buys, where nearly no other row does."""
    totals = Counter(cell for row in rows for cell in row)
    is_alone = [all(totals[cell] == 1 for cell in row if cell) for row in rows]
    if all(is_alone):
        return 0
    above = is_alone.index(False)
    cells = [cell for row in rows[first:above] for cell in row if cell]
    if not cells or all(map(str.isdecimal, cells)):
        return 0
    blanks = [at for at in range(first, above) if not any(rows[at]) and any(map(any, rows[first:at]))]
    rest = [alone for alone, row in zip(is_alone[above:], rows[above:], strict=True) if any(row)]
    if blanks and 2 * sum(not any(row) for row in rows[above:]) < len(rest):
        return blanks[-1] + 1
    others = [cell for row in rows[above:] for cell in row if cell]
    by_chance = (sum(totals[cell] == 1 for cell in others) / len(others)) ** len(cells)
    is_rare = len(rest) >= max(5, 20 * sum(rest)) and by_chance < 0.002
    is_unlike = any(
        all(map(mark.search, cells[:1]))
        and 30 * sum(bool(mark.search(cell)) for cell in set(others)) < len(set(others)) - 2
        for mark in _MARKS
    )
    return above if is_rare or (is_unlike and len(rest) >= 4) else 0


def _id_columns(body: Rows) -> int:
    """How many columns come before the items: dates and numbers among names, ids that never repeat, or sizes."""
    total = 0
    while len(body) >= 4 and min(map(len, body)) > total and sum(len(row) > total + 1 for row in body) > len(body) / 2:
        own, following = cells_at(body, total), list(filter(None, cells_at(body, total + 1)))
        is_unique = len(set(own)) == len(own) and (len(set(following)) / len(following)) ** len(own) < 0.002
        is_other_kind = is_coded(own) and 4 * sum(is_coded(row[-1:]) for row in body) < len(body)
        is_size = len(set(own)) > 2 and all(row[total] == str(len(row) - total - 1) for row in body)
        if not (is_unique or is_other_kind or is_size):
            break
        total += 1
    return total
