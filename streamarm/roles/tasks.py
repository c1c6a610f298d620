"""The event loop's tasks: keeping long computations off it, and ending them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_FOR_INGEST = ThreadPoolExecutor(4, "ingest")

# Longer than any duty's own cleanup may take.
CLEANUP_SECONDS = 7


async def cancel(task: asyncio.Future[Any]) -> None:
    """Leave the duty to clean up. It is cancelled again only if a library has swallowed the first cancellation."""
    while task.cancel():
        await asyncio.wait([task], timeout=CLEANUP_SECONDS)


async def compute[Value](work: Callable[[], Value], *, is_heavy: bool) -> Value:
    """For ingest, whose threads no reader can take."""
    return await asyncio.get_running_loop().run_in_executor(_FOR_INGEST, work) if is_heavy else work()
