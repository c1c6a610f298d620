"""`streamarm rules`, `watch` and `status`."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from streamarm.cli import display
from streamarm.cli.options import DEFAULT_ADDRESS, Command, setting

if TYPE_CHECKING:
    from streamarm.cli.client import Client


def reads_a_view(command: Command) -> Command:
    command = setting("--view", default="default", help="The view to read.")(command)
    return setting("--url", default=f"http://{DEFAULT_ADDRESS}", help="The daemon's address.")(command)


def output_format(*choices: str) -> Callable[[Command], Command]:
    return click.option("--format", "output", type=click.Choice(choices, False), default=choices[0])


def connect(url: str) -> "Client":
    from streamarm.cli.client import Client

    return Client(url)


@click.command()
@reads_a_view
@click.option("--antecedent", multiple=True, metavar="ITEM", help="Only rules with this item on the left. Repeatable.")
@click.option("--consequent", multiple=True, metavar="ITEM", help="Only rules with this item on the right. Repeatable.")
@click.option("--sort", default="lift", metavar="MEASURE", help="count, support, confidence or lift; best first.")
@click.option("--limit", type=click.IntRange(0), default=100, help="0 for all.")
@click.option("--offset", type=click.IntRange(0), default=0)
@click.option("--wait/--no-wait", default=True, help="Reflect every event that was acknowledged before now.")
@output_format("table", "jsonl", "json")
def rules(url: str, output: str, **query: Any) -> None:
    """Show a daemon's current rules."""
    answer = connect(url).get("/v1/rules", **query)
    shown = answer["rules"]
    if output == "json":
        click.echo(_json(answer))
        return
    if shown:
        click.echo("\n".join(display.rule_table(shown) if output == "table" else map(_json, shown)))
    click.echo(f"{len(shown):,} of {display.counted(answer['total'], 'rule')}; {display.headline(answer)}", err=True)
    if not answer["total"] and not query["antecedent"] and not query["consequent"]:
        needs = f"{display.counted(answer['min_count'], 'basket')} and a confidence of {answer['min_confidence']:g}"
        click.echo(f"A rule needs {needs}. `streamarm run --help` lists the thresholds.", err=True)


@click.command()
@reads_a_view
@output_format("text", "jsonl")
def watch(url: str, view: str, output: str) -> None:
    """Follow rules as they come and go."""
    with suppress(KeyboardInterrupt):
        for kind, update in connect(url).updates(view):
            for line in display.update_lines(kind, update) if output == "text" else [_json({"type": kind, **update})]:
                click.echo(line)


@click.command()
@reads_a_view
@click.option("--wait", is_flag=True, help="Reflect every event that was acknowledged before now.")
@output_format("text", "json")
def status(url: str, output: str, **query: Any) -> None:
    """Show how fresh and how large a view is."""
    answer = connect(url).get("/v1/status", **query)
    click.echo("\n".join(display.status_lines(answer)) if output == "text" else _json(answer))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
