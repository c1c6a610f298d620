"""pandas, Polars and Arrow frames as Arrow tables."""

from collections.abc import Iterable, Mapping
from typing import Any

lazy import pyarrow

from streamarm.errors import InputError
from streamarm.files.headings import key_of, obvious
from streamarm.files.layouts.one_hot import TOTAL
from streamarm.files.reading import Reading
from streamarm.files.values import text_of


def is_frame(source: Any) -> bool:
    # Asking a lazy frame for its columns would start its query.
    return hasattr(type(source), "columns")


def with_index(source: Any, reading: Reading) -> Any:
    """A pandas index that says which basket a line is in, as columns."""
    if not hasattr(source, "iloc") or not len(source):
        return source
    frame = source if is_frame(source) else source.to_frame("item" if source.name is None else source.name)
    if isinstance(last := frame.index[-1], str) and last in frame.columns[-1:] and TOTAL.fullmatch(key_of(last)):
        return frame.iloc[:-1, :-1]
    header, levels = list(map(str, frame.columns)), [str(name) for name in frame.index.names if name is not None]
    asked = {*reading.basket_column, *reading.time_column, *reading.attr_column, reading.item_column}
    has_lists = any(isinstance(cell, Iterable) and not isinstance(cell, str | bytes) for cell in frame.iloc[0])
    has_items = len(header) == 1 or reading.item_column or obvious("item", [*levels, *header])
    is_of_lines = has_items and not has_lists and not obvious("basket", header)
    if asked & {*levels} - {*header} or (is_of_lines and obvious("basket", levels)):
        return frame.reset_index(allow_duplicates=True)
    if is_of_lines and not reading.basket_column and (not frame.index.is_unique or frame.index.nlevels > 1):
        frame = frame.set_axis(["item"], axis=1) if len(header) == 1 == frame.index.nlevels else frame
        return frame.reset_index(names=["basket", *frame.index.names[1:]] if frame.index.nlevels > 1 else "basket")
    return source


def _headings(columns: Any) -> list[str]:
    """`pivot_table(values=[...])` puts the name of its values above each item."""
    if columns.nlevels == 1:
        return list(map(str, columns))
    names = [str(next((part for part in column[::-1] if part != ""), "")) for column in columns]
    if len(set(names)) < len(names):
        raise InputError(f"each item has several columns; choose one set of them, as frame[{columns[-1][0]!r}]")
    return names


def arrow_table(frame: Any) -> Any:
    if hasattr(frame, "iloc"):
        return pyarrow.table([_array(column) for _, column in frame.items()], names=_headings(frame.columns))
    frame = frame.collect() if hasattr(frame, "collect") else frame
    return frame.to_arrow() if hasattr(frame, "to_arrow") else pyarrow.table(frame)


def _array(column: Any) -> Any:
    """A pandas column may mix types, which Arrow cannot. It is then taken as text."""
    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    try:
        return pyarrow.array(column, from_pandas=True)
    except pyarrow.ArrowException, OverflowError, TypeError:
        cells = zip(column, column.isna(), strict=True)
        return pyarrow.array([None if is_missing else _as_text(cell) for cell, is_missing in cells])


def _as_text(cell: Any) -> Any:
    if isinstance(cell, Mapping):
        return {key: text_of(value) for key, value in cell.items()}
    if isinstance(cell, str | bytes) or not isinstance(cell, Iterable):
        return text_of(cell)
    return [_line(item if isinstance(item, Mapping) else {"id": item}) for item in cell]


def _line(line: Mapping[str, Any]) -> dict[str, Any]:
    amount, modifiers = line.get("amount"), line.get("with")
    if modifiers is not None and (isinstance(modifiers, str) or not isinstance(modifiers, Iterable)):
        raise InputError(f"`with` must be a list, not {modifiers!r}")
    return {
        "id": text_of(line.get("id")),
        "qty": line.get("qty"),
        "amount": (f"{amount:f}" if isinstance(amount, float) and amount == amount else text_of(amount)) or None,
        "with": None if modifiers is None else list(map(text_of, modifiers)),
    }
