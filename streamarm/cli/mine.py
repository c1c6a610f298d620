"""`streamarm mine` and `streamarm generate`."""

import logging
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from streamarm import tabulating
from streamarm.cli import display
from streamarm.cli.groups import query_options, reading_options, view_options, with_feed
from streamarm.cli.options import setting
from streamarm.cli.output import written
from streamarm.errors import InputError
from streamarm.mining.registry import ALGORITHMS
from streamarm.views.spec import BatchSpec

if TYPE_CHECKING:
    from streamarm.batch.api import Answer
    from streamarm.rules.query import Query
    from streamarm.rules.table import Table

FORMATS = ("table", "jsonl", "csv", "parquet", "pmml")
ROWS_ON_A_TERMINAL = 50


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@view_options(click.option, BatchSpec, "substitutes", "never_offer")
@click.option("--itemsets", "kind", type=click.Choice(["all", "closed", "maximal"]), is_flag=False, flag_value="all")
@click.option("--min-length", type=int, help="Fewest items.")
@click.option("--top", type=int, metavar="K", help="The K commonest, with no support to choose.")
@click.option("--sample", type=int, metavar="BASKETS", help="Approximate, from this many baskets.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the sample.")
@click.option("--algorithm", type=click.Choice(ALGORITHMS, False), default="auto")
@setting("--threads", type=int, help="[default: all cores]")
@click.option("--memory", default="1GB", help="For partition, apriori-tid and apriori-hybrid.")
@click.option("--explain", is_flag=True, help="Show candidates, survivors, scans and time for each pass.")
@query_options
@click.option("--limit", type=click.IntRange(0), help="0 for all.  [default: all; 50 for a table on a terminal]")
@click.option("--format", "output", type=click.Choice(FORMATS, False), help="[default: by --output's ending, or table]")
@click.option("--output", "-o", "target", type=click.Path(path_type=Path), help="Write to this file.")
@click.option("--report", type=click.Path(path_type=Path), metavar="FILE.html", help="Also write a page of pictures.")
@reading_options
def mine(
    file: Path,
    kind: str | None,
    output: str | None,
    target: Path | None,
    report: Path | None,
    explain: bool,
    **options: Any,
) -> None:
    """Mine a file once, with no daemon.

    FILE may hold a basket a line, line items, a one-hot table or JSON events; as CSV, xlsx or Parquet, or gzipped.
    """
    from streamarm.batch.api import Request
    from streamarm.cli.progress import progress
    from streamarm.rules.query import Query

    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamarm.mining.kernel").setLevel(logging.INFO)
    output = output or next((name for name in FORMATS if target and target.suffix == f".{name}"), "table")
    if options["limit"] is None and output == "table" and not target and sys.stdout.isatty():
        options["limit"] = ROWS_ON_A_TERMINAL
    query = Query.parse({key: options.pop(key) for key in Query.__struct_fields__ if key in options})
    _check(query, kind, output, options, file, target, report)
    request = Request(with_feed(options) | {"containing": () if query.any else query.items}, kind)
    request.asked = query.items
    is_overview = output == "table" and not (query.sort or kind or options["top"]) and options["show"] == "strong"
    with progress() as show:
        answers = request.answers(file, advise=True, tick=lambda: show(request.stage, request.search.watch.share_done))
    with written(target) as out:
        for note in request.reading.notes:
            click.echo(tabulating.printable(note), err=True)
        for answer in answers:
            matches, listed, shown = _selected(answer.table, query, options["show"], bool(options["top"]), is_overview)
            _write(shown, output, out, answer.member)
            _summarise(answer, len(shown), len(listed), len(matches), explain)
    if report:
        from streamarm.web.report import report as report_of

        with written(report) as out:
            out.write(report_of(matches, file.name).page)


