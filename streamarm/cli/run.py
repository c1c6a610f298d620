"""`streamarm run`."""

import logging
import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamarm.cli.options import DEFAULT_ADDRESS, Interval, known_keys, load_config, setting, token
from streamarm.errors import InputError
from streamarm.rules.thresholds import DEFAULT_BUDGET, DEFAULT_CONFIDENCE, DEFAULT_MIN_COUNT, Thresholds
from streamarm.store.keys import DEFAULT_PREFIX
from streamarm.stream.span import DEFAULT_WINDOW, Span

if TYPE_CHECKING:
    from streamarm.services.daemon import Companion

ROLES = ("ingest", "miner", "api")
VIEW_SETTINGS = {"window", *(field.name for field in fields(Thresholds))}


@click.command()
@setting(
    "--config",
    type=click.Path(path_type=Path),
    is_eager=True,
    callback=load_config,
    show_default="./streamarm.toml, if it exists",
    help="Settings and further views.",
)
@setting("--listen", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help="Beyond loopback, set STREAMARM_TOKEN.")
@setting("--data-dir", type=click.Path(path_type=Path), default="streamarm-data", help="The embedded Redis's folder.")
@setting("--redis", metavar="URL", help="Use this Redis instead of the embedded one.")
@setting("--window", default=DEFAULT_WINDOW, help="A number of baskets (100000), event time (7d), or all.")
@setting("--min-support", metavar="SHARE", help="0.01 or 1%.  [default: 1%, unless --min-count is given]")
@setting("--min-count", type=int, help=f"Baskets that an itemset must be in.  [default: {DEFAULT_MIN_COUNT}]")
@setting("--min-confidence", default=DEFAULT_CONFIDENCE, metavar="SHARE", help="0.5 or 50%.")
@setting("--max-length", type=int, help="Most items in a rule.")
@setting("--max-consequent", type=int, help="Most items in a consequent.")
@setting("--max-itemsets", default=DEFAULT_BUDGET, help="Past this budget, the view is limited.")
@setting("--max-rules", default=DEFAULT_BUDGET, help="Past this budget, the view is limited.")
@setting("--retention", help="Keep this much of the log, instead of the longest window ever used.")
@setting(
    "--publish-every", type=Interval(), default="100ms", help="Least time between versions, unless a reader waits."
)
@setting("--checkpoint-every", type=Interval(), default="30s", help="How often candidates and counts are stored.")
@setting("--full-pass-every", type=Interval(), default="10m", help="How often the rules are confirmed, or off.")
@setting("--full-pass-algorithm", type=click.Choice(["fp-growth", "apriori"], False), default="fp-growth")
@setting("--role", type=click.Choice(ROLES, False), multiple=True, help="Run only this part. Repeatable.")
@setting("--prefix", default=DEFAULT_PREFIX, help="The start of every Redis key.")
@setting("--accept-data-loss", is_flag=True, help="Use a Redis that may lose acknowledged baskets.")
def run(**options: Any) -> None:
    """Run the daemon.

    Each flag can also be a variable (STREAMARM_MIN_SUPPORT) or a line of the file (min_support = "1%").
    """
    serve(options)


def serve(options: dict[str, Any], companion: "Companion | None" = None) -> None:
    with suppress(KeyboardInterrupt):
        from streamarm.services import daemon
        from streamarm.services.settings import DEFAULT_VIEW, Mining, Settings
        from streamarm.stream.engine import View

        views = {DEFAULT_VIEW: View(*_view({key: options[key] for key in VIEW_SETTINGS}))}
        for name, table in options["config"].items():
            if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
                raise InputError(f"a view's name is up to 64 letters, digits, _ and -, not {name!r}")
            try:
                views[name] = View(*_view(known_keys(table, VIEW_SETTINGS, "the file")))
            except InputError as error:
                raise InputError(f"view {name}: {error}") from error
        if options["checkpoint_every"] is None:
            raise InputError("checkpoint-every cannot be off: the log is only trimmed behind a checkpoint")
        if options["role"] and set(options["role"]) != set(ROLES) and not options["redis"]:
            raise InputError("--role needs --redis, so that the other roles can reach the same data")
        mining = Mining(
            views=views,
            retention=Span.parse(options["retention"], "retention") if options["retention"] else None,
            publish_seconds=options["publish_every"] or 0,
            checkpoint_seconds=options["checkpoint_every"],
            full_pass_seconds=options["full_pass_every"],
            full_pass_algorithm=options["full_pass_algorithm"],
        )
        settings = Settings(
            mining=mining,
            roles=frozenset(options["role"] or ROLES),
            listen=options["listen"],
            data_dir=options["data_dir"],
            prefix=options["prefix"],
            accept_data_loss=options["accept_data_loss"],
            redis_url=options["redis"],
            token=token(),
        )
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("streamarm").setLevel(logging.INFO)
        daemon.run(settings, companion)


def _view(table: dict[str, Any]) -> tuple[Span, Thresholds]:
    return Span.parse(table.pop("window", DEFAULT_WINDOW)), Thresholds.parse(**table)
