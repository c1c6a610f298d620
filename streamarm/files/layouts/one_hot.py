"""Tables with a column for each item: flags, or a pivot of quantities."""

import re
from collections.abc import Sequence

from streamarm.errors import InputError
from streamarm.files.headings import column_named, key_of, matching, obvious
from streamarm.files.layout import Layout, Rows, body_of, cells_at
from streamarm.files.layouts.tables import is_padded
from streamarm.files.numbers import is_number
from streamarm.files.reading import Reading
from streamarm.files.values import NULLS

# Also as spreadsheets write them in other languages.
_YES_AND_NO = """
    true/false t/f yes/no y/n x/? ✓/- ✔/- wahr/falsch vrai/faux verdadero/falso vero/falso verdadeiro/falso waar/onwaar
    sant/falskt sand/falsk sann/usann tosi/epätosi prawda/fałsz pravda/nepravda igaz/hamis истина/ложь ja/nein j/nee
    ja/nej ja/nei oui/non si/no sí/no sì/no sim/não sim/nao tak/nie ano/ne igen/nem kyllä/ei да/нет 是/否 はい/いいえ
"""
TRUE_CELLS = frozenset(pair.partition("/")[0] for pair in _YES_AND_NO.split())
FALSE_CELLS = frozenset(pair.partition("/")[2] for pair in _YES_AND_NO.split()) | {"", *map(str.lower, NULLS), "nan"}
TOTAL = re.compile(r"(grand|sub|eind)?tota(l|le|al)(s|général|general)?|sum(me)?|all|gesamt(ergebnis|summe)?")
_WORDS = TRUE_CELLS | FALSE_CELLS
_FLAGS = frozenset(("0", "1", "0.0", "1.0", "true", "false"))


def found(rows: Rows, tops: range, reading: Reading) -> Layout | None:
    layout = next(filter(None, (_under(rows, top, reading) for top in tops)), None)
    if not (layout or reading.layout):
        _refuse_broken(rows)
    return layout


def _under(rows: Rows, top: int, reading: Reading) -> Layout | None:
    header, body = rows[top], body_of(rows, top)
    named = [at for at, heading in enumerate(header) if heading]
    is_a_title_above = sum(sum(map(bool, row)) > 1 for row in rows[:top]) < len(body)
    if len(named) < 2 or not is_a_title_above or any(any(row[len(header) :]) for row in body):
        return None
    attrs = {name: column_named(header, name) for name in reading.attr_column if key_of(name) in map(key_of, header)}
    ids = [at for role in ("basket", "time", "row") for at in obvious(role, header) if not _is_item(cells_at(body, at))]
    ids += [column_named(header, name) for name in reading.basket_column]
    labels = set(cells_at(body, 0)) - _FLAGS - _WORDS
    ids += [0] * (len(labels) >= len(body) - 2 and (len(body) >= 10 or len(labels) == len(body) > 2))
    items = [at for at in named if at not in ids and at not in attrs.values()]
    words = {cell.lower() for at in items for cell in cells_at(body, at)}
    if len(items) < 2 or words == {""} or not all(map(is_number, words - _WORDS)):
        return None
    label = [at for at in (*obvious("row", header), 0) if at not in items][:1]
    layout = Layout("one-hot", top + 1, header, item=items, attrs=attrs, label=label)
    for at in (*matching(TOTAL.pattern, header), items[-1]):
        others = [_numbers(body, other) for other in items if other != at]
        if at in items and len(others) > 1 and _is_total(header[at], [*others, _numbers(body, at)]):
            layout.total = header[items.pop(items.index(at))]
    body = [row for row in body if not any(is_total(cell, layout) for at in label for cell in row[at : at + 1])]
    is_binary = all(number in (0, 1) for at in items for number in _numbers(body, at))
    is_pivot = not all(is_number(header[at]) for at in named) and _has_gaps(body, items) and not is_padded(body, 2)
    is_marked = all(len(row) >= len(header) for row in body) or not is_number(header[items[-1]])
    headings = {header[at] for at in items}
    is_header = len(headings) == len(items) and not set(map(str.lower, headings)) <= _FLAGS | _WORDS
    # Baskets of products that happen to be called x and y are not flags: a table has one word for yes.
    has_one_yes = len(words & TRUE_CELLS) <= 1 and (len(body) > 1 or not words & TRUE_CELLS - {"true", "yes"})
    return layout if reading.layout or (is_header and is_marked and (is_binary or is_pivot) and has_one_yes) else None


def is_total(label: str, layout: Layout) -> bool:
    return label == layout.total or bool(TOTAL.fullmatch(key_of(label)))


def _numbers(body: Rows, at: int) -> list[float]:
    cells = cells_at(body, at)
    return [float(cell.replace(",", ".")) if is_number(cell) else cell.lower() in TRUE_CELLS for cell in cells]


def _is_item(cells: Sequence[str]) -> bool:
    """Dates and baskets are sold too. An id is never blank, and 0 at most once."""
    return sum(cell.lower() in FALSE_CELLS or cell in ("0", "0.0") for cell in cells) > 1 and all(
        cell.lower() in _WORDS or (is_number(cell) and len(cell) < 5) for cell in cells
    )


def _is_total(heading: str, columns: list[list[float]]) -> bool:
    *parts, totals = columns
    sums = list(map(sum, zip(*parts, strict=True)))
    if TOTAL.fullmatch(key_of(heading)):
        return all(bool(total) == bool(own) for total, own in zip(totals, sums, strict=True))
    return max(totals) > 1 and all(abs(total - own) < 0.011 for total, own in zip(totals, sums, strict=True))


def _has_gaps(body: Rows, items: list[int]) -> bool:
    """A table of quantities has zeros in every column. A column of ids or of first items has none."""
    gaps = [_numbers(body, at).count(0) for at in items]
    return all(gaps) and 4 * sum(gaps) > len(body) * len(items)


def _is_sparse(row: Sequence[str]) -> bool:
    """A pivot's row is numbers with gaps between them, but for a cell or two."""
    filled = [at for at, cell in enumerate(row) if cell]
    numbers = sum(is_number(row[at]) for at in filled)
    return len(filled) > 1 and filled[-1] - filled[0] > len(filled) and numbers >= max(len(filled) - 2, len(filled) / 2)


def _refuse_broken(rows: Rows) -> None:
    """Read as baskets, such a table would give rules about 0 and 1."""
    counts = [sum(cell.lower() in _FLAGS for cell in row) for row in rows]
    is_flags = [
        (count > 2 and 2 * count > len(row)) or _is_sparse(row) for count, row in zip(counts, rows, strict=True)
    ]
    if 2 * sum(is_flags) <= sum(map(any, rows)):
        return
    top = max(is_flags.index(True), 1) - 1
    odd = {
        at: cell
        for row in rows[:top:-1]
        if not TOTAL.fullmatch(key_of("".join(row[:1])))
        for at, cell in enumerate(row)
        if not (cell.lower() in _WORDS or is_number(cell))
    }
    if not odd:
        cause = "it has no header of distinct items above its flags; add one, or pass --layout one-hot"
    else:
        flags = " ".join(f"--basket-column {at + 1}" for at in sorted(odd))
        cause = f"{odd[min(odd)][:40]!r} is neither yes nor no; if its column is no item, pass --layout one-hot {flags}"
    raise InputError(f"this looks like a one-hot table, but {cause}")
