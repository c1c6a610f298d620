"""`streamarm send` and `streamarm check`."""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamarm.cli import display
from streamarm.cli.display import counted, printable
from streamarm.cli.groups import reading_options, with_feed
from streamarm.cli.options import DEFAULT_ADDRESS, together
from streamarm.cli.query import connect
from streamarm.errors import StreamarmError

if TYPE_CHECKING:
    from streamarm.cli.client import Client
    from streamarm.events.event import Event
    from streamarm.files.records import Record

REJECTIONS_SHOWN = 10

_reads_a_file = together(
    click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-"),
    reading_options,
    click.option("--timezone", metavar="ZONE", help="Of times without a zone.  [default: UTC]"),
)


@click.command()
@click.option(
    "--to", "--url", envvar="STREAMARM_URL", default=f"http://{DEFAULT_ADDRESS}", help="The daemon's address."
)
@click.option("--speed", type=click.FloatRange(0, min_open=True), help="Replay by timestamps, this many times as fast.")
@click.option("--batch-size", type=click.IntRange(1, 100_000), default=10_000, help="Most events in one request.")
@_reads_a_file
def send(file: Path, to: str, speed: float | None, batch_size: int, **options: Any) -> None:
    """Send a file, or standard input, to a daemon. It reads whatever `mine` reads."""
    from streamarm.cli.batching import batches
    from streamarm.cli.progress import progress

    client, run_id, before = connect(to), uuid.uuid4().hex, None
    accepted = rejected = requests = 0
    try:
        with _records(file, options) as (records, noun), progress() as show:
            for batch in batches(_paced(records, speed) if speed else records, batch_size):
                before = before if requests else _outcomes(client)
                good = [record for record in batch if not record.fault]
                answer = client.post_events(b"\n".join([record.json for record in good]), f"{run_id}-{requests}")
                faults = [(record.place, record.fault) for record in batch if record.fault]
                faults += [(good[each["index"]].place, each["error"]) for each in answer["rejected"]]
                for place, error in faults[: max(REJECTIONS_SHOWN - rejected, 0)]:
                    click.echo(f"{noun} {place}: {printable(error)}", err=True)
                accepted, rejected, requests = accepted + answer["accepted"], rejected + len(faults), requests + 1
                show(f"{accepted:,} events sent", None)
    except StreamarmError as error:
        raise StreamarmError(
            f"{error} ({counted(accepted, 'event')} had been accepted)" if accepted else error
        ) from error
    summary = f"{counted(accepted, 'event')} accepted"
    if before is not None and (after := _outcomes(client)):
        summary += f" ({display.totals({key: total - before.get(key, 0) for key, total in after.items()})})"
    if rejected:
        raise StreamarmError(f"{summary}; {rejected:,} rejected")
    click.echo(summary, err=True)


@click.command()
@click.option("--limit", type=click.IntRange(0), default=20, help="Events to show; 0 for all.")
@_reads_a_file
def check(file: Path, limit: int, **options: Any) -> None:
    """Show the events that a sample becomes, without sending anything."""
    from streamarm.events.decoding import from_records
    from streamarm.times import now_us

    accepted = rejected = 0
    with _records(file, options) as (records, noun):
        for record in records:
            batch = from_records([record.json], now_us())
            if batch.events:
                accepted += 1
                if not limit or accepted <= limit:
                    click.echo(printable(display.json(_readable(batch.events[0]))))
            elif (rejected := rejected + 1) <= REJECTIONS_SHOWN:
                click.echo(f"{noun} {record.place}: {printable(record.fault or batch.rejections[0].error)}", err=True)
    if rejected:
        raise StreamarmError(f"{counted(accepted, 'event')} would be accepted, and {rejected:,} rejected")
    click.echo(f"{counted(accepted, 'event')} would be accepted", err=True)


def _readable(event: "Event") -> "Event":
    from msgspec.structs import replace

    from streamarm.events.event import Line
    from streamarm.times import time_us

    lines = (item if isinstance(item, Line) else Line(item) for item in event.items or ())
    bought = [line for line in lines if line.id not in (None, "") and (line.qty is None or line.qty > 0)]
    return replace(
        event,
        items=event.items and tuple(line.id if line.qty in (None, 1) else line for line in bought),
        ts=None if event.ts is None else datetime.fromtimestamp(time_us(event.ts) / 1e6, UTC),
    )


@contextmanager
def _records(file: Path, options: dict[str, Any]) -> Iterator[tuple["Iterator[Record]", str]]:
    from streamarm.files.contents import contents_of
    from streamarm.files.options import reading_of
    from streamarm.files.records import place_in, records

    reading = reading_of(with_feed(options))
    with contents_of(file, reading) as contents:
        yield records(contents, reading), place_in(contents)
    for note in reading.notes:
        click.echo(printable(note), err=True)


def _outcomes(client: "Client") -> dict[str, int] | None:
    """The default view's, of all producers. An ingest worker alone cannot tell."""
    with suppress(StreamarmError):
        return dict(client.get("/v1/status", wait=True)["outcomes"])
    return None


def _paced(records: "Iterable[Record]", speed: float) -> "Iterator[Record]":
    from streamarm.events.decoding import from_records
    from streamarm.times import now_us, time_us

    start: tuple[float, float] | None = None
    for record in records:
        for event in from_records([record.json], now_us()).events:
            if event.ts is not None:
                seconds = time_us(event.ts) / 1e6
                start = start or (seconds, time.monotonic())
                time.sleep(max((seconds - start[0]) / speed - (time.monotonic() - start[1]), 0))
        yield record
    if start is None:
        click.echo("--speed had no effect, as nothing had a time; name the --time-column", err=True)
