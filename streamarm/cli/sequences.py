"""`streamarm sequences`."""

import logging
from pathlib import Path
from typing import Any

import click

from streamarm.cli.groups import reading_options, with_feed
from streamarm.cli.options import setting
from streamarm.cli.output import check_targets, format_of, limit_of, result_options, tell, write_rows, written
lazy from streamarm.batch.sequences import SequenceRequest
lazy from streamarm.cli.progress import progress

FORMATS = ("table", "jsonl", "csv", "parquet")


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--by", required=True, metavar="COLUMN", help="The column or attribute that holds the customer.")
@click.option("--min-support", metavar="SHARE", help="Share of customers that a sequence must have, as 2%.")
@click.option("--min-count", type=int, help="Customers that it must have.  [default: chosen from the data]")
@click.option("--max-length", type=int, help="Most items in a sequence.")
@click.option("--max-gap", metavar="SPAN", help="From one set to the next: baskets (1 is the very next) or time (30d).")
@click.option("--closed", is_flag=True, help="Drop sequences that a longer one matches in count.")
@click.option("--min-length", type=int, help="Fewest items.")
@click.option("--min-baskets", type=int, help="Fewest sets; 2 drops what says nothing of order.")
@click.option("--item", "items", multiple=True, metavar="ITEM", help="Only sequences with this item.")
@click.option("--exclude", multiple=True, metavar="ITEM", help="Leave out this item, or a pattern such as 'BAG*'.")
@click.option("--filter", multiple=True, metavar="ATTR=VALUE", help="Only baskets with this attribute.")
@click.option("--timezone", metavar="ZONE", help="For times without a zone.  [default: UTC]")
@click.option("--catalogue", metavar="FILE", help="A table of products, with display names.")
@click.option("--max-itemsets", type=int, help="The budget of sequences.  [default: 5000000]")
@setting("--threads", type=int, help="[default: all cores]")
@result_options(FORMATS)
@reading_options
def sequences(
    file: Path, items: tuple[str, ...], limit: int | None, output: str | None, target: Path | None, **options: Any
) -> None:
    """Find what customers buy in order, over several baskets.

    FILE is read as by `mine`. A customer's baskets go by time, and then by their order in the file.
    """
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamarm.mining.kernel").setLevel(logging.INFO)
    output = format_of(output, target, FORMATS)
    check_targets(output, file, target)
    request = SequenceRequest(with_feed(options))
    with progress() as show:
        found = request.answer(file, lambda: show(request.stage, request.watch.share_done)).containing(*items)
    shown = found.best_first("count", limit_of(limit, output, target) or None)
    with written(target) as out:
        write_rows(shown, output, out)
    summary = f"{found.summary()}, at a count of {found.min_count:,} or more"
    if len(shown) < len(found):
        summary = f"the best {len(shown):,} of {summary}; see --limit"
    absent = [f"no frequent sequence has the item {item!r}" for item in items if not found.sets.items_called(item)]
    tell(summary, *found.notes, *absent)
