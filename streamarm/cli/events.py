"""`streamarm export` and `streamarm erase`."""

import time
from pathlib import Path
from typing import Any

import click

from streamarm.cli.options import together
from streamarm.cli.output import written
from streamarm.cli.progress import progress
from streamarm.cli.query import connect, reads_a_view
from streamarm.errors import InputError, StreamarmError
from streamarm.tabulating import Json, counted

_selects = together(
    reads_a_view,
    click.option("--where", multiple=True, metavar="ATTR=VALUE", help="Events with this attribute."),
    click.option("--id", multiple=True, metavar="ID", help="The events of this basket."),
    click.option("--from", metavar="TIME", help="From this date or time on; in UTC unless it has a zone."),
    click.option("--until", metavar="TIME", help="Before this date or time."),
    click.option("--outcome", multiple=True, metavar="NAME", help="With this outcome in --view, as late or conflict."),
)


@click.command()
@_selects
@click.option("--output", "-o", "target", type=click.Path(path_type=Path), help="Write to this file.")
def export(url: str, target: Path | None, **selection: Any) -> None:
    """Write a daemon's events as JSON Lines, which `send` takes."""
    total = 0
    with written(target, is_archive=True) as out:
        for piece in connect(url).download("/v1/export", **selection):
            out.write(piece)
            total += piece.count(b"\n")
    click.echo(f"{counted(total, 'event')} exported", err=True)


@click.command()
@_selects
@click.option("--yes", is_flag=True, help="Do not ask.")
def erase(url: str, yes: bool, **selection: Any) -> None:
    """Take events out of a daemon for good, as if they had never been sent.

    This does not reach Kafka's topics, backups, exports or subscribers' copies.
    """
    if not any(value for name, value in selection.items() if name != "view"):
        raise InputError("say what to erase, with --where, --id, --from, --until or --outcome")
    client = connect(url)
    found = client.patiently("POST", "/v1/erase", dry_run=not yes, **selection)
    if not yes and _described(found):
        if not click.confirm(f"Erase {_described(found)} for good?", err=True):
            raise StreamarmError("nothing was erased")
        found = client.patiently("POST", "/v1/erase", before=found["position"], **selection)
    if not (_described(found) or found["erasing"]):
        raise StreamarmError("no event matches, so nothing was erased")
    with progress() as show:
        while client.patiently("GET", "/v1/status", view=selection["view"])["erasing"]:
            show("waiting for every view's miner to read the log again", None)
            time.sleep(0.1)
    click.echo(f"{_described(found)} erased" if _described(found) else "an earlier erasure is now complete", err=True)


def _described(found: Json) -> str:
    nouns = {"events": "event", "dead_letters": "dead letter", "scheduled": "scheduled event"}
    return " and ".join(counted(found[key], noun) for key, noun in nouns.items() if found[key])
