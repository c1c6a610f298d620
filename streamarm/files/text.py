"""Open a file or standard input, gzipped or not, and look at its start without using it up."""

import csv
import gzip
import io
import re
import select
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy import chardet

from streamarm.errors import InputError

HEAD_BYTES = 1 << 20
LINES_TO_INSPECT = 1000
PIPE_PATIENCE_SECONDS = 1
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """`-` is standard input. Failures to read, in the body too, become one message."""
    try:
        with ExitStack() as stack:
            # Unbuffered: a thread that waits on a pipe would hold a buffer's lock, and so abort the exit.
            stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if str(path) == "-" else None
            raw: Any = stdin or stack.enter_context(path.open("rb", buffering=0))
            stream: Any = io.BufferedReader(_Unowned(raw), HEAD_BYTES)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), HEAD_BYTES)
            yield stream
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "such").replace("charmap", "Windows-1252")
        raise InputError(f"{path} is not {encoding} text throughout; name its --encoding") from error
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def lines_to_inspect(stream: io.BufferedReader) -> int:
    """Of a pipe that is still being written, only those that have come."""
    return stream.peek().count(b"\n") if getattr(stream.raw, "is_slow", False) else LINES_TO_INSPECT


def as_text(stream: io.BufferedReader, encoding: str | None, notes: list[str]) -> io.TextIOWrapper:
    if encoding is None:
        found = chardet.detect(stream.peek(), max_bytes=HEAD_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
        if "1252" in encoding:
            notes.append("read as Windows-1252; if names look wrong, name the --encoding")
    try:
        return io.TextIOWrapper(stream, "utf-8-sig" if encoding.lower() in ("ascii", "utf-8", "utf8") else encoding)
    except LookupError as error:
        raise InputError(f"there is no encoding {encoding!r}; try utf-8, utf-16 or cp1252") from error


def separator_of(lines: list[str], path: Path) -> str:
    """The mark that most lines have, and then the one that they have equally often; failing that, spaces."""
    unquoted = [re.sub(r'"[^"]*"', "", line).strip("\n ") for line in lines]

    def evidence(mark: str) -> tuple[int, int]:
        totals = [line.count(mark) for line in unquoted if mark in line]
        return len(totals), max(map(totals.count, set(totals)), default=0)

    if evidence(best := max("\t;|,", key=evidence))[0]:
        return best
    return "," if ".csv" in path.name.lower() or ".tsv" in path.name.lower() else " "


def rows_of(lines: Iterator[str] | list[str], separator: str, *, strict: bool = True) -> Any:
    csv.field_size_limit(1 << 24)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


class Utf8(io.RawIOBase):
    """The lines that were looked at then the rest and then a tail, as bytes for Arrow."""

    def __init__(self, head: list[str], rest: io.TextIOWrapper, tail: str) -> None:
        self._head, self._rest, self._tail = "".join(head).encode(), rest, [tail]

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        while len(self._head) < size and (text := self._rest.read(size) or (self._tail and self._tail.pop())):
            self._head += text.encode()
        data, self._head = self._head[:size], self._head[size:]
        return data


class _Unowned(io.RawIOBase):
    """Gives what a pipe has so far, and leaves closing to the file's owner."""

    def __init__(self, source: Any) -> None:
        self._source, self._has_started, self.is_slow = source, False, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = got = int(self._source.readinto(buffer))
        deadline, room = time.monotonic() + PIPE_PATIENCE_SECONDS, memoryview(buffer)
        # The first read is what the format is told from, so a pipe gets a moment to fill it.
        while got and filled < len(room) and not (self._has_started or self.is_slow or self._source.seekable()):
            self.is_slow = not select.select([self._source], [], [], max(deadline - time.monotonic(), 0))[0]
            got = 0 if self.is_slow else self._source.readinto(room[filled:])
            filled += got
        self._has_started = True
        return filled
