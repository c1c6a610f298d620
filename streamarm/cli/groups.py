"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from streamarm.cli.options import Command, Config, config_option, together


def view_options(option: Callable[..., Any], *, min_count: int, budget: str) -> Callable[[Command], Command]:
    return together(
        option("--min-support", metavar="SHARE", help="0.01 or 1%.  [default: 1%, unless --min-count is given]"),
        option("--min-count", type=int, help=f"Baskets that an itemset must be in.  [default: {min_count}]"),
        option("--min-confidence", default="0.5", metavar="SHARE", help="0.5 or 50%."),
        option("--max-length", type=int, help="Most items in a rule."),
        option("--max-consequent", type=int, help="Most items in a consequent."),
        option("--max-itemsets", type=int, help=f"The budget of itemsets.  [default: {budget}]"),
        option("--max-rules", type=int, help=f"The budget of rules.  [default: {budget}]"),
        option("--exclude", multiple=True, metavar="ITEM", help="Leave out this item, or a pattern such as 'BAG*'."),
        option("--filter", multiple=True, metavar="ATTR=VALUE", help="Only baskets with this attribute."),
        option("--split-by", metavar="ATTR", help="Rules for each value of this attribute."),
        option("--group-by", metavar="ATTR", help="A basket is all that one value, such as a customer, bought."),
        option("--period", metavar="DURATION", help="With --group-by: in each period of this length."),
        option(
            "--timezone", metavar="ZONE", help="For hours, weekdays, periods and times without a zone.  [default: UTC]"
        ),
        option("--taxonomy", metavar="FILE", help="Each item and then its ancestors, nearest first, under a header."),
        option("--within-levels", is_flag=True, help="Keep each rule to one level of the taxonomy."),
        option("--supports", multiple=True, metavar="NAME=SHARE", help="Another support for a level, group or item."),
        option("--dimensions", multiple=True, metavar="ATTR", help="Let this attribute, hour or weekday be an item."),
        option(
            "--bins",
            multiple=True,
            metavar="ATTR=BINS",
            help="age=20,30,40, age=equal-depth:4 or quantity=clustered:3.",
        ),
        option("--recent", metavar="SPAN", help="Find emerging and fading rules in this last part of the window."),
        option("--catalogue", metavar="FILE", help="A table of products, with display names and groups."),
    )


reading_options: Callable[[Any], Any] = together(
    click.option("--layout", type=click.Choice(["baskets", "lines", "one-hot"]), help="[default: found in FILE]"),
    click.option("--basket-column", multiple=True, metavar="NAME", help="Repeat it for an id of several columns."),
    click.option("--item-column", metavar="NAME"),
    click.option("--time-column", multiple=True, metavar="NAME", help="Twice for a date and a time; or none."),
    click.option("--quantity-column", metavar="NAME", help="Lines with zero or less are no purchases; or none."),
    click.option("--attr-column", multiple=True, metavar="NAME", help="Keep this column as an attribute."),
    click.option("--separator", help="A character, tab or space.  [default: found in FILE]"),
    click.option("--item-separator", help="Between items that share a cell."),
    click.option("--encoding", help="[default: UTF-8, UTF-16 or Windows-1252, as found]"),
    click.option("--sheet", help="Of a workbook with several."),
    click.option("--skip-rows", type=click.IntRange(0), help="Rows above the baskets, such as a title."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], False), help="For dates such as 01/02/2027."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="For quantities such as 1,250."),
    click.option("--feed", metavar="NAME", is_eager=True, help="Read JSON through this preset or mapping."),
    config_option(sets_defaults=False),
)

query_options: Callable[[Any], Any] = together(
    click.option("--antecedent", multiple=True, metavar="ITEM", help="Only rules with this item on the left."),
    click.option("--consequent", multiple=True, metavar="ITEM", help="Only rules with this item on the right."),
    click.option("--item", multiple=True, metavar="ITEM", help="Only rules with this item on either side."),
    click.option("--search", metavar="TEXT", help="Only rules with an item whose name holds this."),
    click.option("--between", nargs=2, metavar="GROUP GROUP", help="Only rules that relate, say, shelf=A and shelf=B."),
    click.option("--where", multiple=True, metavar="CONDITION", help="Such as 'lift>=2'."),
    click.option("--form", type=click.Choice(["products", "inter", "hybrid"]), help="How attributes take part."),
    click.option(
        "--significant", type=float, is_flag=False, flag_value=0.05, metavar="[LEVEL]", help="Corrected; 0.05 if bare."
    ),
    click.option("--non-redundant", is_flag=True, help="Drop rules that a shorter one matches in confidence."),
    click.option("--unexplained", is_flag=True, help="Drop rules that their ancestor rule explains."),
    click.option("--show", type=click.Choice(["strong", "substitutes", "emerging", "fading"]), default="strong"),
    click.option("--measures", multiple=True, metavar="NAMES", help="More columns, or all."),
    click.option("--sort", metavar="MEASURE", help="Best first.  [default: lift]"),
)


def output_format(*choices: str) -> Callable[[Command], Command]:
    return click.option("--format", "output", type=click.Choice(choices, False), default=choices[0])


def with_feed(options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the named feed in place of its name and the file."""
    config: Config = options.pop("config")
    if name := options.get("feed"):
        from streamarm.feeds.feed import Feed
        from streamarm.feeds.mapping import mapping_of

        options["feed"] = Feed(name, mapping_of(name, config.feeds))
    return options
