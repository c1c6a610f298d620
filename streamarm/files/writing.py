"""Results as CSV, JSON Lines, Parquet and PMML."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any
from xml.sax.saxutils import XMLGenerator

import msgspec
import numpy as np
lazy import pyarrow.parquet

from streamarm.rules.ruleset import Rules
from streamarm.rules.table import Table, plain_values

_NOT_IN_XML = dict.fromkeys({*range(32), 0xFFFE, 0xFFFF} - {9, 10, 13}, "\ufffd")


def write_jsonl(table: Table[Any], out: IO[bytes]) -> None:
    for chunk in table.chunks():
        out.write(msgspec.json.Encoder().encode_lines(chunk.rows()))


def write_csv(table: Table[Any], out: IO[bytes]) -> None:
    out.writelines(csv_chunks(table[:0], table.chunks()))


def csv_chunks(empty: Table[Any], chunks: Iterable[Table[Any]]) -> Iterator[bytes]:
    """Items are in braces, as arules writes them, so no spreadsheet takes them for a formula or a date."""

    def encoded(rows: Iterable[Iterable[Any]], encoding: str) -> bytes:
        csv.writer(lines := io.StringIO()).writerows(rows)
        return lines.getvalue().encode(encoding)

    yield encoded([empty.columns()], "utf-8-sig")
    for chunk in chunks:
        columns = (
            list(map(_cell, each)) if isinstance(each, list) else plain_values(name, each)
            for name, each in chunk.columns().items()
        )
        yield encoded(zip(*columns, strict=True), "utf-8")


def _cell(items: tuple[Any, ...] | None) -> str:
    if items and isinstance(items[0], tuple):
        return " -> ".join(map(_cell, items))
    texts = ("" if item is None else str(item) for item in items or ())
    quoted = ('"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text for text in texts)
    return f"{{{', '.join(quoted)}}}" if items else ""


def write_parquet(table: Table[Any], out: IO[bytes]) -> None:
    with pyarrow.parquet.ParquetWriter(out, table[:0].to_arrow().schema) as writer:
        for start in range(0, len(table), 500_000):
            writer.write_table(table[start : start + 500_000].to_arrow())


def write_pmml(table: Table[Any], out: IO[bytes]) -> None:
    """PMML 4.4. Its minimum support and confidence are the lowest in the result."""
    sets, is_rules, xml = table.sets, isinstance(table, Rules), XMLGenerator(out, "utf-8", short_empty_elements=True)
    nodes = np.unique(np.concatenate([table.side(name) for name in table.sides]))

    def start(tag: str, **attributes: Any) -> None:
        xml.startElement(tag, {key: str(value).translate(_NOT_IN_XML) for key, value in attributes.items()})  # type: ignore[arg-type]

    def end(tag: str) -> None:
        xml.endElement(tag)
        xml.ignorableWhitespace("\n")

    def leaf(tag: str, **attributes: Any) -> None:
        start(tag, **attributes)
        end(tag)

    xml.startDocument()
    start("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    start("Header")
    leaf("Application", name="streamarm")
    end("Header")
    start("DataDictionary", numberOfFields=2)
    for name in ("transaction", "item"):
        leaf("DataField", name=name, optype="categorical", dataType="string")
    end("DataDictionary")
    start(
        "AssociationModel",
        functionName="associationRules",
        numberOfTransactions=sets.baskets,
        minimumSupport=table.column("support").min(initial=1),
        minimumConfidence=table.column("confidence").min(initial=1) if is_rules else 0,
        numberOfItems=len(sets.names),
        numberOfItemsets=len(nodes),
        numberOfRules=len(table) * is_rules,
    )
    start("MiningSchema")
    leaf("MiningField", name="transaction", usageType="group")
    leaf("MiningField", name="item", usageType="active")
    end("MiningSchema")
    for item, text in enumerate(sets.texts):
        leaf("Item", id=item, value=text)
    for node, path in zip(nodes.tolist(), sets.paths(nodes), strict=True):
        start("Itemset", id=node, support=sets.counts[node] / sets.baskets, numberOfItems=np.count_nonzero(path >= 0))
        for item in path[path >= 0]:
            leaf("ItemRef", itemRef=item)
        end("Itemset")
    columns = {name: table.side(name) for name in table.sides}
    columns |= {name: table.column(name) for name in ("support", "confidence", "lift") if is_rules}
    for row in zip(*columns.values(), strict=True) if is_rules else ():
        leaf("AssociationRule", **dict(zip(columns, row, strict=True)))
    end("AssociationModel")
    end("PMML")


WRITERS: dict[str, Callable[[Table[Any], IO[bytes]], None]] = {
    "jsonl": write_jsonl,
    "csv": write_csv,
    "parquet": write_parquet,
    "pmml": write_pmml,
}
