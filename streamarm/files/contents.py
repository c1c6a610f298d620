"""What a file or a frame holds: rows of items, a table, or JSON messages."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
lazy import pyarrow
lazy import pyarrow.compute
lazy import pyarrow.parquet
lazy from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from streamarm.errors import InputError
from streamarm.files import text
from streamarm.files.headings import obvious
from streamarm.files.layout import Layout
from streamarm.files.layouts import foreign, layout_of
from streamarm.files.listed_items import items_in
from streamarm.files.reading import Reading
from streamarm.files.sheets import rows_of_sheets
from streamarm.files.values import text_of
lazy from streamarm.events.building import json_of

ROWS_AT_ONCE = 200_000
CELLS_TO_INSPECT = 200_000
PARQUET, SPREADSHEETS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
CARRIES_AMOUNTS = 'lists of items; there a line carries its own, as {"id": "tea", "amount": 2.5}'
# Some tills pad a name with NUL, up to its separator.
_BINARY = re.compile(r'\0[^\0,;|\t\n "]')
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(["{\[\]]|\d+\s*[,\]]\s*["\d]|\d+\]\s*$|$))')


class Cells(NamedTuple):
    """One basket a row, each with its line number."""

    rows: Iterator[tuple[int, Sequence[str]]]


class Tables(NamedTuple):
    """Arrow tables whose columns are named by number."""

    layout: Layout
    chunks: Iterator[Any]


class Lists(NamedTuple):
    """An Arrow array with a list of items for each basket."""

    lists: Any


class Messages(NamedTuple):
    """JSON events or a feed's messages, each with its line or place."""

    records: Iterator[tuple[int, bytes]]
    place: str = "line"


Contents = Cells | Tables | Lists | Messages


@contextmanager
def contents_of(path: Path, reading: Reading) -> Iterator[Contents]:
    try:
        with text.opened(path) as stream:
            start = stream.peek(8)
            if start.startswith(PARQUET):
                yield _parquet(path, stream, reading)
            elif start.startswith(SPREADSHEETS):
                yield of_rows(rows_of_sheets(stream, reading), reading)
            else:
                yield _text(stream, path, reading)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) or str(path) == "-" else f"{path}: {error}") from error


def of_rows(rows: Sequence[Sequence[Any]], reading: Reading, *, has_header: bool = False) -> Contents:
    layout = _noted(layout_of(_inspected(rows), reading, has_header=has_header), reading)
    return Tables(layout, iter([_table_of(rows[layout.first :], layout)]))


def _table_of(rows: Sequence[Sequence[Any]], layout: Layout) -> Any:
    cells = {str(at): [_cell(row[at], at in layout.numeric) for row in rows] for at in layout.columns}
    return pyarrow.table({name: pyarrow.array(column, pyarrow.string()) for name, column in cells.items()})


