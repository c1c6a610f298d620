"""`streamarm send`."""

import uuid
from pathlib import Path

import click

from streamarm.cli.display import counted, printable
from streamarm.cli.options import DEFAULT_ADDRESS
from streamarm.cli.query import connect
from streamarm.errors import InputError, StreamarmError

REJECTIONS_SHOWN = 10
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@click.option(
    "--to", "--url", envvar="STREAMARM_URL", default=f"http://{DEFAULT_ADDRESS}", help="The daemon's address."
)
@click.option("--separator", help="Between the items of a line: a character, tab or space.  [default: found in FILE]")
@click.option("--encoding", default="utf-8-sig", show_default="utf-8")
@click.option("--batch-size", type=click.IntRange(1, 100_000), default=10_000, help="Most events in one request.")
def send(file: Path, to: str, separator: str | None, encoding: str, batch_size: int) -> None:
    """Send a file, or standard input, to a daemon.

    FILE has one basket a line, or one JSON event a line, and may be gzipped.
    """
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn

    from streamarm.cli.batching import batches
    from streamarm.formats.files import read_records

    separator = separator and _SEPARATORS.get(separator.lower(), separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one character, tab or space, not {separator!r}")
    client, run_id, console = connect(to), uuid.uuid4().hex, Console(stderr=True)
    accepted = rejected = last_line = 0
    columns = SpinnerColumn(), TextColumn("{task.completed:,} events sent")
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("send", total=None)
            for batch in batches(read_records(file, separator, encoding), batch_size):
                answer = client.post_events(b"\n".join([record.json for record in batch]), f"{run_id}-{last_line}")
                for rejection in answer["rejected"][: max(REJECTIONS_SHOWN - rejected, 0)]:
                    click.echo(f"line {batch[rejection['index']].line}: {printable(rejection['error'])}", err=True)
                accepted, rejected = accepted + answer["accepted"], rejected + len(answer["rejected"])
                last_line = batch[-1].line
                progress.update(task, completed=accepted)
    except StreamarmError as error:
        if not last_line:
            raise
        raise StreamarmError(f"{error} (lines 1 to {last_line:,} were sent)") from error
    if rejected:
        raise StreamarmError(f"{counted(accepted, 'event')} accepted; {rejected:,} rejected and kept as dead letters")
    click.echo(f"{counted(accepted, 'event')} accepted", err=True)
