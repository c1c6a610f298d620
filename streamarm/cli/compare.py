"""`streamarm compare`."""

from pathlib import Path
from typing import Any

import click

from streamarm.cli.groups import filter_options, reading_options, view_options, with_feed
from streamarm.cli.output import check_targets, format_of, limit_of, result_options, tell, write_rows, written
from streamarm.rules.thresholds import as_flags
from streamarm.views.spec import BatchSpec
lazy from streamarm.batch import comparison
lazy from streamarm.cli.progress import progress
lazy from streamarm.rules.query import Query

FORMATS = ("table", "jsonl", "csv", "parquet")


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--a", required=True, metavar="SIDE", help="store=north, store!=north, or 2026-11-01..2026-12-01.")
@click.option("--b", required=True, metavar="SIDE", help="The other side. A span of dates leaves out its end.")
@click.option("--significant", type=float, default=0.05, metavar="LEVEL", help="The chance of any false finding.")
@view_options(click.option, BatchSpec, "split_by", "substitutes", "never_offer", "recent")
@filter_options
@click.option("--measures", multiple=True, metavar="NAMES", help="More columns, of both sides together.")
@click.option("--sort", metavar="MEASURE", help="Best first.  [default: changes of association, the surest first]")
@result_options(FORMATS)
@reading_options
def compare(file: Path, significant: float, output: str | None, target: Path | None, **options: Any) -> None:
    """Find the rules that differ between two stores or two periods.

    FILE is read as by `mine`. A change is in `association` if how the items go together differs, and in `volume` if
    only how much they sell does.
    """
    output = format_of(output, target, FORMATS)
    check_targets(output, file, target)
    options["limit"] = limit_of(options["limit"], output, target)
    query = Query.parse({key: options.pop(key) for key in Query.__struct_fields__ if key in options})
    comparison.check_measures(query.used_measures)
    with progress() as show:
        show("comparing", None)
        found = query.matches(comparison.compare(file, significant=significant, **with_feed(options)))
    shown = found.page(query)
    with written(target) as out:
        write_rows(shown, output, out)
    tell(
        *found.notes,
        f"the first {len(shown):,} of {found.summary()}; see --limit" if len(shown) < len(found) else found.summary(),
        *(
            f"{side.side}: {as_flags(side.min_count, side.min_confidence, side.max_length)}"
            + ", limited by the budget" * side.limited
            for side in (found.a, found.b)
        ),
    )
