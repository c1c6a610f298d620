"""Rules and updates as text for a terminal."""

from collections.abc import Iterator
from typing import Any

lazy import msgspec

from streamarm.rules.thresholds import as_flags
from streamarm.tabulating import Json, counted, items_text, printable
lazy from streamarm.rules.table import Table
lazy from streamarm.subscribing.replica import Update

CHANGES_SHOWN = 12
ONE_FOR_EACH_SET = ", one for each set of items (--sort lift lists all)"


def json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def as_json(rows: Table[Any]) -> list[Json]:
    return list(msgspec.to_builtins(rows.rows()))


def headline(header: Json) -> str:
    baskets = counted(header["baskets"], "basket")
    text = f"version {header['version']}: {baskets} in the window ({header['window']['size']})"
    if header["limited"]:
        text += f", limited by the budget to {header['max_length']} items and a count of {header['min_count']:,}"
    if (complete_after := header["window"]["complete_after"]) is not None:
        text += f", complete only after {complete_after}"
    return text


def offer_row(offer: Json) -> Json:
    return {key: offer.get(key, "") for key in ("source", "price")} | dict(offer["rule"])


def flags(header: Json) -> str:
    return as_flags(header["min_count"], header["min_confidence"], header["max_length"])


def update_lines(update: Update) -> Iterator[str]:
    """The rules that came and went. A delta that only recounts rules has no lines."""
    is_first = update.type == "snapshot" and len(update.added) == len(update.rules) and not len(update.removed)
    if is_first:
        yield f"{headline(update.header)}, {counted(len(update.rules), 'rule')}"
        yield from _changes(" ", update.rules)
    elif len(update.added) or len(update.removed):
        yield headline(update.header)
        yield from _changes("+", update.added)
        yield from _changes("-", update.removed)


def _changes(sign: str, rules: Table[Any]) -> Iterator[str]:
    for rule in as_json(rules.best_first("evidence", CHANGES_SHOWN)):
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
        "thresholds": flags(status) + (" (chosen from the data)" if status.get("thresholds") else ""),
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
