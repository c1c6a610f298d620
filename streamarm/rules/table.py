"""What itemsets and rules have in common: columnar results whose Python objects are made on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.errors import InputError
from streamarm.mining.kernel import Indexes, Mask

Row = TypeVar("Row", bound=msgspec.Struct)
ROWS_AT_ONCE = 10_000


class Table(ABC, Generic[Row]):
    row_type: type[Row]
    item_columns: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, which: Indexes | Mask | slice) -> Self: ...

    @abstractmethod
    def column(self, name: str) -> NDArray[Any]:
        """A field of the row type, for every row."""

    @abstractmethod
    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        """Ascending sort keys, weakest first, that depend on the rows' content alone."""

    def __iter__(self) -> Iterator[Row]:
        for part in self.parts():
            yield from part.rows()

    def __repr__(self) -> str:
        return f"<{len(self):,} {type(self).__name__.lower()}>"

    def parts(self) -> Iterator[Self]:
        """Slices small enough to turn into Python objects at once."""
        return (self.take(slice(start, start + ROWS_AT_ONCE)) for start in range(0, len(self), ROWS_AT_ONCE))

    def rows(self) -> list[Row]:
        return list(map(self.row_type, *(column.tolist() for column in self._columns().values())))

    def best_first(self, measure: str, limit: int | None = None) -> Self:
        """Sorted by a measure, and cut to `limit` rows. Equal rows keep one order, whatever the miner's history."""
        measures = [name for name in self.row_type.__struct_fields__ if name not in self.item_columns]
        if measure not in measures:
            raise InputError(f"cannot sort by {measure!r}; choose from {', '.join(measures)}")
        contenders, key = self, -self.column(measure)
        if limit and limit < len(self):
            contenders = self.take(key <= np.partition(key, limit - 1)[limit - 1])
        order = np.lexsort((*contenders._tie_breakers(), -contenders.column(measure)))
        return contenders.take(order[:limit])

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self._columns())

    def to_arrow(self) -> Any:
        import pyarrow

        names = pyarrow.list_(pyarrow.string())
        columns = self._columns().items()
        return pyarrow.table({key: pyarrow.array(v, names if key in self.item_columns else None) for key, v in columns})

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: self.column(name) for name in self.row_type.__struct_fields__}
