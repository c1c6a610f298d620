"""pandas, Polars and Arrow frames as Arrow tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from streamarm.errors import InputError
from streamarm.files.values import text_of


def is_frame(source: Any) -> bool:
    # Asking a lazy frame for its columns would start its query.
    return hasattr(type(source), "columns")


def arrow_table(frame: Any) -> Any:
    import pyarrow

    if hasattr(frame, "iloc"):
        return pyarrow.table([_array(column) for _, column in frame.items()], names=list(map(str, frame.columns)))
    frame = frame.collect() if hasattr(frame, "collect") else frame
    return frame.to_arrow() if hasattr(frame, "to_arrow") else pyarrow.table(frame)


def _array(column: Any) -> Any:
    """A pandas column may mix types, which Arrow cannot. It is then taken as text."""
    import pyarrow

    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    try:
        return pyarrow.array(column, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError):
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
