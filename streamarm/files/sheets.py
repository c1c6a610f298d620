"""The rows of a workbook."""

import io
from dataclasses import replace
from functools import partial
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook

from streamarm.errors import InputError
from streamarm.files.headings import key_of
from streamarm.files.layouts import layout_of
from streamarm.files.reading import Reading
from streamarm.files.text import LINES_TO_INSPECT
from streamarm.files.values import text_of

Sheet = list[list[Any]]


def rows_of_sheets(stream: io.BufferedReader, reading: Reading) -> Sheet:
    """Several sheets become one table, whose columns are matched by their headings."""
    sheets = [rows[reading.skip_rows :] for rows in _sheets(stream, reading)]
    if len(sheets) < 2:
        return next(iter(sheets), [])
    quiet = replace(reading, notes=[])
    layouts = [layout_of([list(map(text_of, row)) for row in rows[:LINES_TO_INSPECT]], quiet) for rows in sheets]
    if len({layout.kind for layout in layouts}) > 1:
        raise InputError(f"the sheets are of different kinds: {'; '.join(map(str, layouts))}")
    bodies = [rows[layout.first :] for rows, layout in zip(sheets, layouts, strict=True)]
    if layouts[0].kind == "baskets" or not layouts[0].first:
        rows = sheets[0] + [row for body in bodies[1:] for row in body]
        width = max(map(len, rows), default=0)
        return [row + [""] * (width - len(row)) for row in rows]
    same = key_of if layouts[0].kind == "lines" else str
    headings = {same(heading): heading for layout in layouts for heading in layout.header}
    joined = [list(headings.values())]
    for body, layout in zip(bodies, layouts, strict=True):
        places = {same(heading): at for at, heading in enumerate(layout.header)}
        if layout.kind == "lines" and (
            lacking := {same(layouts[0].header[at]) for at in layouts[0].columns} - places.keys()
        ):
            raise InputError(f"not every sheet has the column {headings[min(lacking)]!r}")
        joined += ([row[places[key]] if key in places else "" for key in headings] for row in body)
    return joined


def _sheets(stream: io.BufferedReader, reading: Reading) -> list[Sheet]:
    """Beside one table, sheets of a single column or row are taken for notes."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        if absent := [name for name in reading.sheet if name not in book.sheet_names]:
            raise InputError(
                f"there is no sheet {absent[0]!r}; name the --sheet: {', '.join(map(repr, book.sheet_names))}"
            )
        sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
        filled = {name: rows for name in reading.sheet or book.sheet_names if (rows := sheet(name).to_python())}
    except CalamineError as error:
        raise InputError(f"this is no spreadsheet that can be read ({error}); unpack it if it is a zip") from error
    if reading.sheet:
        return list(filled.values())
    tables = {name: rows for name, rows in filled.items() if len(rows) > 1 and len(rows[0]) > 1} or filled
    if len(tables) > 1:
        raise InputError(f"name the --sheet: {', '.join(map(repr, filled))}; repeat it to read several as one")
    if len(filled) > 1:
        reading.notes.append(f"read the sheet {next(iter(tables))!r}")
    return list(tables.values())
