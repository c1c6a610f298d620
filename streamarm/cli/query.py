"""`streamarm rules`, `recommend`, `watch` and `status`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from streamarm import tabulating
from streamarm.cli import display
from streamarm.cli.groups import output_format, query_options
from streamarm.cli.options import DEFAULT_ADDRESS, setting
from streamarm.spelling import perhaps
lazy from streamarm.cli.client import Client
lazy from streamarm.rules.catalogue import Catalogue
lazy from streamarm.subscribing.subscription import subscribe


def url_option[Command: Callable[..., Any]](command: Command) -> Command:
    return setting("--url", default=f"http://{DEFAULT_ADDRESS}", help="The daemon's address.")(command)


def reads_a_view[Command: Callable[..., Any]](command: Command) -> Command:
    return url_option(setting("--view", default="default", help="The view to read.")(command))


def connect(url: str) -> Client:
    return Client(url)


@click.command()
@reads_a_view
@query_options
@click.option("--limit", type=click.IntRange(0), default=100, help="0 for all.")
@click.option("--offset", type=click.IntRange(0), default=0)
@click.option("--wait/--no-wait", default=True, help="Reflect every event that was acknowledged before now.")
@output_format("table", "jsonl", "json")
def rules(url: str, output: str, **query: Any) -> None:
    """Show a daemon's current rules."""
    client = connect(url)
    is_overview = output == "table" and not query["sort"] and query["show"] == "strong"
    answer = client.get("/v1/rules", **query | ({"sort": "overview"} if is_overview else {}))
    shown = answer["rules"]
    if output == "json":
        click.echo(display.json(answer))
        return
    if shown:
        click.echo("\n".join(tabulating.lines(shown) if output == "table" else map(display.json, shown)))
    found = tabulating.counted(answer["total"], "rule") + (display.ONE_FOR_EACH_SET if is_overview and shown else "")
    click.echo(f"{len(shown):,} of {found}; {display.headline(answer)}", err=True)
    if answer.get("thresholds"):
        click.echo(f"thresholds chosen from the data: {display.flags(answer)}", err=True)
    for text, meant in answer.get("unknown", {}).items():
        click.echo(tabulating.printable(f"no frequent item is called {text!r}{perhaps(meant)}"), err=True)
    if not answer["total"] and not client.get("/v1/status", view=query["view"])["total"]:
        needs = f"{tabulating.counted(answer['min_count'], 'basket')} and a confidence of {answer['min_confidence']:g}"
        click.echo(f"A rule needs {needs}. `streamarm run --help` lists the thresholds.", err=True)


@click.command()
@click.argument("item", nargs=-1, required=True)
@reads_a_view
@click.option("--attr", multiple=True, metavar="NAME=VALUE", help="Let what goes with this dimension count.")
@click.option("--exclude", multiple=True, metavar="ITEM", help="Do not offer this item, or a pattern such as 'BAG*'.")
@click.option("--among", metavar="GROUP", help="Offer only products of this group, such as aisle=dairy.")
@click.option("--sort", metavar="MEASURE", help="Use the strong rules alone, ranked by this.")
@click.option("--limit", type=click.IntRange(0), default=10, help="0 for all.")
@output_format("table", "jsonl")
def recommend(url: str, output: str, **query: Any) -> None:
    """Show what to offer with a cart of ITEMs."""
    answer = connect(url).get("/v1/recommend", wait=True, **query)
    found = answer["recommendations"]
    for line in (
        tabulating.lines(list(map(display.offer_row, found))) if output == "table" else map(display.json, found)
    ):
        click.echo(line)
    click.echo(tabulating.counted(len(found), "recommendation"), err=True)
    for item in answer.get("unknown", ()):
        click.echo(tabulating.printable(f"no basket in the window has {item!r}"), err=True)


@click.command()
@reads_a_view
@setting("--prefix", default="streamarm", help="For a redis:// or kafka:// address.")
@query_options
@click.option("--limit", type=click.IntRange(0), default=0, help="Follow only the best so many.")
@click.option("--catalogue", metavar="FILE", help="For display names.  [default: the daemon's, over HTTP]")
@output_format("text", "jsonl")
def watch(url: str, output: str, catalogue: Any, **query: Any) -> None:
    """Follow rules as they come and go. The address may also be Redis's or Kafka's."""
    with suppress(KeyboardInterrupt):
        if catalogue is None and output == "text" and not url.startswith(("redis", "unix", "kafka")):
            names = connect(url).get("/v1/catalogue")["names"]
            catalogue = Catalogue(["name"], {item: [name] for item, name in names.items()})
        for update in subscribe(url, catalogue=catalogue, **query):
            lists = ("rules",) if update.type == "snapshot" else ("added", "changed", "removed")
            for line in (
                display.update_lines(update)
                if output == "text"
                else [display.json(update.header | {key: list(getattr(update, key)) for key in lists})]
            ):
                click.echo(line)


@click.command()
@reads_a_view
@click.option("--wait", is_flag=True, help="Reflect every event that was acknowledged before now.")
@output_format("text", "json")
def status(url: str, output: str, **query: Any) -> None:
    """Show how fresh and how large a view is."""
    answer = connect(url).get("/v1/status", **query)
    click.echo("\n".join(display.status_lines(answer)) if output == "text" else display.json(answer))
