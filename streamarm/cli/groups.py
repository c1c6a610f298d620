"""Options that several commands share."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from streamarm.cli.options import Config, config_option, setting, together
from streamarm.files.reading import LAYOUTS
from streamarm.store.keys import DEFAULT_PREFIX
from streamarm.views.spec import ViewSpec
lazy from streamarm.events.feeds.feed import Feed
lazy from streamarm.events.feeds.mapping import mapping_of


def view_options[Command: Callable[..., Any]](
    option: Callable[..., Any], kind: type[ViewSpec], *left_out: str
) -> Callable[[Command], Command]:
    """A flag for each setting. One that is not given stays empty, so the default is the specification's alone."""
    defaults = vars(kind()) | {
        "min_support": "chosen from the data, unless --min-count is given",
        "min_count": f"chosen; {kind.DEFAULT_COUNT} with --min-support",
        "min_confidence": "chosen; 0.5 with a support or a count",
        "max_length": "chosen; none with a support or a count",
        "taxonomy": None,
    }

    def flag(name: str, metadata: Mapping[str, Any]) -> Any:
        default, metavar = defaults[name], metadata["metavar"]
        purpose = metadata["help"] + (f"  [default: {default}]" if default else "")
        form = {"metavar": metavar, "multiple": default in ((), {})} if metavar else {"is_flag": True, "default": None}
        return option(f"--{name.replace('_', '-')}", help=purpose, **form)

    return together(
        *(flag(each.name, each.metadata) for each in fields(kind) if each.name not in left_out),
        option("--catalogue", metavar="FILE", help="A table of products, with display names and groups."),
    )


store_options: Callable[[Any], Any] = together(
    setting(
        "--data-dir", type=click.Path(path_type=Path), default="streamarm-data", help="The embedded Redis's folder."
    ),
    setting("--redis", metavar="URL", help="Use this Redis instead of the embedded one."),
    setting("--prefix", default=DEFAULT_PREFIX, help="The start of every Redis key, and Kafka's consumer group."),
)

reading_options: Callable[[Any], Any] = together(
    click.option("--layout", type=click.Choice(LAYOUTS), help="[default: found in FILE]"),
    click.option("--basket-column", multiple=True, metavar="NAME", help="Repeat it for an id of several columns."),
    click.option("--item-column", metavar="NAME"),
    click.option("--time-column", multiple=True, metavar="NAME", help="Twice for a date and a time; or none."),
    click.option("--quantity-column", metavar="NAME", help="Lines with zero or less are no purchases; or none."),
    click.option("--amount-column", metavar="NAME", help="What was paid for the whole line; or none."),
    click.option("--price-column", metavar="NAME", help="The price of one unit, in place of --amount-column."),
    click.option("--attr-column", multiple=True, metavar="NAME", help="Keep this column as an attribute."),
    click.option("--separator", help="A character, tab or space.  [default: found in FILE]"),
    click.option("--item-separator", help="Between items that share a cell."),
    click.option("--encoding", help="[default: UTF-8, UTF-16 or Windows-1252, as found]"),
    click.option("--sheet", multiple=True, help="Of a workbook. Repeat it to read several as one."),
    click.option("--skip-rows", type=click.IntRange(0), help="Rows above the baskets, such as a title."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"], False), help="For dates such as 01/02/2027."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="For numbers such as 1,250."),
    click.option("--feed", metavar="NAME", is_eager=True, help="Read JSON through this preset or mapping."),
    config_option(sets_defaults=False),
)

filter_options: Callable[[Any], Any] = together(
    click.option("--antecedent", multiple=True, metavar="ITEM", help="Only rules with this item on the left."),
    click.option("--consequent", multiple=True, metavar="ITEM", help="Only rules with this item on the right."),
    click.option("--item", multiple=True, metavar="ITEM", help="Only rules with this item on either side."),
    click.option("--any", is_flag=True, help="One item of a repeated filter is enough."),
    click.option("--search", metavar="TEXT", help="Only rules with an item whose name holds this."),
    click.option("--between", nargs=2, metavar="GROUP GROUP", help="Only rules that relate, say, shelf=A and shelf=B."),
    click.option("--where", multiple=True, metavar="CONDITION", help="Such as 'lift>=2'."),
    click.option("--form", type=click.Choice(["products", "inter", "hybrid"]), help="How attributes take part."),
)

query_options: Callable[[Any], Any] = together(
    filter_options,
    click.option(
        "--significant", type=float, is_flag=False, flag_value=0.05, metavar="[LEVEL]", help="Corrected; 0.05 if bare."
    ),
    click.option("--non-redundant", is_flag=True, help="Drop rules that a shorter one matches in confidence."),
    click.option("--unexplained", is_flag=True, help="Drop rules that their ancestor rule explains."),
    click.option(
        "--show", type=click.Choice(["strong", "substitutes", "emerging", "fading", "repeats"]), default="strong"
    ),
    click.option("--measures", multiple=True, metavar="NAMES", help="More columns, or all."),
    click.option("--sort", metavar="MEASURE", help="Best first.  [default: overview for a table, or else lift]"),
)


def output_format[Command: Callable[..., Any]](*choices: str) -> Callable[[Command], Command]:
    return click.option("--format", "output", type=click.Choice(choices, False), default=choices[0])


def with_feed(options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the named feed in place of its name and the file."""
    config: Config = options.pop("config")
    if name := options.get("feed"):
        options["feed"] = Feed(name, mapping_of(name, config.feeds))
    return options
