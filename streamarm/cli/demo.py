"""`streamarm demo`."""

import json
import random
import tempfile
import time
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
lazy import asyncio

import click

from streamarm.cli import display, shop
from streamarm.cli.options import DEFAULT_ADDRESS, no_config, setting
from streamarm.cli.query import connect
from streamarm.cli.run import run, serve
from streamarm.threads import in_background
lazy from streamarm.subscribing.subscription import subscribe

WINDOW = 2000
BASKETS_PER_TICK = 50
TICK_SECONDS = 0.125
TICKS_PER_PHASE = 56
_FLAGS = {
    "window": WINDOW,
    "min_support": "4%",
    "min_confidence": "60%",
    "recent": 400,
    "publish_every": 0.1,
    "checkpoint_every": 30,
    "full_pass_every": 20,
    "history_every": 1,
}
_VIEWS = {"next-visit": {"window": WINDOW, "next_by": "customer", "min_support": "1.5%", "min_confidence": "50%"}}


@click.command()
@setting("--listen", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help="Where the demo's daemon listens.")
@click.option("--to", metavar="URL", help="Only send the shop's baskets, to a daemon that is already running.")
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long.  [default: run until Ctrl-C]")
def demo(listen: str, to: str | None, seconds: float | None) -> None:
    """Run the whole system on a simulated shop."""
    if to:
        with suppress(KeyboardInterrupt):
            _trade(to, seconds)
        return

    async def companion(url: str) -> None:
        await asyncio.to_thread(lambda: connect(url).get("/v1/status", wait=True))
        click.echo(f"\nA simulated shop, with made-up products. Its rules cover the last {WINDOW:,} baskets.")
        click.echo(f"Watch it at {url} in a browser. Ctrl-C stops it.\n")
        in_background(lambda: _narrate(url))
        await asyncio.wrap_future(in_background(lambda: _trade(url, seconds)))

    with tempfile.TemporaryDirectory(prefix="streamarm-demo-") as folder:
        # The user's own settings must not send made-up baskets to a real store.
        options = {
            each.name: () if each.multiple else each.to_info_dict()["default"] for each in run.params if each.name
        }
        config = no_config()._replace(views=_VIEWS)
        serve(options | _FLAGS | {"config": config, "listen": listen, "data_dir": Path(folder)}, companion)


def _trade(url: str, seconds: float | None) -> None:
    client, till, requests = connect(url), shop.Shop(random.Random(7)), count(time.time_ns())

    def sell(total: int, promotion: shop.Promotion | None) -> None:
        lines = (json.dumps(till.sale(promotion)) for _ in range(total))
        client.post_events("\n".join(lines).encode(), f"demo-{next(requests)}")

    sell(WINDOW, None)
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    for promotion in cycle(shop.PROMOTIONS):
        for news, running in (("starts", promotion), ("ends", None)):
            click.secho(f"\nPromotion {news}: {promotion.title}", bold=True)
            for _ in range(TICKS_PER_PHASE):
                if time.monotonic() > deadline:
                    return
                sell(BASKETS_PER_TICK, running)
                time.sleep(TICK_SECONDS)


def _narrate(url: str) -> None:
    for update in subscribe(url):
        for line in display.update_lines(update):
            click.secho(line, fg={"  +": "green", "  -": "red"}.get(line[:3]))
