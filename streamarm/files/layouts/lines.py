"""Tables with a row for each line of a receipt."""

from collections.abc import Sequence

from streamarm.errors import InputError
from streamarm.files.headings import candidates, column_named, key_of, listed, matching, obvious
from streamarm.files.layout import Layout, Rows, body_of, cells_at
from streamarm.files.layouts import tables
from streamarm.files.layouts.exports import export_of, undone_in
from streamarm.files.reading import Reading

# A column of items may be this much emptier than the fullest that could be one.
_GAPS = 0.1


def found(rows: Rows, tops: range, reading: Reading) -> Layout | None:
    for top in tops:
        header, body = rows[top], body_of(rows, top)
        has_customer = reading.customer and key_of(reading.customer) in map(key_of, header)
        if export_of(header) or ((obvious("basket", header) or has_customer) and obvious("item", header)):
            layout = _lines(header, top + 1, body, reading)
            [item], ids = layout.item, cells_at(body, layout.basket[0])
            if len(body) > 3 and {*ids, *cells_at(body, item)} == {"0", "1"}:
                return None
            if not any(header[item + 1 :]) and len(set(ids)) == len(ids) and sum(any(r[item + 1 :]) for r in body) > 1:
                return Layout("baskets", top + 1, header, item=list(range(item, max(map(len, body)))))
            return layout
    return None


def named(rows: Rows, tops: range, reading: Reading, has_header: bool) -> Layout:
    names = [*reading.basket_column, *filter(None, [reading.item_column])]
    keys = {key_of(name) for name in names if has_header or not name.isdecimal()}
    wide = [top for top in tops if sum(map(bool, rows[top])) > 1]
    top = next((top for top in wide if keys & set(map(key_of, rows[top]))), None)
    if top is None:
        top = tables.top_of(rows, tops) or next(iter(wide), 0)
        if rows and names and not keys and not tables.has_headings(rows, top):
            return _lines([f"column {at + 1}" for at in range(len(rows[top]))], top, rows[top:], reading)
    return _lines(rows[top] if rows else [], top + 1, body_of(rows, top), reading)


def _lines(header: Sequence[str], first: int, body: Rows, reading: Reading) -> Layout:
    export = export_of(header)

    def chosen(role: str, names: Sequence[str | None], is_required: bool = False) -> list[int]:
        if any(names):
            return [column_named(header, name) for name in names if name and (is_required or name != "none")]
        if export.get(role) and role != "item":
            return list(export[role])
        groups = [[at] for at in export["item"]] if export and role == "item" else candidates(role, header)
        columns = _filled(groups, body, 0 if export else _GAPS if role == "item" else 1)
        if len(columns) > 1:
            raise InputError(f"{listed([header[at] for at in columns])} could each be the {role}; name --{role}-column")
        if is_required and not columns:
            raise InputError(f"none of {listed(header)} is clearly the {role}; name --{role}-column")
        return columns

    layout = Layout("lines", first, header, date_order=export.get("date_order"))
    layout.basket = chosen("basket", reading.basket_column, not reading.customer)
    layout.item = chosen("item", [reading.item_column], True)
    layout.quantity = chosen("quantity", [reading.quantity_column])
    layout.attrs = {name: column_named(header, name) for name in reading.attr_column}
    layout.modifiers = [] if reading.item_separator else export.get("modifiers", [])
    layout.undone = [each for each in undone_in(header) if each.cells.keys().isdisjoint(layout.attrs.values())]
    if export and not reading.item_column:
        layout.spare_item = [at for at in export["item"][-1:] if at not in layout.item]
    if reading.names_money:
        layout.amount = chosen("amount", [reading.amount_column or "none"])
        layout.price = chosen("price", [reading.price_column or "none"])
    elif "amount" in reading.needs and not (reading.amount_column or reading.price_column or reading.item_separator):
        layout.amount = chosen("amount", ())
        layout.price = [] if layout.amount else chosen("price", ())
    if layout.amount or layout.price:
        layout.currency = obvious("currency", header)[:1]
        layout.discount = export.get("discount", []) if layout.price == export.get("price") else []
    if "time" in reading.needs or reading.time_column:
        layout.time = chosen("time", reading.time_column)
        if not reading.time_column and len(layout.time) == 1 and key_of(header[layout.time[0]]).endswith("date"):
            layout.time += matching("time", header)
    if not layout.basket:
        layout.basket, layout.is_by_customer = [layout.attrs[str(reading.customer)], *layout.time], True
    elif len(layout.basket) == 1 and not (export or reading.layout) and _is_receipt(header[layout.basket[0]]):
        dates = layout.time if reading.time_column else obvious("time", header)
        layout.day, layout.till = dates[:1], obvious("till", header)
    layout.time = layout.time if "time" in reading.needs else []
    return layout


def _is_receipt(heading: str) -> bool:
    """A basket column that is named for a customer or a day is meant to span tills and dates."""
    return not any(obvious(role, [heading]) for role in ("customer", "time", "till"))


def _filled(groups: list[list[int]], body: Rows, gaps: float) -> list[int]:
    """The first group's columns that are filled in, but for a share of `gaps`."""
    totals = {at: sum(map(bool, cells_at(body, at))) for group in groups for at in group}
    least = max((1 - gaps) * max(totals.values(), default=0), any(totals.values()))
    return next(filter(None, ([at for at in group if totals[at] >= least] for group in groups)), [])
