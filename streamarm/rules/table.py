"""What itemsets and rules have in common: columnar results whose Python objects are made on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
lazy import pandas
lazy import polars
lazy import pyarrow

from streamarm import tabulating
from streamarm.arrays import Indexes, Mask
from streamarm.errors import InputError
from streamarm.money import MONEY_MEASURES, with_nulls
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.origin import Origin
from streamarm.rules.sets import Sets

ROWS_AT_ONCE = 10_000
PREVIEW_ROWS = 10
_THRESHOLDS = ("min_count", "min_confidence", "max_length", "max_gap")


class Table[Row: msgspec.Struct](ABC):
    """`which` chooses and orders rows. `sides` names each column of items, and the prefix of the columns about it."""

    row_type: type[Row]
    sides: ClassVar[Mapping[str, str]]
    noun: ClassVar[str]
    sets: Sets
    which: Indexes
    extras: tuple[str, ...] = ()
    catalogue: Catalogue | None = None
    passes: Sequence[Any] = ()
    # What the rows were mined at. `thresholds` is "auto" if those were chosen from the data.
    min_count: int | None = None
    min_confidence: float | None = None
    max_length: int | None = None
    thresholds: str | None = None
    origin = Origin()
    # Whether the user has sorted or sliced the rows, and so wants to see them in that order.
    _is_arranged = False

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

    def __getitem__(self, index: Any) -> Any:
        """A number gives a row. A slice, a mask or a list of numbers gives a table."""
        if isinstance(index, slice):
            return self.take(index).arranged()
        which = np.asarray(index)
        if which.size and (which.dtype.kind not in "biu" or which.ndim > 1):
            raise InputError("select rows by a number, a slice or a mask; a column is .column(name)")
        if which.dtype.kind == "b" and which.shape != (len(self),):
            raise InputError(f"the mask has {which.size:,} values, and the table has {len(self):,} rows")
        return self.take(which if which.size else slice(0)) if which.ndim else self.take(which[None]).rows()[0]

    def __repr__(self) -> str:
        caption, rows = self._preview()
        return "\n".join((caption, *tabulating.lines(rows)))

    def _repr_html_(self) -> str:
        return tabulating.html(*self._preview())

    @property
    def unit(self) -> str:
        """What the counts are of."""
        return "step" if self.sets.are_of_steps else "basket"

    def summary(self) -> str:
        return f"{tabulating.counted(len(self), self.noun)} from {tabulating.counted(self.sets.baskets, self.unit)}"

    def _preview(self) -> tuple[str, list[dict[str, Any]]]:
        caption = self.summary()
        if self.min_count:
            stated = (f"{key}={value}" for key in _THRESHOLDS if (value := getattr(self, key, None)) is not None)
            caption += f", at {', '.join(stated)}" + " (chosen from the data)" * bool(self.thresholds)
        order, shown = ("first", self) if self._is_arranged else ("best", self._highlights())
        caption += f"; the {order}:" if len(self) > PREVIEW_ROWS or len(shown) < len(self) else ""
        return caption, shown[:PREVIEW_ROWS].for_people()

    def for_people(self) -> list[dict[str, Any]]:
        """The rows as a table on a terminal or in a notebook has them."""
        return list(map(msgspec.structs.asdict, self.rows()))

    def _highlights(self) -> Self:
        return self.best_first("count", PREVIEW_ROWS)

    def take(self, which: Indexes | Mask | slice) -> Self:
        return self._with(which=self.which[which])

    def arranged(self) -> Self:
        return self._with(_is_arranged=True)

    def with_rows(self, rows: Indexes) -> Self:
        """Other rows of the whole table that this was taken from."""
        return self._with(which=rows)

    def chunks(self) -> Iterator[Self]:
        """Slices small enough to turn into Python objects at once."""
        return (self.take(slice(start, start + ROWS_AT_ONCE)) for start in range(0, len(self), ROWS_AT_ONCE))

    def with_measures(self, *measures: str) -> Self:
        """Add columns. `all` adds every measure."""
        wanted = [self.checked(name) for name in measures if name != "all"]
        if "all" in measures:
            wanted = [name for name in self.measures() if name not in (*MONEY_MEASURES, *self.sets.unmeasured)] + wanted
        extras = [name for name in (*self.extras, *wanted) if name not in self.row_type.__struct_fields__]
        return self._with(extras=tuple(dict.fromkeys(extras)))

    def with_catalogue(self, catalogue: Catalogue | None) -> Self:
        return self._with(catalogue=catalogue)

    def with_origin(self, origin: Origin) -> Self:
        return self._with(origin=origin)

    def mined_at(self, count: int, confidence: Fraction | None, length: int | None, is_auto: bool) -> Self:
        share, thresholds = None if confidence is None else float(confidence), "auto" if is_auto else None
        return self._with(min_count=count, min_confidence=share, max_length=length, thresholds=thresholds)

    def checked(self, measure: str) -> str:
        return checked_measure(measure, self.measures())

    def best_first(self, measure: str, limit: int | None = None) -> Self:
        """Sorted by a measure, and cut to `limit` rows. Equal rows keep one order, whatever the miner's history."""
        contenders, key = self, self._sort_key(self.checked(measure))
        key = np.where(np.isnan(key), np.inf, key) if measure in MONEY_MEASURES else key
        if limit and limit < len(self):
            is_in_reach = key <= np.partition(key, limit - 1)[limit - 1]
            contenders, key = self.take(is_in_reach), key[is_in_reach]
        return contenders.take(np.lexsort((*contenders._tie_breakers(), key))[:limit]).arranged()

    def rows(self) -> list[Row]:
        columns = self.columns()
        values = (
            column if isinstance(column, list) else plain_values(name, column) for name, column in columns.items()
        )
        return list(map(row_type(self.row_type, tuple(columns)), *values, strict=False))

    def columns(self) -> dict[str, Any]:
        """Lists of tuples for items, and arrays for numbers."""
        sets, nodes = self.sets, {name: self.side(name) for name in self.sides}
        columns: dict[str, Any] = {name: sets.labels(nodes[name]) for name in self.sides}
        columns |= self._numbers((*self.row_type.__struct_fields__[len(nodes) :], *self.extras, *sets.money))
        if sets.has_tags:
            columns |= {f"{prefix}_kinds": kinds for prefix, kinds in self.kinds().items()}
        if self.catalogue:
            columns |= self.catalogue.about({prefix: columns[name] for name, prefix in self.sides.items()})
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
        return pandas.DataFrame({name: pandas.Series(values) for name, values in self.columns().items()})

    def to_arrow(self) -> Any:

        def column(name: str, values: Any) -> Any:
            each = pyarrow.float64() if name.endswith("_prices") else pyarrow.string()
            each = pyarrow.list_(each) if name.startswith("sequence") else each
            return pyarrow.array(values, pyarrow.list_(each) if isinstance(values, list) else None, from_pandas=True)

        return pyarrow.table({name: column(name, values) for name, values in self.columns().items()})

    def to_polars(self) -> Any:
        return polars.from_arrow(self.to_arrow())

    def _numbers(self, measures: Iterable[str]) -> dict[str, NDArray[Any]]:
        return {name: self.column(name) for name in measures}

    def _sort_key(self, measure: str) -> NDArray[Any]:
        return -self.column(measure)

    def _with(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy


def checked_measure(measure: str, known: Sequence[str]) -> str:
    if measure not in known:
        raise InputError(f"there is no measure {measure!r} here; choose from {', '.join(known)}")
    return measure


def plain_values(name: str, column: NDArray[Any]) -> list[Any]:
    values: list[Any] = with_nulls(column) if name in MONEY_MEASURES or name.endswith("_lift") else column.tolist()
    return values


@lru_cache(maxsize=256)
def row_type(base: Any, fields: tuple[str, ...]) -> Any:
    """A null is left out of JSON, unless it is a sum's."""
    added = [(name, Any, np.nan if name in MONEY_MEASURES else None) for name in fields[len(base.__struct_fields__) :]]
    return msgspec.defstruct(base.__name__, added, bases=(base,), omit_defaults=True) if added else base