def of_table(table: Any, reading: Reading, more: Iterable[Any] = ()) -> Contents:
    """`more` are further Arrow tables like the first."""
    lists = [field.name for field in table.schema if hasattr(field.type, "value_field")]
    if reading.feed or ("items" in lists and {"id", "ts", "attrs"} & set(table.column_names)):
        reading.refuse_money(CARRIES_AMOUNTS)
        events = chain.from_iterable(chunk.to_pylist() for chunk in chain([table], more))
        return Messages(enumerate(map(json_of, events), 1), "row")
    if lists := [name for name in lists if reading.item_column in (None, name)]:
        if len(lists) > 1:
            raise InputError(f"{', '.join(map(repr, lists))} could each hold the items; name --item-column")
        reading.refuse_money(CARRIES_AMOUNTS)
        whole = pyarrow.concat_tables([table, *more])
        if not (reading.basket_column or reading.time_column or reading.attr_column):
            return Lists(whole[lists[0]])
        table, more, reading = _line_items(whole, lists[0]), (), replace(reading, item_column=lists[0])
    shown = table.slice(0, min(text.LINES_TO_INSPECT, CELLS_TO_INSPECT // max(table.num_columns, 1) + 2))
    layout = _noted(layout_of(_inspected(rows_of_table(shown)), reading, has_header=True), reading)
    names = list(map(str, layout.columns))
    return Tables(layout, (chunk.select(layout.columns).rename_columns(names) for chunk in chain([table], more)))


def rows_of_table(table: Any) -> list[Sequence[Any]]:
    with arrow_errors():
        return [table.column_names, *zip(*(column.to_pylist() for column in table.columns), strict=True)]


def _line_items(table: Any, lists: str) -> Any:
    """A row for each item of each list, with the list's other columns."""
    rows = table.drop_columns(lists).take(pyarrow.compute.list_parent_indices(table[lists]))
    return rows.append_column(lists, pyarrow.compute.list_flatten(table[lists]))


def _cell(value: Any, is_number: bool) -> str:
    """A true number is written so that no decimal mark can be in doubt."""
    return f"{value:.15e}" if is_number and isinstance(value, float) and value % 1 else text_of(value)


def _inspected(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [list(map(text_of, row)) for row in rows[: text.LINES_TO_INSPECT]]


def _noted(layout: Layout, reading: Reading) -> Layout:
    if layout.kind != "lines" or reading.item_separator:
        reading.refuse_money("a table with several items in a cell" if layout.kind == "lines" else str(layout))
    zone = f"; a time without a zone is read as {reading.timezone}" if layout.time else ""
    reading.notes.append(f"read as {layout}{zone}")
    return layout


def _parquet(path: Path, stream: io.BufferedReader, reading: Reading) -> Contents:
    with arrow_errors():
        is_seekable = path.is_file() and not isinstance(stream.raw, gzip.GzipFile)
        file = pyarrow.parquet.ParquetFile(path if is_seekable else io.BytesIO(stream.read()))

    def chunks() -> Iterator[Any]:
        with arrow_errors():
            yield from map(pyarrow.table, file.iter_batches(ROWS_AT_ONCE))

    rest = chunks()
    return of_table(next(rest, file.schema_arrow.empty_table()), reading, rest)


def _text(stream: io.BufferedReader, path: Path, reading: Reading) -> Contents:
    inspected, lines = text.lines_to_inspect(stream), text.as_text(stream, reading.encoding, reading.notes)
    head = ["\n" for _ in islice(lines, reading.skip_rows)]
    first = _read_on(head, lines)
    if _BINARY.search(first):
        raise InputError("this is not text, Parquet or a spreadsheet; if it is text, name its --encoding")
    is_json = _JSON_START.match(first) or {".json", ".jsonl", ".ndjson"} & set(path.suffixes)
    if reading.feed or (is_json and reading.separator is None):
        return _json(head, lines, reading)
    separator = reading.separator
    if match := re.fullmatch(r'"?sep=(.)"?\s*', first):
        separator, head[-1] = separator or match[1], "\n"
    head += islice(lines, max(inspected - len(head), 0))
    rest: Iterator[str] = lines
    if foreign.has_remarks(head, path):
        head, rest = list(map(_without_remark, head)), map(_without_remark, lines)
    separator = separator or text.separator_of(head, path)
    reader = text.rows_of(head, separator, strict=False)
    rows, ends = [], [reading.skip_rows]
    for row in islice(reader, reading.skip_rows, None):
        rows.append(row)
        ends.append(reader.line_num)
    layout = _noted(layout_of(rows, reading), reading)
    skipped = ends[layout.first] if layout.first < len(ends) else len(head)
    if layout.kind == "baskets":
        reader = text.rows_of(chain(head[skipped:], rest), separator, strict=not layout.is_bracketed)
        return Cells(_baskets(reader, skipped, layout, reading.item_separator))
    # Arrow takes a quote after a space for part of the text.
    if any(f'{separator} "' in line for line in head):
        return Tables(layout, _checked_tables(text.rows_of(chain(head[skipped:], lines), separator), layout))
    return Tables(layout, _csv_tables(head[skipped:], lines, separator, layout))


def _read_on(head: list[str], lines: io.TextIOWrapper) -> str:
    """Extend `head` to the next line that is not blank, and return that, if there is one."""
    for line in lines:
        head.append(line)
        if line.strip():
            return line
    return ""


def _without_remark(line: str) -> str:
    return "\n" if foreign.is_remark(line) else line


def _baskets(reader: Any, skipped: int, layout: Layout, item_separator: str | None) -> Iterator[tuple[int, list[str]]]:
    start = layout.item[0] if layout.item else 0
    stop, is_plain = start + 1 if layout.is_closed else None, not (start or layout.padding or layout.is_bracketed)
    try:
        for row in reader:
            cells = row if is_plain else [cell for cell in row[start:stop] if cell.strip() not in layout.padding]
            if layout.is_bracketed:
                cells = items_in(",".join(filter(None, cells)))
            elif item_separator:
                cells = item_separator.join(cells).split(item_separator)
            yield skipped + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {skipped + reader.line_num}: {error}; check its quotes and the --separator") from error


def _csv_tables(head: list[str], lines: io.TextIOWrapper, separator: str, layout: Layout) -> Iterator[Any]:
    names, uneven = list(map(str, layout.columns)), []
    # Arrow lets an open quote swallow the rest of the file, and with it this last row, which is too long.
    last = separator * len(layout.header)

    def keep_aside(row: Any) -> str:
        uneven.append(row.text)
        return "skip"

    options = (
        ReadOptions(column_names=list(map(str, range(len(layout.header)))), block_size=4 << 20, use_threads=False),
        ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=keep_aside),
        ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pyarrow.string())),
    )
    with arrow_errors():
        yield from map(pyarrow.table, open_csv(text.Utf8(head, lines, f"\n{last}\n"), *options))
    if unclosed := next((line for line in uneven if line.count('"') % 2), None):
        raise _misfit(unclosed)
    if uneven[-1:] != [last]:
        raise InputError("a quoted cell does not end; check its quotes")
    yield from _checked_tables(text.rows_of(uneven[:-1], separator, strict=False), layout)


