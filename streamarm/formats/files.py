"""Read events from a file: JSON Lines, or one basket a line."""

import csv
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamarm.errors import InputError

LINES_TO_INSPECT = 1000
_GZIP_MAGIC = b"\x1f\x8b"
_HEADER_LINES = 5
_BASKET_HEADING = re.compile(r"(invoice|order|transaction|receipt|basket)[ _]?(id|no|number)", re.IGNORECASE)
_JSON_START = re.compile(r'\s*(\{|\[\s*(["{\d\]]|$))')


class Record(NamedTuple):
    """One event as JSON, and the line that it came from."""

    line: int
    json: bytes


def read_records(path: Path, separator: str | None = None, encoding: str = "utf-8-sig") -> Iterator[Record]:
    """`-` is standard input. Without a separator, the first lines choose one."""
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            assert isinstance(raw, io.BufferedReader)
            binary = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
            yield from _records(io.TextIOWrapper(binary, encoding), separator, path)
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding.removesuffix('-sig')} text; name its --encoding") from error
    except (OSError, EOFError, LookupError, zlib.error, csv.Error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _records(lines: Iterator[str], separator: str | None, path: Path) -> Iterator[Record]:
    head: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    if head and "\0" in head[-1]:
        raise UnicodeError
    if head and separator is None and _JSON_START.match(head[-1]):
        if re.fullmatch(r"\s*(\{\s*|\[\s*(\{.*)?)", head[-1], re.DOTALL):
            raise InputError(f"{path} is one JSON document; write one event a line (JSON Lines)")
        for number, line in enumerate(chain(head, lines), 1):
            if text := line.strip():
                yield Record(number, (f'{{"items":{text}}}' if text.startswith("[") else text).encode())
        return
    if separator is None:
        head += islice(lines, LINES_TO_INSPECT)
        separator = _separator(head, path)
    rows = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True, strict=True)
    for row in rows:
        if items := list(filter(None, map(str.strip, row))):
            if rows.line_num <= _HEADER_LINES and len(items) > 1 and any(map(_BASKET_HEADING.fullmatch, items)):
                raise InputError(f"{path} is a table with a header on line {rows.line_num}; write one basket a line")
            yield Record(rows.line_num, msgspec.json.encode({"items": items}))


def _separator(lines: list[str], path: Path) -> str:
    """The mark that most lines have; failing that, spaces between codes."""
    unquoted = [re.sub(r'"[^"]*"', "", line).strip() for line in lines]
    lines_with = {mark: sum(mark in line for line in unquoted) for mark in "\t;|,"}
    if lines_with[best := max(lines_with, key=lines_with.__getitem__)]:
        return best
    return "," if ".csv" in path.name.lower() else " "
