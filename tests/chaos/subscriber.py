"""Follows each view at each address, and writes down every update's rules."""

import asyncio
import json
import sys
from pathlib import Path

import streamarm
from tests.chaos.system import NAME, VIEWS
from tests.support import oracle


async def write_down(url, view):
    with Path(f"{url.partition(':')[0]}-{view}.jsonl").open("w", buffering=1) as diary:  # noqa: ASYNC230
        async for update in streamarm.subscribe(url, view=view, prefix=NAME):
            print(json.dumps(update.header | {"rules": list(oracle.as_rules(update.rules).items())}), file=diary)


async def main(urls):
    await asyncio.gather(*(write_down(url, view) for url in urls for view in VIEWS))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
