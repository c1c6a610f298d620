"""What a file or a frame holds: rows of items, a table, or JSON messages."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamarm.errors import InputError
from streamarm.files import text
from streamarm.files.layout import Layout, layout_of, obvious
from streamarm.files.reading import Reading
from streamarm.files.values import text_of

ROWS_AT_ONCE = 200_000
CELLS_TO_INSPECT = 200_000
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(["{\[\]]|\d+\s*[,\]]\s*["\d]|\d+\]\s*$|$))')


class Cells(NamedTuple):
    """One basket a row, each with its line number."""

    rows: Iterator[tuple[int, Sequence[str]]]


class Tables(NamedTuple):
    """Arrow tables whose columns are named by number."""

    layout: Layout
    parts: Iterator[Any]


class Lists(NamedTuple):
    """An Arrow array with a list of items for each basket."""

    lists: Any


class Messages(NamedTuple):
    """JSON events or a feed's messages, each with its line or place."""

    records: Iterator[tuple[int, bytes]]


Contents = Cells | Tables | Lists | Messages


@contextmanager
def contents_of(path: Path, reading: Reading) -> Iterator[Contents]:
    try:
        with text.opened(path) as stream:
            start = stream.peek(8)
            if start.startswith(b"PAR1"):
                yield _parquet(path, stream, reading)
            elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield of_rows(sheet_rows(stream, reading.sheet), reading)
            else:
                yield _text(stream, path, reading)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) or str(path) == "-" else f"{path}: {error}") from error


def sheet_rows(stream: io.BufferedReader, sheet: str | None) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        names = [name for name in book.sheet_names if sheet in (None, name)]
        filled = {name: rows for name in names if (rows := book.get_sheet_by_name(name).to_python())}
    except CalamineError as error:
        raise InputError(f"this is no spreadsheet that can be read ({error}); unpack it if it is a zip") from error
    if len(filled) > 1 or not names:
        raise InputError(f"name the --sheet: {', '.join(map(repr, filled or book.sheet_names))}")
    return next(iter(filled.values()), [])


def of_rows(rows: Sequence[Sequence[Any]], reading: Reading, *, has_header: bool = False) -> Contents:
    import pyarrow

    layout = _noted(layout_of(_inspected(rows), reading, has_header=has_header), reading)
    body = rows[layout.first :]
    return Tables(
        layout,
        iter(
            [pyarrow.table({str(at): [_cell(row[at], at in layout.quantity) for row in body] for at in layout.columns})]
        ),
    )


