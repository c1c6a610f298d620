"""The baskets that enter and leave a window, by name, for whoever counts their far more numerous pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from streamarm.arrays import Int32s, Int64s, ranges
from streamarm.mining.baskets import Baskets, Change
from streamarm.rules.names import ATTRIBUTE, PRODUCT, Tag, kind_of
from streamarm.views.pipeline import Pipeline

LINES_IN_A_SLIDE = 2_000_000
LEAST_BACKLOG = 10_000


class Slide(msgspec.Struct):
    """Back-to-back baskets, of places in `names`. All of them enter, with a `step` of 1, or leave, with -1."""

    step: int
    names: list[str | Tag]
    sizes: Any
    items: Any


@dataclass
class _Reader:
    """It has the baskets from position `first` on."""

    first: int
    slides: list[Slide] = field(default_factory=list)
    backlog: int = 0


class SlideModel:
    """It costs nothing until it has a reader, which follows the whole window (None) or one member."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._window = pipeline, pipeline.window
        self.readers: dict[str | None, _Reader] = {}

    def start(self, member: str | None, share: float = 1) -> Iterator[Slide]:
        """The baskets of the settled window, or that share of them which came last. Read them before the next feed."""
        positions = self._window.positions_of(member)
        left_out = len(positions) - int(len(positions) * share)
        self.readers[member] = _Reader(int(positions[left_out - 1]) + 1 if left_out else 0)
        return self.slides_of(1, self._window.baskets(positions[left_out:]))

    def take(self, member: str | None) -> list[Slide] | None:
        """What has changed since the last call; or None, if the reader must start again."""
        if (reader := self.readers.get(member)) is None:
            return None
        self.readers[member] = _Reader(reader.first)
        return reader.slides

    def apply(self, changes: list[Change]) -> None:
        for change in changes if self.readers else ():
            for member, rows in self._rows_by_reader(change):
                reader = self.readers[member]
                rows = rows[change.positions[rows] >= reader.first]
                reader.backlog += len(rows)
                if reader.backlog > max(self._window.size, LEAST_BACKLOG):
                    del self.readers[member]
                else:
                    reader.slides += self.slides_of(change.step, change.baskets.take(rows))

    def result(self) -> None:
        """Each reader takes its own."""

    def checkpoint(self) -> None:
        return None

    def restore(self, checkpoint: bytes | None) -> None:
        self.readers.clear()

    def items_in_use(self) -> Int32s:
        return np.empty(0, np.int32)

    def _rows_by_reader(self, change: Change) -> Iterator[tuple[str | None, Int64s]]:
        if None in self.readers:
            yield None, np.arange(change.baskets.total)
        if change.members is not None and self.readers.keys() - {None}:
            numbers = np.unique(change.members)
            for number, member in zip(numbers, self._window.members.names(numbers), strict=True):
                if member in self.readers:
                    yield member, np.flatnonzero(change.members == number)

    def slides_of(self, step: int, baskets: Baskets) -> Iterator[Slide]:
        ends = baskets.sizes.cumsum()
        cuts = ends.searchsorted(np.arange(LINES_IN_A_SLIDE, baskets.sizes.sum(), LINES_IN_A_SLIDE))
        for start, stop in zip([0, *cuts], [*cuts, len(ends)], strict=True):
            if start < stop:
                yield self._slide(step, baskets.take(slice(start, stop)))

    def _slide(self, step: int, baskets: Baskets) -> Slide:
        sizes, vocabulary = baskets.sizes, self._window.vocabulary
        items, is_named = baskets.items[ranges(baskets.starts, sizes)], np.zeros(len(vocabulary.counts), np.bool_)
        is_named[items] = True
        ids = np.flatnonzero(is_named)
        if self._pipeline.view.has_hierarchy:
            ids = ids[np.array([kind_of(name) in (PRODUCT, ATTRIBUTE) for name in vocabulary.names(ids)], np.bool_)]
        places = np.full(len(is_named), -1, np.int32)
        places[ids] = np.arange(len(ids))
        items = places[items]
        if self._pipeline.view.has_hierarchy:
            kept_before = np.append(0, (items >= 0).cumsum())[np.append(0, sizes.cumsum())]
            items, sizes = items[items >= 0], np.diff(kept_before).astype(np.int32)
        return Slide(step, vocabulary.names(ids), sizes, items)
