"""A service that answers `GET /offers?item=bread` from its own copy of the rules.

`python examples/offers.py kafka://127.0.0.1:9092`, or any other address that `streamarm.subscribe` takes.
It goes on answering from the last version while the daemon is away.
"""

import argparse
import asyncio
from contextlib import suppress

from aiohttp import web

import streamarm


async def serve(source: str, port: int) -> None:
    updates = aiter(streamarm.subscribe(source))
    latest = await anext(updates)

    async def offers(request: web.Request) -> web.Response:
        found = latest.rules.recommend(request.query.getall("item", []))
        return web.json_response({"baskets": latest.baskets, "offers": [offer.item for offer in found]})

    app = web.Application()
    app.router.add_get("/offers", offers)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    while True:
        latest = await anext(updates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--port", type=int, default=8090)
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(**vars(parser.parse_args())))
