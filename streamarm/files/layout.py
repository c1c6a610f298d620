"""Tell from a table's first rows what it is, and which column is which."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import digits

from streamarm.errors import InputError
from streamarm.files.reading import Reading

Rows = Sequence[Sequence[str]]

ROWS_ABOVE_HEADER = 30
TRUE_CELLS = ("true", "t", "yes", "y", "x")
FALSE_CELLS = ("", "false", "f", "no", "n", "?", "nan", "na", "null")
_CODE = "(id|no|nr|num|number|code|ref)"
_ITEM = "(item|product|article|lineitem)"
_BASKET = "(basket|order|invoice|transaction|trans|txn|receipt|bill|ticket|sale|cart)"
# Within a role, an earlier pattern wins. Two columns that match the same one are ambiguous.
_HEADINGS = {
    "basket": (f"{_BASKET}{_CODE}|tid", _BASKET),
    "item": (
        f"stockcode|{_ITEM}?sku|{_ITEM}{_CODE}",
        "barcode|upc|ean|gtin",
        f"{_ITEM}(s|name|description|title)?",
        "description",
    ),
    "time": (f"{_BASKET}?(datetime|timestamp)|ts|createdat", f"{_BASKET}?date", "time"),
    "quantity": (f"{_ITEM}?(quantity|qty)", "units"),
    "currency": ("currency(code)?",),
}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d\d?)?")
_ROW_NAME = re.compile(f"(customer|client|member|user|session|store|row){_CODE}|id|index|unnamed0")
_FLAGS = frozenset(("0", "1", "0.0", "1.0", "true", "false"))


@dataclass
class Layout:
    """Data starts at row `first`. Columns are numbered from 0."""

    kind: str
    first: int = 0
    header: Sequence[str] = ()
    basket: list[int] = field(default_factory=list)
    item: list[int] = field(default_factory=list)
    time: list[int] = field(default_factory=list)
    quantity: list[int] = field(default_factory=list)
    amount: list[int] = field(default_factory=list)
    price: list[int] = field(default_factory=list)
    discount: list[int] = field(default_factory=list)
    currency: list[int] = field(default_factory=list)
    attrs: dict[str, int] = field(default_factory=dict)

    @property
    def columns(self) -> list[int]:
        return sorted({*self.basket, *self.item, *self.time, *self.numeric, *self.currency, *self.attrs.values()})

    @property
    def numeric(self) -> list[int]:
        return [*self.quantity, *self.amount, *self.price, *self.discount]

    def __str__(self) -> str:
        if self.kind != "lines":
            return {"baskets": "one basket a row", "one-hot": f"a one-hot table of {len(self.item):,} items"}[self.kind]
        roles = {"basket": self.basket, "item": self.item, "quantity": self.quantity, "time": self.time}
        roles |= {"amount": self.amount, "price": self.price}
        named = (f"{role} {' + '.join(repr(self.header[at]) for at in ats)}" for role, ats in roles.items() if ats)
        return f"line items, with {', '.join(named)}"


def key_of(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def obvious(role: str, header: Sequence[str]) -> list[int]:
    keys = list(map(key_of, header))
    matches = ([at for at, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in _HEADINGS[role])
    return next(filter(None, matches), [])


def layout_of(rows: Rows, reading: Reading, *, has_header: bool = False) -> Layout:
    """`has_header` says that the first row is a frame's column names."""
    rows = [[cell.strip() for cell in row] for row in rows]
    tops = range(1 if has_header else min(len(rows), ROWS_ABOVE_HEADER))
    if reading.layout == "lines" or (reading.layout is None and (reading.basket_column or reading.item_column)):
        return _named_lines(rows, tops, reading, has_header)
    if reading.layout is None:
        for top in tops:
            if obvious("basket", rows[top]) and obvious("item", rows[top]):
                return _lines(rows[top], top + 1, reading)
    if reading.layout != "baskets":
        for top in tops:
            if layout := _one_hot(rows, top, reading):
                return layout
        if reading.layout:
            raise InputError("this is no one-hot table: it needs a header of items, and cells such as 0 and 1")
    if reading.layout is None:
        _refuse_broken_one_hot(rows)
    width = max(map(len, rows), default=0)
    for top in tops:
        if (skipped := _numbered_header(rows, top, has_header)) is not None:
            return Layout("baskets", top + 1, rows[top], item=list(range(skipped, len(rows[top]))))
    first = int(has_header or _has_one_heading(rows))
    if reading.layout is None:
        if (top_row := _table_header(rows, tops, has_header)) is not None:
            raise InputError(
                f"this looks like a table ({_listed(rows[top_row])}): name --basket-column and --item-column, "
                "by heading or number, or pass --layout baskets or one-hot"
            )
        _question_baskets([[]] * first + rows[first:], reading)
    return Layout("baskets", first, item=list(range(width)))


