"""Baskets on disk, for a file that is larger than memory."""

import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
lazy import pyarrow

from streamarm.arrays import Int64s
from streamarm.events.block import Block
from streamarm.files.contents import Contents, Tables, arrow_errors
from streamarm.files.reading import Reading
from streamarm.files.sources import blocks
from streamarm.mining.baskets import Baskets, count_items
from streamarm.views.vocabulary import Vocabulary
lazy from streamarm.files.columns import texts
lazy from streamarm.files.line_items import blocks_of_piles

BASKETS_PER_CHUNK = 512
# What mining a partition takes, over and above its item ids.
BYTES_PER_LINE, BYTES_PER_BASKET = 48, 160
PILES = 128
# Rows are Python objects until they are a block, and the memory that they took is not given back.
ROWS_AT_ONCE = 4 * BASKETS_PER_CHUNK


class Spool:
    """Chunks are dealt out to the partitions in turn, so that every partition has its share of each season."""

    def __init__(self, file: IO[bytes], memory: int) -> None:
        self._file, self._memory = file, memory
        self._chunks: list[tuple[int, int, int]] = []
        self.vocabulary, self.total = Vocabulary(), 0

    def add(self, block: Block) -> None:
        starts, sizes, items = block.baskets
        items = self.vocabulary.ids(block.names)[items]
        count_items(Baskets(starts, sizes, items), self.vocabulary.counts, 1)
        for first in range(0, len(block), BASKETS_PER_CHUNK):
            chunk = sizes[first : first + BASKETS_PER_CHUNK]
            self._chunks.append((self._file.tell(), len(chunk), lines := int(chunk.sum())))
            self._file.write(chunk.tobytes() + items[starts[first] : starts[first] + lines].tobytes())
        self.total += len(block)

    def partitions(self) -> Iterator[Baskets]:
        needed = sum(baskets * BYTES_PER_BASKET + lines * BYTES_PER_LINE for _, baskets, lines in self._chunks)
        total = min(-(-needed // self._memory), len(self._chunks))
        for first in range(total):
            sizes, items = map(np.concatenate, zip(*map(self._read, self._chunks[first::total]), strict=True))
            yield Baskets(sizes.cumsum() - sizes, sizes, items)

    def _read(self, chunk: tuple[int, int, int]) -> tuple[Any, Any]:
        offset, baskets, lines = chunk
        self._file.seek(offset)
        numbers = np.frombuffer(self._file.read(4 * (baskets + lines)), np.int32)
        return numbers[:baskets], numbers[baskets:]


def small_blocks(contents: Contents, reading: Reading) -> Iterator[Block]:
    """Only items are read: attributes and amounts would need their whole column."""
    if not isinstance(contents, Tables):
        yield from blocks(contents, reading, ROWS_AT_ONCE)
    elif (layout := replace(contents.layout, attrs={}, amount=[], price=[])).kind != "lines":
        yield from blocks(Tables(layout, contents.chunks), reading)
    else:
        with arrow_errors(), _piles(contents) as piles:
            yield from blocks_of_piles(piles, layout, reading)


@contextmanager
def _piles(lines: Tables) -> Iterator[Callable[[], Iterator[Any]]]:
    """Line items may be in any order, so they are sorted into piles that hold whole baskets."""
    with ExitStack() as stack:
        piles, writers = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(PILES)], list[Any]()
        for chunk in lines.chunks:
            writers = writers or [pyarrow.ipc.new_stream(pile, chunk.schema) for pile in piles]
            pile_of = _pile_of([chunk[str(at)] for at in lines.layout.basket])
            for number, writer in enumerate(writers):
                writer.write_table(chunk.filter(pile_of == number))
        for writer in writers:
            writer.close()

        def read() -> Iterator[Any]:
            for pile in piles[: len(writers)]:
                pile.seek(0)
                yield pyarrow.ipc.open_stream(pile).read_all()

        yield read


def _pile_of(keys: list[Any]) -> Int64s:
    """The same in every run. Lines that lack a key share the first pile, so that one message counts them all."""
    sums = np.array(
        [
            np.array([zlib.crc32(key.encode()) if key else -1 for key in distinct], np.int64)[codes]
            for distinct, codes in map(texts, keys)
        ]
    )
    return np.where(sums.min(axis=0) < 0, 0, sums.sum(axis=0) % PILES)
