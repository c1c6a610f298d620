"""Large answers, encoded once for all who ask."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable

MAX_BYTES = 32 << 20
MAX_DOCUMENTS = 256


class Documents:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, list[bytes]] = OrderedDict()
        self._bytes, self._encoding = 0, asyncio.Lock()

    async def get(self, key: Hashable, encode: Callable[[], Awaitable[list[bytes]]]) -> list[bytes]:
        """An empty document is not kept."""
        if key in self._kept:
            return self._kept[key]
        async with self._encoding:
            if key in self._kept:
                return self._kept[key]
            if document := await encode():
                self._kept[key] = document
                self._bytes += sum(map(len, document))
            while len(self._kept) > MAX_DOCUMENTS or (len(self._kept) > 1 and self._bytes > MAX_BYTES):
                self._bytes -= sum(map(len, self._kept.popitem(last=False)[1]))
            return document
