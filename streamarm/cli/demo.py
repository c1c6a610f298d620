"""`streamarm demo`."""

import json
import random
import tempfile
import time
from itertools import count, cycle
from pathlib import Path

import click

from streamarm.cli import display, shop
from streamarm.cli.options import DEFAULT_ADDRESS, setting
from streamarm.cli.query import connect
from streamarm.cli.run import run, serve

WINDOW = 2000
BASKETS_PER_TICK = 50
TICK_SECONDS = 0.125
TICKS_PER_PHASE = 56


@click.command()
@setting("--listen", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help="Where the demo's daemon listens.")
@click.option("--seconds", type=click.FloatRange(0), help="Stop after this long.  [default: run until Ctrl-C]")
def demo(listen: str, seconds: float | None) -> None:
    """Run the whole system on a simulated shop."""

    async def companion(url: str) -> None:
        import asyncio

        from streamarm.services.threads import in_background

        await asyncio.wrap_future(in_background(lambda: _trade(url, seconds)))

    with tempfile.TemporaryDirectory(prefix="streamarm-demo-") as folder:
        # The user's own settings must not send made-up baskets to a real store.
        options = {parameter.name: parameter.to_info_dict()["default"] for parameter in run.params}
        options |= {"config": {}, "role": (), "accept_data_loss": False, "listen": listen, "data_dir": Path(folder)}
        options |= {"window": WINDOW, "min_support": "4%", "min_confidence": "60%"}
        serve(options | {"publish_every": 0.1, "checkpoint_every": 30, "full_pass_every": 20}, companion)


def _trade(url: str, seconds: float | None) -> None:
    client, chance, requests = connect(url), random.Random(7), count()

    def sell(total: int, promotion: shop.Promotion | None) -> None:
        lines = (json.dumps({"items": shop.basket(chance, promotion)}) for _ in range(total))
        client.post_events("\n".join(lines).encode(), f"demo-{next(requests)}")

    sell(WINDOW, None)
    client.get("/v1/status", wait=True)
    click.echo(f"\nA simulated shop, with made-up products and customers. Its rules cover the last {WINDOW:,} baskets.")
    click.echo(f"Ctrl-C stops it. Meanwhile, in another terminal, try: streamarm rules --url {url}\n")
    updates = client.updates("default")
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
    _show(*next(updates))
    for promotion in cycle(shop.PROMOTIONS):
        for news, running in (("starts", promotion), ("ends", None)):
            click.secho(f"\nPromotion {news}: {promotion.title}", bold=True)
            for _ in range(TICKS_PER_PHASE):
                if time.monotonic() > deadline:
                    return
                sell(BASKETS_PER_TICK, running)
                _show(*next(updates))
                time.sleep(TICK_SECONDS)


def _show(kind: str, update: display.Json) -> None:
    for line in display.update_lines(kind, update):
        click.secho(line, fg={"  +": "green", "  -": "red"}.get(line[:3]))
