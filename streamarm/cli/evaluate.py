"""`streamarm evaluate`."""

from pathlib import Path
from typing import Any

import click

from streamarm.cli import display
from streamarm.cli.groups import output_format, reading_options, view_options, with_feed
from streamarm.cli.output import tell
from streamarm.views.spec import BatchSpec
lazy from streamarm.batch import evaluation
lazy from streamarm.cli.progress import progress


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--limit", type=int, default=10, help="Offers for each cart.")
@click.option("--test-share", default="10%", metavar="SHARE", help="The latest baskets, which are not learnt from.")
@click.option("--tests", type=int, default=3000, help="Most of those to try.")
@click.option("--cart-size", type=int, help="Most items that a cart shows.  [default: all but the hidden one]")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the draw of baskets and hidden items.")
@output_format("table", "jsonl")
@view_options(click.option, BatchSpec, "split_by", "substitutes", "recent", "next_by", "within")
@reading_options
def evaluate(file: Path, output: str, **options: Any) -> None:
    """Back-test the offers on a file.

    They learn from its earlier baskets. One item of each later basket is hidden, and a hit is an offer of it.
    """
    with progress() as show:
        show("evaluating", None)
        result = evaluation.evaluate(file, **with_feed(options))
    tell(*result.notes)
    click.echo(repr(result) if output == "table" else "\n".join(display.json(score._asdict()) for score in result))
