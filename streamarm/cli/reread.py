"""`streamarm reread`."""

from typing import Any

import click

from streamarm.cli.query import connect, url_option
from streamarm.errors import StreamarmError
from streamarm.tabulating import Json, counted


@click.command()
@click.argument("topic")
@url_option
@click.option(
    "--from", metavar="TIME", help="From this date or time on, by Kafka's stamps; in UTC unless it has a zone."
)
@click.option("--offset", type=click.IntRange(0), metavar="N", help="From this offset on.")
@click.option("--partition", type=click.IntRange(0), metavar="N", help="Only this one. --offset can then skip ahead.")
@click.option("--all", is_flag=True, help="Also the records that were logged before. Erase their events first.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def reread(url: str, yes: bool, **query: Any) -> None:
    """Read a Kafka topic again, for the records that were rejected or skipped.

    Without --from or --offset, it is read from its oldest record. --url is that of an ingest worker.
    """
    client = connect(url)
    _, logged, passed_over = _totals(client.patiently("POST", "/v1/reread", dry_run=True, **query))
    risks = []
    if query["all"] and logged:
        risks.append(f"Log {counted(logged, 'record')} anew? Unless erased, events without a known id count twice.")
    if passed_over:
        risks.append(f"Pass over {counted(passed_over, 'record')} unread?")
    if not (yes or all(click.confirm(risk, err=True) for risk in risks)):
        raise StreamarmError("nothing was changed")
    again, logged, passed_over = _totals(client.patiently("POST", "/v1/reread", **query))
    said = [f"{counted(again, 'record')} will be read again"]
    said += [f"{passed_over:,} passed over unread"] if passed_over else []
    said += [f"{logged:,} left alone as logged before (see --all)"] if logged and not query["all"] else []
    click.echo("; ".join(said), err=True)


def _totals(answer: Json) -> list[int]:
    return [sum(each[key] for each in answer["partitions"]) for key in ("again", "logged", "passed_over")]
