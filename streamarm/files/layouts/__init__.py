"""Tell a table's layout from its first rows. Each is taken on evidence; otherwise the error names the flags to pass."""

from streamarm.errors import InputError
from streamarm.files.layout import ROWS_ABOVE_HEADER, Layout, Rows
from streamarm.files.layouts import baskets, categories, foreign, lines, one_hot
from streamarm.files.reading import Reading


def layout_of(rows: Rows, reading: Reading, *, has_header: bool = False) -> Layout:
    """`has_header` says that the first row is a frame's column names."""
    rows = [[cell.strip() for cell in row] for row in rows]
    tops = range(1 if has_header else min(len(rows), ROWS_ABOVE_HEADER))
    kind = reading.layout or ("lines" if reading.basket_column or reading.item_column else None)
    if kind == "lines":
        return lines.named(rows, tops, reading, has_header)
    if kind == "categories":
        return categories.named(rows, tops, reading)
    if kind == "baskets":
        return baskets.numbered(rows, tops, reading, has_header) or baskets.named(rows, reading, has_header)
    if kind == "one-hot":
        if not (layout := one_hot.found(rows, tops, reading)):
            raise InputError("this is no one-hot table: it needs a header of items, and cells such as 0 and 1")
        return layout
    foreign.refuse_orange(rows)
    return (
        lines.found(rows, tops, reading)
        or one_hot.found(rows, tops, reading)
        or baskets.numbered(rows, tops, reading, has_header)
        or baskets.listed(rows, has_header)
        or categories.found(rows, tops, reading, has_header)
        or baskets.found(rows, reading, has_header)
    )
