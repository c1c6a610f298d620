"""Read a catalogue or a taxonomy: a header, and then a row for each product."""

import io
import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import pyarrow.parquet

from streamarm.errors import InputError
from streamarm.files import text
from streamarm.files.contents import PARQUET, SPREADSHEETS, arrow_errors, rows_of_table
from streamarm.files.frames import arrow_table, is_frame
from streamarm.files.headings import obvious
from streamarm.files.layout import ROWS_ABOVE_HEADER
from streamarm.files.numbers import money
from streamarm.files.reading import Reading
from streamarm.files.sheets import rows_of_sheets
from streamarm.files.values import text_of
from streamarm.rules.catalogue import Catalogue

_IS_NAME = re.compile(r"(name|title|description)$", re.IGNORECASE)
_IS_PRICE = re.compile(
    r"((unit|list|retail|sales?|selling|regular|variant|item|product)[ _]?)?price([ _]?\(.*\))?", re.IGNORECASE
)
_IS_COST = re.compile(
    r"((unit|item|product|default unit)[ _]?)?cost([ _]?(price|per[ _]?(item|unit)|of[ _]?goods))?([ _]?\(.*\))?",
    re.IGNORECASE,
)
# An amount, with any currency before or after it.
_PRICE = re.compile(r"[^\d.,-]{0,4}?(-?(?:[\d.,' ]*\d))\s?\D{0,4}", re.ASCII)

log = logging.getLogger(__name__)


def read_catalogue(source: Any) -> Catalogue:
    """Products are in the column that is clearly the item's, or else the first. A product's first row counts."""
    if isinstance(source, Catalogue):
        return source
    header, *rows = _rows(source)
    key = next((at for at in obvious("item", header) if not _IS_NAME.search(header[at])), 0)
    table = {row[key]: row[:key] + row[key + 1 :] for row in reversed(rows) if row[key]}
    columns = header[:key] + header[key + 1 :]
    return Catalogue(columns, table, _amounts(_IS_PRICE, columns, table), _amounts(_IS_COST, columns, table))


def _amounts(heading: re.Pattern[str], columns: Sequence[str], table: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """A cell that holds no amount, such as `on request`, is no price."""
    if (at := next((at for at, column in enumerate(columns) if heading.fullmatch(column)), None)) is None:
        return {}
    priced = {product: match[1] for product, row in table.items() if (match := _PRICE.fullmatch(row[at]))}
    try:
        numbers, _ = money(list(priced.values()), columns[at], Reading())
    except InputError as error:
        log.warning("the catalogue's prices are left out: %s; write them as 1250.00", str(error).partition(";")[0])
        return {}
    return dict(zip(priced, numbers.tolist(), strict=True))


def read_taxonomy(source: Any) -> Catalogue:
    header, *rows = found = _rows(source)
    # A path from the department down to the product is the same hierarchy.
    if obvious("item", header) == [len(header) - 1] and len({row[0] for row in rows}) < len({row[-1] for row in rows}):
        header, *rows = (row[::-1] for row in found)
    table: dict[str, Sequence[str]] = {}
    for product, *ancestors in rows:
        if product and table.setdefault(product, ancestors) != ancestors:
            raise InputError(f"the taxonomy puts {product!r} in two places; its first column must be the products")
    if len(set(header[1:])) < len(header) - 1 or not all(header[1:]):
        raise InputError("the taxonomy's header must name each level, once")
    return Catalogue(header[1:], table)


def _rows(source: Any) -> list[list[str]]:
    """Of equal length, from the header on."""
    if isinstance(source, str | os.PathLike):
        rows = _rows_of_file(Path(source))
    elif is_frame(source):
        rows = rows_of_table(arrow_table(source))
    else:
        raise InputError("a catalogue or a taxonomy is a path or a data frame")
    cells = [list(map(text_of, row)) for row in rows]
    wide = [at for at, row in enumerate(cells) if sum(map(bool, row)) > 1]
    if len(wide) < 2:
        raise InputError("a catalogue or a taxonomy needs a header, products under it, and at least one more column")
    # Titles and group headings above the header leave cells empty.
    filled = {at: sum(map(bool, cells[at])) for at in wide[:ROWS_ABOVE_HEADER]}
    is_full = filled[wide[0]] == max(filled.values())
    top = wide[0] if is_full else next((at for at in filled if obvious("item", cells[at])), wide[0])
    width = max(at for at, heading in enumerate(cells[top]) if heading) + 1
    return [(row + [""] * width)[:width] for row in cells[top:] if row is cells[top] or row != cells[top]]


def _rows_of_file(path: Path) -> Sequence[Sequence[Any]]:
    with text.opened(path) as stream:
        if stream.peek(8).startswith(SPREADSHEETS):
            return rows_of_sheets(stream, Reading())
        if stream.peek(8).startswith(PARQUET):
            with arrow_errors():
                return rows_of_table(pyarrow.parquet.read_table(io.BytesIO(stream.read())))
        lines = text.as_text(stream, None, []).readlines()
        return list(text.rows_of(lines, text.separator_of(lines[: text.LINES_TO_INSPECT], Path(".csv"))))
