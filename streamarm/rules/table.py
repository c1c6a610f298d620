"""What itemsets and rules have in common: columnar results whose Python objects are made on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Indexes, Mask
from streamarm.errors import InputError
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.sets import Sets

Row = TypeVar("Row", bound=msgspec.Struct)
ROWS_AT_ONCE = 10_000


class Table(ABC, Generic[Row]):
    """`which` chooses and orders rows. `sides` names each column of items, and the prefix of the columns about it."""

    row_type: type[Row]
    sides: ClassVar[Mapping[str, str]]
    sets: Sets
    which: Indexes
    extras: tuple[str, ...] = ()
    catalogue: Catalogue | None = None
    passes: Sequence[Any] = ()

    @abstractmethod
    def measures(self) -> Sequence[str]:
        """The numeric columns that can be asked for."""

    @abstractmethod
    def column(self, measure: str) -> NDArray[Any]: ...

    @abstractmethod
    def side(self, name: str) -> Indexes:
        """The node of each row's items."""

    @abstractmethod
    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        """Ascending sort keys, weakest first, that depend on the rows' content alone."""

    def __len__(self) -> int:
        return len(self.which)

    def __iter__(self) -> Iterator[Row]:
        for chunk in self.chunks():
            yield from chunk.rows()

    def __getitem__(self, index: int | slice) -> Any:
        return self.take(index) if isinstance(index, slice) else self.take(np.array([index])).rows()[0]

    def __repr__(self) -> str:
        return f"<{len(self):,} {type(self).__name__.lower()}>"

    def take(self, which: Indexes | Mask | slice) -> Self:
        return self._with(which=self.which[which])

    def with_rows(self, rows: Indexes) -> Self:
        """Other rows of the whole table that this was taken from."""
        return self._with(which=rows)

    def chunks(self) -> Iterator[Self]:
        """Slices small enough to turn into Python objects at once."""
        return (self.take(slice(start, start + ROWS_AT_ONCE)) for start in range(0, len(self), ROWS_AT_ONCE))

    def with_measures(self, *measures: str) -> Self:
        """Add columns. `all` adds every measure."""
        wanted = self.measures() if "all" in measures else list(map(self.checked, measures))
        extras = [name for name in (*self.extras, *wanted) if name not in self.row_type.__struct_fields__]
        return self._with(extras=tuple(dict.fromkeys(extras)))

    def with_catalogue(self, catalogue: Catalogue | None) -> Self:
        return self._with(catalogue=catalogue)

    def checked(self, measure: str) -> str:
        if measure not in self.measures():
            raise InputError(f"there is no measure {measure!r} here; choose from {', '.join(self.measures())}")
        return measure

    def best_first(self, measure: str, limit: int | None = None) -> Self:
        """Sorted by a measure, and cut to `limit` rows. Equal rows keep one order, whatever the miner's history."""
        contenders, key = self, self._sort_key(self.checked(measure))
        if limit and limit < len(self):
            is_in_reach = key <= np.partition(key, limit - 1)[limit - 1]
            contenders, key = self.take(is_in_reach), key[is_in_reach]
        return contenders.take(np.lexsort((*contenders._tie_breakers(), key))[:limit])

    def rows(self) -> list[Row]:
        columns = self.columns()
        values = (column if isinstance(column, list) else column.tolist() for column in columns.values())
        return list(map(row_type(self.row_type, tuple(columns)), *values))

    def columns(self) -> dict[str, Any]:
        """Lists of tuples for items, and arrays for numbers."""
        sets, nodes = self.sets, {name: self.side(name) for name in self.sides}
        columns: dict[str, Any] = {name: sets.labels(nodes[name]) for name in self.sides}
        columns |= self._numbers((*self.row_type.__struct_fields__[len(nodes) :], *self.extras))
        if sets.has_tags:
            columns |= {f"{prefix}_kinds": kinds for prefix, kinds in self.kinds().items()}
        if self.catalogue and (shown := self.catalogue.display_names):
            for name, prefix in self.sides.items():
                columns[f"{prefix}_names"] = [tuple(map(shown.get, label, label)) for label in columns[name]]
        return columns

    def kinds(self) -> dict[str, list[tuple[str, ...] | None]]:
        """For each side, the kinds of its items; None in a row that holds only products."""
        sets, nodes = self.sets, {prefix: self.side(name) for name, prefix in self.sides.items()}
        tags = np.flatnonzero(~sets.is_product)
        is_mixed = np.any([sets.tally(side, tags) for side in nodes.values()], axis=0).tolist()
        return {
            prefix: [
                kinds if mixed else None for kinds, mixed in zip(sets.spelled(side, sets.kinds), is_mixed, strict=True)
            ]
            for prefix, side in nodes.items()
        }

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame({name: pandas.Series(values) for name, values in self.columns().items()})

    def to_arrow(self) -> Any:
        import pyarrow

        texts, columns = pyarrow.list_(pyarrow.string()), self.columns().items()
        return pyarrow.table({name: pyarrow.array(v, texts if isinstance(v, list) else None) for name, v in columns})

    def _numbers(self, measures: Iterable[str]) -> dict[str, NDArray[Any]]:
        return {name: self.column(name) for name in measures}

    def _sort_key(self, measure: str) -> NDArray[Any]:
        return -self.column(measure)

    def _with(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy


@lru_cache(maxsize=256)
def row_type(base: Any, fields: tuple[str, ...]) -> Any:
    added = [(name, Any, None) for name in fields[len(base.__struct_fields__) :]]
    return msgspec.defstruct(base.__name__, added, bases=(base,), omit_defaults=True) if added else base
