"""Rules and itemsets as tables for people, in text and in HTML."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

Json = Mapping[str, Any]

_SHARES = ("support", "confidence", "coverage")
_NOT_SHOWN = ("antecedent", "consequent", "item", "sequence")


def printable(text: str) -> str:
    """Item names come from tills, and must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(total: int, noun: str) -> str:
    return f"{total:,} {noun}{'' if total == 1 else 's'}"


def items_text(row: Json) -> str:
    """Display names, where a catalogue gave them."""
    if "sequence" in row:
        return printable(" -> ".join(map(", ".join, row.get("sequence_names") or row["sequence"])))
    sides = [("items", "item")] if "items" in row else [("antecedent",) * 2, ("consequent",) * 2]
    return printable(" => ".join(", ".join(row.get(f"{prefix}_names") or row[side]) for side, prefix in sides))


def lines(rows: Sequence[Json]) -> Iterator[str]:
    """With whatever measures the rows have."""
    cells = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for *numbers, text in cells:
        yield "  ".join([*map(str.rjust, numbers, widths, strict=False), text])


def html(caption: str, rows: Sequence[Json]) -> str:
    def row(at: int, cells: list[str]) -> str:
        tag, (*numbers, text) = "td" if at else "th", map(escape, cells)
        rest = "".join(f"<{tag}>{number}</{tag}>" for number in numbers)
        return f'<tr><{tag} style="text-align: left">{text}</{tag}>{rest}</tr>'

    body = "".join(row(at, cells) for at, cells in enumerate(_cells(rows)))
    # These classes keep a notebook from reading the dollars in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p><table>{body}</table></div>'


def _cells(rows: Sequence[Json]) -> list[list[str]]:
    if not rows:
        return []
    names = [name for name in rows[0] if not name.startswith(_NOT_SHOWN) and any(row[name] != "" for row in rows)]
    heading = [*names, "itemset" if "items" in rows[0] else "sequence" if "sequence" in rows[0] else "rule"]
    return [heading, *([*(_number(name, row[name]) for name in names), items_text(row)] for row in rows)]


def _number(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if name in ("revenue", "margin") or (value is None and name.endswith("_lift")):
        return "-" if value is None else f"{value:,.2f}"
    if value is None or isinstance(value, bool):
        return {None: "inf", True: "yes", False: "no"}[value]
    if name.startswith(_SHARES):
        return f"{value:.2%}"
    return (
        f"{value:,}"
        if isinstance(value, int)
        else f"{value:.2f}"
        if abs(value) >= 1 or name == "price"
        else f"{value:.3g}"
    )
