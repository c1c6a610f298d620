"""`streamarm send` and `streamarm check`."""

import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
lazy from msgspec.structs import replace

from streamarm.cli import display
from streamarm.cli.groups import reading_options, with_feed
from streamarm.cli.options import DEFAULT_ADDRESS, setting, together
from streamarm.cli.progress import progress
from streamarm.cli.query import connect
from streamarm.errors import StreamarmError
from streamarm.tabulating import Json, counted, printable
from streamarm.views.spec import DEFAULT_VIEW
lazy from streamarm.cli.batching import batches
lazy from streamarm.cli.client import Client
lazy from streamarm.cli.lateness import advice_on_the_window, refuse_what_would_be_late
lazy from streamarm.events.decoding import from_records
lazy from streamarm.events.event import Event, Line
lazy from streamarm.files.contents import contents_of
lazy from streamarm.files.options import reading_of
lazy from streamarm.files.records import Record, place_in, records
lazy from streamarm.times import now_us, time_us

REJECTIONS_SHOWN = 10
_UNCOUNTED = {"late": "late ones", "conflict": "ones that reuse an id"}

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
@setting("--view", default=DEFAULT_VIEW, help="The view whose window and outcomes are checked.")
@click.option("--allow-late", is_flag=True, help="Send even what is older than the view's window.")
@_reads_a_file
def send(
    file: Path, to: str, view: str, speed: float | None, batch_size: int, allow_late: bool, **options: Any
) -> None:
    """Send a file, or standard input, to a daemon. It reads whatever `mine` reads."""
    client, run_id = connect(to), uuid.uuid4().hex
    accepted = rejected = 0
    outcomes: Counter[str] = Counter()
    window = None if allow_late else (_status(client, view) or {}).get("window")
    if window and file.is_file():
        refuse_what_would_be_late(window, _all_records(file, dict(options)))
    try:
        with _records(file, options) as (records, noun), progress() as show:
            for number, batch in enumerate(batches(_paced(records, speed) if speed else records, batch_size)):
                good = [record for record in batch if not record.fault]
                if window and not number and not file.is_file():
                    refuse_what_would_be_late(window, good)
                body = b"\n".join([record.json for record in good])
                answer = client.post_events(body, f"{run_id}-{number}", wait=True, view=view)
                faults = [(record.place, record.fault) for record in batch if record.fault]
                faults += [(good[each["index"]].place, each["error"]) for each in answer["rejected"]]
                for place, error in faults[: max(REJECTIONS_SHOWN - rejected, 0)]:
                    click.echo(f"{noun} {place}: {printable(error)}", err=True)
                accepted, rejected = accepted + answer["accepted"], rejected + len(faults)
                outcomes.update(answer.get("outcomes") or {"not_yet_mined": answer["accepted"]})
                show(f"{accepted:,} events sent", None)
    except StreamarmError as error:
        raise StreamarmError(
            f"{error} ({counted(accepted, 'event')} had been accepted)" if accepted else error
        ) from error
    summary = f"{counted(accepted, 'event')} accepted" + (f" ({display.totals(outcomes)})" if accepted else "")
    problems = [f"{rejected:,} rejected"] * bool(rejected)
    problems += [
        f"`streamarm export --outcome {name}` has the {noun}" for name, noun in _UNCOUNTED.items() if outcomes[name]
    ]
    if advice := advice_on_the_window(_status(client, view), outcomes):
        click.echo(advice, err=True)
    if problems:
        raise StreamarmError("; ".join([summary, *problems]))
    click.echo(summary, err=True)


@click.command()
@click.option("--limit", type=click.IntRange(0), default=20, help="Events to show; 0 for all.")
@_reads_a_file
def check(file: Path, limit: int, **options: Any) -> None:
    """Show the events that a sample becomes, without sending anything."""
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


def _readable(event: Event) -> Event:
    lines = (item if isinstance(item, Line) else Line(item) for item in event.items or ())
    bought = [line for line in lines if line.id not in (None, "") and (line.qty is None or line.qty > 0)]
    return replace(
        event,
        items=event.items and tuple(line.id if line in (Line(line.id), Line(line.id, 1)) else line for line in bought),
        ts=None if event.ts is None else datetime.fromtimestamp(time_us(event.ts) / 1e6, UTC),
    )


@contextmanager
def _records(
    file: Path, options: dict[str, Any], *, shows_notes: bool = True
) -> Iterator[tuple[Iterator[Record], str]]:
    reading = reading_of(with_feed(options))
    with contents_of(file, reading) as contents:
        yield records(contents, reading), place_in(contents)
    for note in reading.notes if shows_notes else ():
        click.echo(printable(note), err=True)


def _all_records(file: Path, options: dict[str, Any]) -> Iterator[Record]:
    with _records(file, options, shows_notes=False) as (records, _):
        yield from records


def _status(client: Client, view: str) -> Json | None:
    """An ingest worker alone cannot tell, and without a miner the answer may never come."""
    with suppress(StreamarmError):
        return dict(client.get("/v1/status", view=view, wait=client.get("/v1/status", view=view)["has_miner"]))
    return None


def _paced(records: Iterable[Record], speed: float) -> Iterator[Record]:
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