def are_lists(names: Sequence[str]) -> bool:
    return 3 * sum(any(mark in name for mark in ",;|") for name in names) > len(names)


def _has_one_heading(rows: Rows) -> bool:
    cells = list(filter(None, rows[0])) if rows else []
    is_heading = len(cells) == 1 and re.fullmatch(f"({_ITEM}|{_BASKET})s?", key_of(cells[0]))
    return bool(is_heading) and not any(cells[0] in row for row in rows[1:])


def _refuse_broken_one_hot(rows: Rows) -> None:
    """Read as baskets, such a table would give rules about 0 and 1."""
    counts = [sum(cell.lower() in _FLAGS for cell in row) for row in rows]
    is_flags = [count > 2 and 2 * count > len(row) for count, row in zip(counts, rows, strict=True)]
    if 2 * sum(is_flags) > sum(map(any, rows)):
        body = rows[max(is_flags.index(True), 1) :]
        odd = next((cell for row in body for cell in row if not _is_flag(cell)), None)
        cause = f"{odd[:40]!r} is neither yes nor no" if odd else "it has no header of distinct items above its flags"
        raise InputError(
            f"this looks like a one-hot table, but {cause}; "
            "name columns that are no items with --attr-column, or pass --layout"
        )


def _is_flag(cell: str) -> bool:
    return cell.lower() in (*TRUE_CELLS, *FALSE_CELLS) or bool(_NUMBER.fullmatch(cell))


def _question_baskets(rows: Rows, reading: Reading) -> None:
    filled = [cells for row in rows if (cells := list(filter(None, row)))]
    if not reading.item_separator and set(map(len, filled)) == {1} and are_lists([cell for [cell] in filled]):
        raise InputError("each row seems to list a whole basket in one cell; name the --item-separator")
    # A title looks like baskets of items that nobody else buys.
    totals = Counter(cell for row in filled for cell in row)
    is_alone = [all(totals[cell] == 1 for cell in row if cell) for row in rows]
    above = is_alone.index(False) if False in is_alone else 0
    odd_rows = sum(alone and any(row) for alone, row in zip(is_alone[above:], rows[above:], strict=True))
    if any(map(any, rows[:above])) and len(filled) - above >= max(10, 20 * odd_rows):
        advice = f"pass --skip-rows {reading.skip_rows + above} to leave them out"
        if not any(rows[above - 1]):
            raise InputError(f"the first rows look like a title: {advice}, or --layout baskets to count them")
        reading.notes.append(f"the first rows count as baskets, but if they are a title or a header, {advice}")


def _named_lines(rows: Rows, tops: range, reading: Reading, has_header: bool) -> Layout:
    names = [*reading.basket_column, *filter(None, [reading.item_column])]
    for top in tops:
        if (
            any(key_of(name) in map(key_of, rows[top]) for name in names if has_header or not name.isdecimal())
            and sum(map(bool, rows[top])) > 1
        ):
            return _lines(rows[top], top + 1, reading)
    top = _table_header(rows, tops, has_header) or next((top for top in tops if sum(map(bool, rows[top])) > 1), 0)
    header = rows[top] if rows else []
    if names and all(map(str.isdecimal, names)) and not has_header and not _is_heading_row(rows, top):
        return _lines([f"column {at + 1}" for at in range(len(header))], top, reading)
    return _lines(header, top + 1, reading)


