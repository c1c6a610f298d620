"""Keep long computations off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


async def compute(work: Callable[[], Value], *, is_heavy: bool) -> Value:
    return await asyncio.to_thread(work) if is_heavy else work()
