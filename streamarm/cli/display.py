"""Rules and updates as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamarm.rules.table import Table
    from streamarm.subscribing.replica import Update

Json = Mapping[str, Any]

CHANGES_SHOWN = 12
_SHARES = ("support", "confidence", "coverage")
_NOT_SHOWN = ("antecedent", "consequent", "item")


def printable(text: str) -> str:
    """Item names come from tills, and must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(total: int, noun: str) -> str:
    return f"{total:,} {noun}{'' if total == 1 else 's'}"


def json(value: Any) -> str:
    import msgspec

    return msgspec.json.encode(value).decode()


def as_json(rows: "Table[Any]") -> list[Json]:
    import msgspec

    return list(msgspec.to_builtins(rows.rows()))


def items_text(row: Json) -> str:
    """Display names, where a catalogue gave them."""
    sides = [("items", "item")] if "items" in row else [("antecedent",) * 2, ("consequent",) * 2]
    return printable(" => ".join(", ".join(row.get(f"{prefix}_names") or row[side]) for side, prefix in sides))


def table(rows: Sequence[Json]) -> Iterator[str]:
    """Rules or itemsets, with whatever measures they have."""
    if not rows:
        return
    names = [name for name in rows[0] if not name.startswith(_NOT_SHOWN)]
    cells = [names, *([_number(name, row[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line, text in zip(cells, ["itemset" if "items" in rows[0] else "rule", *map(items_text, rows)], strict=True):
        yield "  ".join([*map(str.rjust, line, widths), text])


def _number(name: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "inf", True: "yes", False: "no"}[value]
    if name.startswith(_SHARES):
        return f"{value:.2%}"
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}" if abs(value) >= 1 else f"{value:.3g}"


def headline(header: Json) -> str:
    baskets = counted(header["baskets"], "basket")
    text = f"version {header['version']}: {baskets} in the window ({header['window']['size']})"
    if header["limited"]:
        text += f", limited by the budget to {header['max_length']} items and a count of {header['min_count']:,}"
    if (complete_after := header["window"]["complete_after"]) is not None:
        text += f", complete only after {complete_after}"
    return text


def update_lines(update: "Update") -> Iterator[str]:
    """The rules that came and went. A delta that only recounts rules has no lines."""
    is_first = update.type == "snapshot" and len(update.added) == len(update.rules) and not len(update.removed)
    if is_first:
        yield f"{headline(update.header)}, {counted(len(update.rules), 'rule')}"
        yield from _changes(" ", update.rules)
    elif len(update.added) or len(update.removed):
        yield headline(update.header)
        yield from _changes("+", update.added)
        yield from _changes("-", update.removed)


def _changes(sign: str, rules: "Table[Any]") -> Iterator[str]:
    for rule in as_json(rules.best_first("lift", CHANGES_SHOWN)):
        yield f"  {sign} {items_text(rule)}  (confidence {rule['confidence']:.0%}, lift {rule['lift']:.1f})"
    if len(rules) > CHANGES_SHOWN:
        yield f"  {sign} and {len(rules) - CHANGES_SHOWN:,} more"


def totals(amounts: Json) -> str:
    return ", ".join(f"{amount:,} {key.replace('_', ' ')}" for key, amount in amounts.items() if amount) or "none"


def status_lines(status: Json) -> Iterator[str]:
    last = status["last_full_pass"]
    yield f"view {status['view']}, {headline(status)}"
    rows = {
        "rules": f"{status['total']:,}, from {counted(status['itemsets'], 'itemset')}",
        "thresholds": f"count {status['min_count']:,}, confidence {status['min_confidence']:g}",
        "events": totals(status["outcomes"]),
        "lag": counted(status["lag"] + status["stream_backlog"] + status["kafka_lag"], "event")
        + ("" if status["has_miner"] else ", no miner"),
        "candidates": totals(status["candidates"]),
        "full pass": f"{last['at']}, {last['algorithm']}, {last['mismatches']:,} wrong" if last else "none yet",
    }
    if status["failure"]:
        rows["failure"] = printable(status["failure"])
    if common := status["in_nearly_every_basket"]:
        rows["hint"] = printable(f"{', '.join(common)}: in nearly every basket; consider --exclude")
    yield from (f"  {name:<11}{text}" for name, text in rows.items())
