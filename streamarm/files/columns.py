"""An Arrow column as its distinct values, and each row's index among them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamarm.arrays import Indexes, Int32s
from streamarm.errors import InputError
from streamarm.events.block import Block, number_distinct
from streamarm.events.building import block_of_values, kept_sizes
from streamarm.files.layout import Layout
from streamarm.files.listed_items import are_bracketed, items_in
from streamarm.files.values import NULLS, text_of

_INT64_DIGITS = 18
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
# It must match every text that `text_of` changes.
_MAY_NEED_CLEANING = r"^[\p{Cc}\pZ]|[\p{Cc}\pZ]$|\.0$|^(?i:nan)$|[^\x00-\xff]"


def encoded(column: Any) -> tuple[list[Any], Int32s]:
    if not len(column):
        return [], np.empty(0, np.int32)
    if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
        column = column.cast(getattr(column.type, "value_type", pa.string()))
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if isinstance(column.type, pa.BaseExtensionType):
        return number_distinct(map(text_of, column.to_pylist()), len(column))
    if pa.types.is_nested(column.type):
        return column.to_pylist(), np.arange(len(column), dtype=np.int32)
    # Receipt numbers are hashed several times as fast as integers.
    keys = column.cast(pa.int64()) if _is_written_integers(column) else column
    found = pc.dictionary_encode(keys, null_encoding="encode")
    found = found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found
    return found.dictionary.cast(column.type).to_pylist(), found.indices.to_numpy()


def _is_written_integers(column: Any) -> bool:
    """Texts that come back unchanged from an integer."""
    return bool(
        pa.types.is_string(column.type)
        and pc.all(pc.ascii_is_decimal(column)).as_py()
        and not pc.any(pc.starts_with(column, "0")).as_py()
        and pc.max(pc.binary_length(column)).as_py() <= _INT64_DIGITS
    )


def texts(column: Any) -> tuple[list[str], Int32s]:
    """As `encoded`, with values that differ only in spacing or type made one."""
    if pa.types.is_nested(column.type):
        raise InputError(f"a column holds {column.type} where single values are needed; flatten it first")
    distinct, codes = encoded(column)
    if (
        set(map(type, distinct)) == {str}
        and not pc.any(pc.match_substring_regex(pa.array(distinct), _MAY_NEED_CLEANING)).as_py()
    ):
        return distinct, codes
    cleaned, renumbered = number_distinct(map(text_of, distinct), len(distinct))
    return cleaned, renumbered[codes]


def combined(columns: Sequence[tuple[list[str], Int32s]], glue: str) -> tuple[list[str], Int32s]:
    distinct, codes = columns[0]
    for more, more_codes in columns[1:]:
        pairs, codes = encoded(pa.array(codes.astype(np.int64) * len(more) + more_codes))
        escaped = [text.replace("/", "\\/") if glue == "/" else text for text in more]
        distinct = [f"{distinct[pair // len(more)]}{glue}{escaped[pair % len(more)]}" for pair in pairs]
    return distinct, codes


def in_use(distinct: list[Any], codes: Int32s, rows: Indexes) -> tuple[list[Any], Int32s]:
    codes = codes[rows]
    used = np.zeros(len(distinct), np.bool_)
    used[codes] = True
    if used.all():
        return distinct, codes
    return [distinct[at] for at in np.flatnonzero(used).tolist()], (used.cumsum(dtype=np.int32) - 1)[codes]


def attrs_of(table: Any, layout: Layout, rows: Indexes, baskets: Indexes, total: int) -> list[Any]:
    """Each basket's first value that is not blank."""
    columns = []
    for at in layout.attrs.values():
        distinct, codes = in_use(*texts(table[str(at)]), rows)
        cleaned = [re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", text) for text in distinct]
        is_numeric = all(_NUMBER.fullmatch(text) for text in cleaned if text and text not in NULLS)
        blanks = {"", *(NULLS if is_numeric and any(map(_NUMBER.fullmatch, cleaned)) else ())}
        filled = np.array([text not in blanks for text in cleaned], np.bool_)[codes]
        first = np.full(total, len(codes))
        np.minimum.at(first, baskets[filled], np.flatnonzero(filled))
        columns.append(np.array([*cleaned, None], object)[np.append(codes, len(distinct))[first]].tolist())
    return [dict(zip(layout.attrs, row, strict=True)) for row in zip(*columns, strict=True)]


def split_cells(block: Block, separator: str | None, *, is_bracketed: bool = False) -> Block:
    if not ((is_bracketed := is_bracketed or are_bracketed(block.names)) or separator):
        return block
    if is_bracketed:
        pieces = pa.array(list(map(items_in, block.names)), pa.list_(pa.string())).take(block.items)
    else:
        pieces = pc.split_pattern(pa.array(block.names, pa.string()), separator).take(block.items)
    if block.amounts is not None:
        raise InputError("amounts need a table with a row for each line, and this has several items in a cell")
    counts, (names, codes) = np.asarray(pc.list_value_length(pieces)), texts(pieces.flatten())
    sizes = kept_sizes(block.sizes, counts)
    kept: dict[str, Any] = {"ids": block.ids, "attrs": block.attrs, "times_us": block.times_us}
    return block_of_values(names, codes, sizes, quantities=np.repeat(block.quantities, counts), **kept)