def of_table(table: Any, reading: Reading, more: Iterable[Any] = ()) -> Contents:
    """`more` are further Arrow tables like the first."""
    import pyarrow

    lists = [field.name for field in table.schema if hasattr(field.type, "value_field")]
    if reading.feed or ("items" in lists and {"id", "ts", "attrs"} & set(table.column_names)):
        from streamarm.formats.blocks import json_of

        events = chain.from_iterable(part.to_pylist() for part in chain([table], more))
        return Messages(enumerate(map(json_of, events), 1))
    if lists := [name for name in lists if reading.item_column in (None, name)]:
        if len(lists) > 1:
            raise InputError(f"{', '.join(map(repr, lists))} could each hold the items; name --item-column")
        return Lists(pyarrow.concat_tables([table, *more])[lists[0]])
    shown = table.slice(0, min(text.LINES_TO_INSPECT, CELLS_TO_INSPECT // max(table.num_columns, 1) + 2))
    rows = [table.column_names, *zip(*(column.to_pylist() for column in shown.columns), strict=True)]
    layout = _noted(layout_of(_inspected(rows), reading, has_header=True), reading)
    names = list(map(str, layout.columns))
    return Tables(layout, (part.select(layout.columns).rename_columns(names) for part in chain([table], more)))


def _cell(value: Any, is_quantity: bool) -> str:
    """A true number is written so that no decimal mark can be in doubt."""
    return f"{value:.15e}" if is_quantity and isinstance(value, float) and value % 1 else text_of(value)


def _inspected(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [list(map(text_of, row)) for row in rows[: text.LINES_TO_INSPECT]]


def _noted(layout: Layout, reading: Reading) -> Layout:
    zone = f"; a time without a zone is read as {reading.timezone}" if layout.time else ""
    reading.notes.append(f"read as {layout}{zone}")
    return layout


def _parquet(path: Path, stream: io.BufferedReader, reading: Reading) -> Contents:
    import pyarrow
    import pyarrow.parquet

    with _arrow_errors():
        file = pyarrow.parquet.ParquetFile(
            path if path.is_file() and path.suffix != ".gz" else io.BytesIO(stream.read())
        )

    def parts() -> Iterator[Any]:
        with _arrow_errors():
            yield from map(pyarrow.table, file.iter_batches(ROWS_AT_ONCE))

    rest = parts()
    return of_table(next(rest, file.schema_arrow.empty_table()), reading, rest)


def _text(stream: io.BufferedReader, path: Path, reading: Reading) -> Contents:
    inspected, lines = text.lines_to_inspect(stream), text.as_text(stream, reading.encoding, reading.notes)
    head: list[str] = []
    while not (head and head[-1].strip()) and (line := lines.readline()):
        head.append(line)
    first = head[-1] if head else ""
    if "\0" in first:
        raise InputError("this is not text, Parquet or a spreadsheet; if it is text, name its --encoding")
    if reading.feed or (_JSON_START.match(first) and reading.separator is None):
        return _json(head, lines, reading)
    separator = reading.separator
    if match := re.fullmatch(r'"?sep=(.)"?\s*', first):
        separator, head[-1] = separator or match[1], "\n"
    head += islice(lines, max(inspected - len(head), 0))
    separator = separator or text.separator_of(head, path)
    reader = text.rows_of(head, separator, strict=False)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    layout = _noted(layout_of(rows, reading), reading)
    skipped = ends[layout.first] if layout.first < len(ends) else len(head)
    if layout.kind != "baskets":
        return Tables(layout, _csv_tables(text.Utf8(head[skipped:], lines), separator, layout))
    reader, start = text.rows_of(chain(head[skipped:], lines), separator), layout.item[0] if layout.item else 0
    return Cells((skipped + reader.line_num, row[start:] if start else row) for row in reader)


def _csv_tables(stream: text.Utf8, separator: str, layout: Layout) -> Iterator[Any]:
    import pyarrow
    import pyarrow.csv

    names, uneven = list(map(str, layout.columns)), []

    def keep_aside(row: Any) -> str:
        uneven.append(row.text)
        return "skip"

    with _arrow_errors():
        try:
            yield from map(
                pyarrow.table,
                pyarrow.csv.open_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        column_names=list(map(str, range(len(layout.header)))), block_size=4 << 20, use_threads=False
                    ),
                    pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=keep_aside),
                    pyarrow.csv.ConvertOptions(
                        include_columns=names, column_types=dict.fromkeys(names, pyarrow.string())
                    ),
                ),
            )
        except pyarrow.ArrowInvalid as error:
            if "Empty CSV" not in str(error):
                raise
    rows = [row + [""] * len(layout.header) for row in text.rows_of(uneven, separator, strict=False)]
    for row, line in zip(rows, uneven, strict=False):
        if any(map(str.strip, row[len(layout.header) :])) or line.count('"') % 2:
            raise InputError(
                f"the row that starts {line[:12]!r} does not fit the header; check its quotes and separators"
            )
    yield pyarrow.table({str(at): pyarrow.array([row[at] for row in rows], pyarrow.string()) for at in layout.columns})


def _json(head: list[str], lines: io.TextIOWrapper, reading: Reading) -> Contents:
    """A first line that is JSON by itself starts JSON Lines, unless it is an array of events or of baskets."""
    try:
        first = msgspec.json.decode(head[-1]) if head else {}
        is_document = isinstance(first, list) and any(isinstance(each, list | dict) for each in first[:1])
    except (msgspec.DecodeError, RecursionError):
        first, is_document = None, not head[-1].rstrip().endswith("}") or head[-1].lstrip().startswith("[")
    records: Iterator[tuple[int, bytes]] = (
        (n, line.encode()) for n, each in enumerate(chain(head, lines), 1) if (line := each.strip())
    )
    if is_document:
        whole = "".join(chain(head, lines)).strip()
        try:
            parts = msgspec.json.decode(whole if whole[0] == "[" else f"[{whole}]", type=list[msgspec.Raw])
            first = msgspec.json.decode(parts[0]) if parts else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"this is not valid JSON: {error}") from error
        records = enumerate((msgspec.json.format(part, indent=0) for part in parts), 1)
    if reading.feed:
        return Messages(records)
    if isinstance(first, dict) and "items" not in first and (reading.item_column or obvious("item", list(first))):
        return of_rows(_flat_rows(records), reading, has_header=True)
    return Messages((n, b'{"items":%b}' % record if record.startswith(b"[") else record) for n, record in records)


def _flat_rows(records: Iterator[tuple[int, bytes]]) -> list[list[Any]]:
    objects = []
    for number, record in records:
        try:
            objects.append(msgspec.json.decode(record, type=dict))
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"line {number}: {error}") from error
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    return [keys, *(list(map(each.get, keys)) for each in objects)]


@contextmanager
def _arrow_errors() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except pyarrow.ArrowException as error:
        raise InputError(f"cannot be read: {str(error).splitlines()[0][:200]}") from error