def _lines(header: Sequence[str], first: int, reading: Reading) -> Layout:
    def chosen(role: str, names: Sequence[str | None], is_required: bool = False) -> list[int]:
        if any(names):
            return [_column(header, name) for name in names if name and (is_required or name != "none")]
        found = obvious(role, header)
        if len(found) > 1 or (is_required and not found):
            cause = (
                f"{_listed([header[at] for at in found])} could each be"
                if found
                else f"none of {_listed(header)} is clearly"
            )
            raise InputError(f"{cause} the {role}; name --{role}-column")
        return found

    layout = Layout(
        "lines",
        first,
        header,
        chosen("basket", reading.basket_column, True),
        chosen("item", [reading.item_column], True),
    )
    layout.quantity = chosen("quantity", [reading.quantity_column])
    layout.attrs = {name: _column(header, name) for name in reading.attr_column}
    if reading.names_money:
        layout.amount = chosen("amount", [reading.amount_column or "none"])
        layout.price = chosen("price", [reading.price_column or "none"])
        layout.currency = obvious("currency", header)[:1]
    if "time" in reading.needs or reading.time_column:
        layout.time = chosen("time", reading.time_column)
        if not reading.time_column and len(layout.time) == 1 and key_of(header[layout.time[0]]).endswith("date"):
            layout.time += [at for at, heading in enumerate(header) if key_of(heading) == "time"]
    layout.time = layout.time if "time" in reading.needs else []
    return layout


def _column(header: Sequence[str], name: str) -> int:
    for same in (str.strip, key_of):
        if len(found := [at for at, heading in enumerate(header) if same(heading) == same(name)]) == 1:
            return found[0]
    if not found and name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise InputError(
        f"there is {'more than one' if found else 'no'} column {name!r}; the columns are {_listed(header)}"
    )


def _one_hot(rows: Rows, top: int, reading: Reading) -> Layout | None:
    header, body = rows[top], [row for row in rows[top + 1 :] if any(row) and row != rows[top]]
    named = [at for at, heading in enumerate(header) if heading]
    if len(named) < 2 or not body or any(any(row[len(header) :]) for row in body):
        return None
    others = {
        *obvious("basket", header),
        *obvious("time", header),
        *(at for at in named if _ROW_NAME.fullmatch(key_of(header[at]))),
        *([0] if len(body) >= 10 and len({row[0] for row in body} - _FLAGS) >= len(body) - 2 else []),
    }
    attrs = {name: _column(header, name) for name in reading.attr_column if key_of(name) in map(key_of, header)}
    items = [at for at in named if at not in others and at not in attrs.values()]
    cells = {row[at].lower() for row in body for at in items if at < len(row)} - {*TRUE_CELLS, *FALSE_CELLS}
    if len(items) < 2 or not all(map(_NUMBER.fullmatch, cells)):
        return None
    numbers = {float(cell.replace(",", ".")) for cell in cells}
    is_pivot = not all(_NUMBER.fullmatch(header[at]) for at in named) and _has_gaps(body, items)
    is_marked = all(len(row) >= len(header) for row in body) or not _NUMBER.fullmatch(header[items[-1]])
    headings = {header[at] for at in items}
    is_header = len(headings) == len(items) and not set(map(str.lower, headings)) <= {
        *_FLAGS,
        *TRUE_CELLS,
        *FALSE_CELLS,
    }
    if reading.layout or (is_header and is_marked and (numbers <= {0, 1} or is_pivot) and _has_flags(body, items)):
        return Layout("one-hot", top + 1, header, item=items, attrs=attrs)
    return None


