"""`streamarm mine` and `streamarm generate`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import click
lazy from msgspec.structs import replace

from streamarm import tabulating
from streamarm.cli import display
from streamarm.cli.groups import query_options, reading_options, view_options, with_feed
from streamarm.cli.options import setting
from streamarm.cli.output import check_targets, format_of, limit_of, result_options, tell, write_rows, written
from streamarm.errors import InputError
from streamarm.mining.registry import ALGORITHMS
from streamarm.views.spec import BatchSpec
lazy from streamarm.batch.api import Answer, Request
lazy from streamarm.batch.quest import Quest
lazy from streamarm.cli.progress import progress
lazy from streamarm.rules.overview import OVERVIEW, one_for_each_set
lazy from streamarm.rules.query import Query
lazy from streamarm.rules.table import Table
lazy from streamarm.web.report import report as report_of

FORMATS = ("table", "jsonl", "csv", "parquet", "pmml")


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@view_options(click.option, BatchSpec, "substitutes", "never_offer")
@click.option("--itemsets", "kind", type=click.Choice(["all", "closed", "maximal"]), is_flag=False, flag_value="all")
@click.option("--min-length", type=int, help="Fewest items.")
@click.option("--missing", type=int, metavar="D", help="Itemsets that baskets hold but for at most D items.")
@click.option("--min-item-count", type=int, help="With --missing: those baskets must have each item this often.")
@click.option("--top", type=int, metavar="K", help="The K commonest, with no support to choose.")
@click.option("--sample", type=int, metavar="BASKETS", help="Approximate, from this many baskets.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the sample.")
@click.option("--algorithm", type=click.Choice(ALGORITHMS, False), default="auto")
@setting("--threads", type=int, help="[default: all cores]")
@click.option("--memory", default="1GB", help="For partition, apriori-tid and apriori-hybrid.")
@click.option("--explain", is_flag=True, help="Show candidates, survivors, scans and time for each pass.")
@query_options
@result_options(FORMATS)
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
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamarm.mining.kernel").setLevel(logging.INFO)
    output, kind = format_of(output, target, FORMATS), kind or ("all" if options["missing"] else None)
    options["limit"] = limit_of(options["limit"], output, target)
    query = Query.parse({key: options.pop(key) for key in Query.__struct_fields__ if key in options})
    _check(query, kind, output, options, report)
    check_targets(output, file, target, report)
    request = Request(with_feed(options) | {"containing": () if query.any else query.items}, kind, query.used_measures)
    request.asked = query.items
    is_overview = output == "table" and not (query.sort or kind or options["top"]) and options["show"] == "strong"
    with progress() as show:
        answers = request.answers(file, advise=True, tick=lambda: show(request.stage, request.search.watch.share_done))
    totals = []
    with written(target) as out:
        tell(*request.reading.notes)
        for answer in answers:
            matches, listed, shown = _selected(answer.table, query, options["show"], bool(options["top"]), is_overview)
            totals.append(len(matches))
            if explain:
                _explain(answer.table)
            if answer.member is None:
                write_rows(shown, output, out)
                tell(_summary(matches, len(listed), len(shown)), *answer.notes)
            elif len(matches):
                _write_member(answer, shown, _summary(matches, len(listed), len(shown)), output, out)
    if answers and answers[0].member is not None:
        tell(*_summary_of_split(answers, totals, options["split_by"]))
    if report:
        with written(report) as out:
            out.write(report_of(matches, file.name, query).page)


def _check(query: Query, kind: str | None, output: str, options: dict[str, Any], report: Path | None) -> None:
    of_itemsets = type(query)(item=query.item, measures=query.measures, sort=query.sort, limit=query.limit)
    if kind and (query != of_itemsets or options["show"] != "strong" or report):
        raise InputError("of the filters, --itemsets takes only --item; and it has no --report")
    if options["split_by"] and (output not in ("table", "jsonl") or report):
        raise InputError("--split-by writes a table or jsonl; for another format, choose one value with --filter")


def _selected(table: Any, query: Query, show: str, is_top: bool, is_overview: bool) -> tuple[Any, Any, Any]:
    """The matches, those of them that the order lists, and those within the limit."""
    sort = OVERVIEW if is_overview else query.sort or ("count" if is_top or "items" in table.sides else None)
    if "items" in table.sides:
        return table, table, replace(query, sort=table.checked(sort)).page(table, show)
    matches = replace(query, sort=None).matches(table)
    listed = one_for_each_set(matches) if sort == OVERVIEW else matches
    return matches, listed, replace(query, sort=sort).page(listed, show)


def _write_member(answer: Answer, table: Table[Any], summary: str, output: str, out: IO[bytes]) -> None:
    if output == "table":
        heading = "; ".join((f"{answer.member}: {summary}", *answer.notes))
        out.write(f"\n{tabulating.printable(heading)}\n".encode())
        write_rows(table, output, out)
        return
    for chunk in table.chunks():
        out.writelines(f"{display.json({'member': answer.member, **row})}\n".encode() for row in display.as_json(chunk))


def _explain(table: Table[Any]) -> None:
    click.echo(f"{'pass':<26}{'candidates':>14}{'survivors':>12}{'scans':>8}{'seconds':>10}", err=True)
    for name, candidates, survivors, scans, seconds in table.passes:
        counted = "-" if candidates is None else f"{candidates:,}"
        click.echo(f"{name:<26}{counted:>14}{survivors:>12,}{scans:>8.2f}{seconds:>10.3f}", err=True)


def _summary(matches: Table[Any], listed: int, shown: int) -> str:
    summary = f"{matches.summary()}, at a count of {matches.min_count:,} or more"
    if listed < len(matches):
        return f"the best {shown:,} of {listed:,} sets of items, in {summary}; see --limit and --sort"
    return f"the best {shown:,} of {summary}; see --limit" if shown < len(matches) else summary


def _summary_of_split(answers: list[Answer], totals: list[int], attr: str) -> Iterator[str]:
    first, counted = answers[0].table, tabulating.counted
    baskets = counted(sum(answer.table.sets.baskets for answer in answers), first.unit)
    yield f"{counted(sum(totals), first.noun)} from {baskets}, for {counted(len(answers), 'value')} of {attr}"
    if empty := [str(answer.member) for answer, total in zip(answers, totals, strict=True) if not total]:
        yield f"no {first.noun} for {len(empty):,} of them: {', '.join(empty[:5])}{', ...' * (len(empty) > 5)}"
    if first.thresholds:
        yield f"each has thresholds chosen from its own data; --filter {attr}=VALUE mines one alone"
    if any("support_low" in answer.table.extras and answer.notes for answer in answers):
        yield "approximate: where a value has more baskets than --sample, the counts are those of a sample"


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
    baskets = Quest.named(workload, drift=drift, seed=seed).generate()
    with written(target) as out:
        for number, items in enumerate(baskets):
            line = " ".join(map(str, items)) if output == "baskets" else f'{{"id":"{seed}-{number}","items":{items}}}'
            out.write(f"{line}\n".encode())