def _check(
    query: "Query", kind: str | None, output: str, options: dict[str, Any], file: Path, *targets: Path | None
) -> None:
    of_itemsets = type(query)(item=query.item, measures=query.measures, sort=query.sort, limit=query.limit)
    if kind and (query != of_itemsets or options["show"] != "strong" or targets[1]):
        raise InputError("of the filters, --itemsets takes only --item; and it has no --report")
    if options["split_by"] and (output not in ("table", "jsonl") or targets[1]):
        raise InputError("--split-by writes a table or jsonl; for another format, choose one value with --filter")
    if output == "parquet" and not targets[0] and sys.stdout.isatty():
        raise InputError("Parquet is not for a terminal; name an --output file")
    if any(target and target.exists() and file.exists() and target.samefile(file) for target in targets):
        raise InputError(f"that would overwrite {file}, which is being read")


def _selected(table: Any, query: "Query", show: str, is_top: bool, is_overview: bool) -> tuple[Any, Any, Any]:
    """The matches, those of them that the order lists, and those within the limit."""
    from msgspec.structs import replace

    from streamarm.rules.overview import OVERVIEW, one_for_each_set

    sort = OVERVIEW if is_overview else query.sort or ("count" if is_top or "items" in table.sides else None)
    if "items" in table.sides:
        return table, table, replace(query, sort=table.checked(sort)).page(table, show)
    matches = replace(query, sort=None).matches(table)
    listed = one_for_each_set(matches) if sort == OVERVIEW else matches
    return matches, listed, replace(query, sort=sort).page(listed, show)


def _write(table: "Table[Any]", output: str, out: IO[bytes], member: str | None) -> None:
    from streamarm.files.writing import WRITERS

    if output == "table":
        out.write(f"\n{tabulating.printable(member)}\n".encode() if member else b"")
        for chunk in table.chunks():
            out.write("".join(f"{line}\n" for line in tabulating.lines(display.as_json(chunk))).encode())
    elif member:
        out.writelines(
            f"{display.json({'member': member, **row})}\n".encode()
            for chunk in table.chunks()
            for row in display.as_json(chunk)
        )
    else:
        WRITERS[output](table, out)
    out.flush()


def _summarise(answer: "Answer", shown: int, listed: int, total: int, explain: bool) -> None:
    table = answer.table
    if explain:
        click.echo(f"{'pass':<26}{'candidates':>14}{'survivors':>12}{'scans':>8}{'seconds':>10}", err=True)
        for name, candidates, survivors, scans, seconds in table.passes:
            counted = "-" if candidates is None else f"{candidates:,}"
            click.echo(f"{name:<26}{counted:>14}{survivors:>12,}{scans:>8.2f}{seconds:>10.3f}", err=True)
    found = tabulating.counted(total, "itemset" if "items" in table.sides else "rule")
    summary = (
        f"{found} from {tabulating.counted(table.sets.baskets, 'basket')}, at a count of {table.min_count:,} or more"
    )
    if listed < total:
        summary = f"the best {shown:,} of {listed:,} sets of items, in {summary}; see --limit and --sort"
    elif shown < total:
        summary = f"the best {shown:,} of {summary}; see --limit"
    for line in (summary, *answer.notes):
        click.echo(tabulating.printable(line), err=True)


@click.command()
@click.argument("workload", default="T10I4D100K")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--drift", type=click.FloatRange(0, 1000), default=0, help="Times over that the patterns are replaced.")
@click.option("--format", "output", type=click.Choice(["baskets", "jsonl"]), default="baskets")
@click.option("--output", "-o", "target", type=click.Path(path_type=Path), help="Write to this file.")
def generate(workload: str, seed: int, drift: float, output: str, target: Path | None) -> None:
    """Write synthetic baskets in the IBM Quest model.

    T is the mean basket, I the mean pattern and D the baskets; N items (1000) and L patterns (2000) may follow.
    """
    from streamarm.batch.quest import Quest

    baskets = Quest.named(workload, drift=drift, seed=seed).generate()
    with written(target) as out:
        for number, items in enumerate(baskets):
            line = " ".join(map(str, items)) if output == "baskets" else f'{{"id":"{seed}-{number}","items":{items}}}'
            out.write(f"{line}\n".encode())
