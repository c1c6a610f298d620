"""Read a catalogue or a taxonomy: a header, and then a row for each product."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from streamarm.errors import InputError
from streamarm.files import text
from streamarm.files.contents import sheet_rows
from streamarm.files.layout import obvious
from streamarm.files.values import text_of
from streamarm.rules.catalogue import Catalogue
from streamarm.stream.taxonomy import Taxonomy


def read_catalogue(source: Any) -> Catalogue:
    """Products are in the column that is clearly the item's, or else the first. A product's first row counts."""
    if isinstance(source, Catalogue):
        return source
    header, *rows = _rows(source)
    key = next(iter(obvious("item", header)), 0) if not obvious("item", header[:1]) else 0
    key = 0 if header[key].lower() == "description" or header[key].lower().endswith(("name", "title")) else key
    table = {row[key]: row[:key] + row[key + 1 :] for row in reversed(rows) if row[key]}
    return Catalogue(header[:key] + header[key + 1 :], table)


def read_taxonomy(source: Any) -> Taxonomy:
    if isinstance(source, Taxonomy):
        return source
    header, *rows = _rows(source)
    table: dict[str, Sequence[str]] = {}
    for product, *ancestors in rows:
        if product and table.setdefault(product, ancestors) != ancestors:
            raise InputError(f"the taxonomy puts {product!r} in two places")
    if len(set(header[1:])) < len(header) - 1 or not all(header[1:]):
        raise InputError("the taxonomy's header must name each level, once")
    return Taxonomy(Catalogue(header[1:], table))


def _rows(source: Any) -> list[list[str]]:
    """Of equal length, from the header on."""
    rows: Any
    if isinstance(source, str | os.PathLike):
        with text.opened(Path(source)) as stream:
            if stream.peek(2).startswith(b"PK\x03\x04"):
                rows = sheet_rows(stream, None)
            else:
                lines = text.as_text(stream, None, []).readlines()
                rows = list(text.rows_of(lines, text.separator_of(lines[: text.LINES_TO_INSPECT], Path(".csv"))))
    elif hasattr(source, "columns") and not isinstance(source, Mapping):
        rows = [list(source.columns), *(source.rows() if hasattr(source, "rows") else source.to_numpy().tolist())]
    else:
        raise InputError("a catalogue or a taxonomy is a path or a data frame")
    cells = [list(map(text_of, row)) for row in rows]
    top = next((at for at, row in enumerate(cells) if sum(map(bool, row)) > 1), None)
    if top is None:
        raise InputError("a catalogue or a taxonomy needs a header, a column of products and at least one more")
    width = max(at for at, heading in enumerate(cells[top]) if heading) + 1
    return [(row + [""] * width)[:width] for row in cells[top:]]