def _checked_tables(rows: Iterator[list[str]], layout: Layout) -> Iterator[Any]:
    """Short rows are padded. A long one may have its cells in the wrong columns."""
    width = len(layout.header)
    yield _table_of([], layout)
    while padded := [row + [""] * (width - len(row)) for row in islice(rows, ROWS_AT_ONCE)]:
        if long := next((row for row in padded if any(map(str.strip, row[width:]))), None):
            raise _misfit(long[0])
        yield _table_of(padded, layout)


def _misfit(start: str) -> InputError:
    return InputError(f"the row that starts {start[:12]!r} does not fit the header; check its quotes and separators")


def _json(head: list[str], lines: io.TextIOWrapper, reading: Reading) -> Contents:
    """A first line that is JSON by itself starts JSON Lines, unless it is the one array of events or of baskets."""
    try:
        first = msgspec.json.decode(head[-1]) if head and head[-1].strip() else {}
        is_document = isinstance(first, list) and all(isinstance(each, list | dict) for each in first[:1])
        if is_document and _read_on(head, lines):
            is_document = not reading.feed and any(isinstance(each, dict) and "items" in each for each in first)
    except msgspec.DecodeError, RecursionError:
        first, is_document = None, not head[-1].rstrip().endswith("}") or head[-1].lstrip().startswith("[")
    records: Iterator[tuple[int, bytes]] = (
        (n, line.encode()) for n, each in enumerate(chain(head, lines), 1) if (line := each.strip())
    )
    if is_document:
        whole = "".join(chain(head, lines)).strip()
        try:
            chunks = msgspec.json.decode(whole if whole[0] == "[" else f"[{whole}]", type=list[msgspec.Raw])
            first = msgspec.json.decode(chunks[0]) if chunks else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"this is not valid JSON: {error}") from error
        records = enumerate((msgspec.json.format(chunk, indent=0) for chunk in chunks), 1)
    place = "event" if is_document else "line"
    if not reading.feed and isinstance(first, dict) and not first.keys() & {"items", "void"}:
        if reading.item_column or obvious("item", list(first)):
            return of_rows(_flat_rows(records), reading, has_header=True)
        if any(isinstance(value, list | dict) for key, value in first.items() if key != "attrs"):
            raise InputError("these objects have no `items`; to read another system's messages, name its --feed")
    reading.refuse_money(CARRIES_AMOUNTS)
    if reading.feed:
        return Messages(records, place)
    return Messages(((n, b'{"items":%b}' % each if each.startswith(b"[") else each) for n, each in records), place)


def _flat_rows(records: Iterator[tuple[int, bytes]]) -> list[list[Any]]:
    objects = []
    for number, record in records:
        try:
            objects.append(msgspec.json.decode(record, type=dict))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"line {number}: {error}") from error
        if any(isinstance(value, list) for key, value in objects[-1].items() if obvious("item", [key])):
            raise InputError(f"line {number} holds a list of items; call it `items`, or map it with a --feed")
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    return [keys, *(list(map(each.get, keys)) for each in objects)]


@contextmanager
def arrow_errors() -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OverflowError) as error:
        raise InputError(f"cannot be read: {str(error).splitlines()[0][:200]}") from error
