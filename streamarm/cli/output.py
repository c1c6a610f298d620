"""Where a command's result goes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from streamarm import tabulating
from streamarm.cli.options import together
from streamarm.errors import InputError
lazy from streamarm.files.writing import WRITERS
lazy from streamarm.rules.table import Table

ROWS_ON_A_TERMINAL = 50


@contextmanager
def written(target: Path | None, *, is_archive: bool = False) -> Iterator[IO[bytes]]:
    """A file is replaced only once the new one is whole. An archive of events is synced, and is its owner's alone."""
    if target is None:
        yield sys.stdout.buffer
        return
    try:
        if target.exists() and not target.is_file():
            with target.open("wb") as out:
                yield out
            return
        with tempfile.TemporaryDirectory(prefix=".streamarm-", dir=target.resolve().parent) as folder:
            with (draft := Path(folder, "draft")).open("wb") as out:
                yield out
                if is_archive:
                    out.flush()
                    os.fsync(out)
            if is_archive:
                draft.chmod(0o600)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target.resolve())
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error


def result_options(formats: Sequence[str]) -> Callable[[Any], Any]:
    by_ending = "[default: by --output's ending, or table]"
    return together(
        click.option(
            "--limit", type=click.IntRange(0), help="0 for all.  [default: all; 50 for a table on a terminal]"
        ),
        click.option("--format", "output", type=click.Choice(formats, False), help=by_ending),
        click.option("--output", "-o", "target", type=click.Path(path_type=Path), help="Write to this file."),
    )


def format_of(output: str | None, target: Path | None, formats: Sequence[str]) -> str:
    return output or next((name for name in formats if target and target.suffix == f".{name}"), "table")


def limit_of(limit: int | None, output: str, target: Path | None) -> int | None:
    return ROWS_ON_A_TERMINAL if limit is None and output == "table" and not target and sys.stdout.isatty() else limit


def check_targets(output: str, file: Path, *targets: Path | None) -> None:
    """The first of the targets takes the result."""
    if output == "parquet" and not targets[0] and sys.stdout.isatty():
        raise InputError("Parquet is not for a terminal; name an --output file")
    if len(named := [target.resolve() for target in targets if target]) > len(set(named)):
        raise InputError(f"{named[0].name} is named for two results; give each a file of its own")
    if any(target and target.exists() and file.exists() and target.samefile(file) for target in targets):
        raise InputError(f"that would overwrite {file}, which is being read")


def write_rows(table: Table[Any], output: str, out: IO[bytes]) -> None:
    if output == "table":
        for chunk in table.chunks():
            out.write("".join(f"{line}\n" for line in tabulating.lines(chunk.for_people())).encode())
    else:
        WRITERS[output](table, out)
    out.flush()


def tell(*lines: str) -> None:
    """Beside the result, so that a pipe gets the rows alone."""
    for line in lines:
        click.echo(tabulating.printable(line), err=True)