def _has_gaps(body: Rows, items: list[int]) -> bool:
    """A table of quantities has zeros in every column. A column of ids or of first items has none."""
    gaps = [sum(at >= len(row) or row[at] in ("", "0", "0.0", "0,0") for row in body) for at in items]
    return all(gaps) and 4 * sum(gaps) > len(body) * len(items)


def _has_flags(body: Rows, items: list[int]) -> bool:
    """Baskets of products that happen to be called x and y are not flags: a table has one word for yes."""
    words = {row[at].lower() for row in body for at in items if at < len(row)}
    return len(words & {*TRUE_CELLS}) <= 1 and (len(body) > 1 or not words & {"x", "y", "t"})


def _numbered_header(rows: Rows, top: int, has_header: bool) -> int | None:
    """Whether a row reads `Item 1, Item 2, ...`; if so, the number of columns before those."""
    row = list(rows[top])
    while row and not row[-1]:
        row.pop()
    for skipped in (0, 1):
        matches = [re.fullmatch(r"(\D*)(\d{1,6})", cell) for cell in row[skipped:]]
        if len(matches) > 1 and all(matches):
            stems, numbers = zip(*((key_of(match[1]), int(match[2])) for match in matches if match), strict=True)
            is_counted = (
                len(set(stems)) == 1
                and numbers == tuple(range(numbers[0], numbers[0] + len(numbers)))
                and numbers[0] < 2
            )
            below = {cell for other in rows[top + 1 :] for cell in other[skipped:] if cell}
            alike = [
                cell for cell in below if re.fullmatch(r"\D*\d+", cell) and key_of(cell.rstrip(digits)) == stems[0]
            ]
            is_data = bool(alike) if stems[0] else bool(row[0]) and (2 * len(alike) > len(below) or below & {*row})
            is_word = re.fullmatch(f"({_ITEM}|col|column|v)?", stems[0])
            if is_counted and (has_header or (is_word and below and not is_data)):
                return skipped
    return None


def _table_header(rows: Rows, tops: range, has_header: bool) -> int | None:
    """The first row of what is more likely a table than baskets: columns of one type each, or runs of one id."""
    filled = [row for row in rows if any(row)]
    width = Counter(map(len, filled)).most_common(1)[0][0] if filled else 0
    top = next((top for top in tops if len(rows[top]) == width and 2 * sum(map(bool, rows[top])) > width), None)
    if top is None or width < 2:
        return None
    if any(obvious(role, rows[top]) for role in ("basket", "quantity")) or (
        obvious("item", rows[top]) and obvious("time", rows[top])
    ):
        return top
    body = [row for row in rows[top + 1 :] if any(row)]
    if len(body) < 3 or 10 * sum(len(row) != width or not row[0] or not row[1] for row in body) > len(body):
        return None
    numeric = _numeric_columns(body, width)
    repeats = sum(one[0] == other[0] and one[1:] != other[1:] for one, other in pairwise(body))
    is_keyed = numeric[0] and 3 * repeats >= len(body) and 20 * len({row[0] for row in body}) > len(body)
    is_mixed = any(numeric) and not all(numeric)
    return top if (is_keyed and (is_mixed or (width <= 4 and len(body) >= 20))) or _is_heading_row(rows, top) else None


def _is_heading_row(rows: Rows, top: int) -> bool:
    """It has no digits, over a column that always has."""
    body = [row for row in rows[top + 1 :] if any(row)]
    numeric = _numeric_columns(body, len(rows[top]))
    recurs = any(cell and cell in row for row in body for cell in rows[top])
    return (
        bool(body)
        and not recurs
        and any(is_numeric and not re.search(r"\d", cell) for is_numeric, cell in zip(numeric, rows[top], strict=True))
    )


def _numeric_columns(body: Rows, width: int) -> list[bool]:
    return [all(at < len(row) and re.search(r"\d", row[at]) for row in body) for at in range(width)]


def _listed(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:15]) + (", ..." if len(cells) > 15 else "")
