"""Rules and updates as text for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Json = Mapping[str, Any]

CHANGES_SHOWN = 12


def printable(text: str) -> str:
    """Item names come from tills, and must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(total: int, noun: str) -> str:
    return f"{total:,} {noun}{'' if total == 1 else 's'}"


def rule_text(rule: Json) -> str:
    return printable(f"{', '.join(rule['antecedent'])} => {', '.join(rule['consequent'])}")


def rule_table(rules: Iterable[Json]) -> Iterator[str]:
    yield f"{'count':>9}  {'support':>7}  {'confidence':>10}  {'lift':>8}  rule"
    for rule in rules:
        measures = f"{rule['count']:>9,}  {rule['support']:>7.2%}  {rule['confidence']:>10.1%}  {rule['lift']:>8.2f}"
        yield f"{measures}  {rule_text(rule)}"


def headline(header: Json) -> str:
    baskets = counted(header["baskets"], "basket")
    text = f"version {header['version']}: {baskets} in the window ({header['window']['size']})"
    if header["limited"]:
        text += f", limited by the budget to {header['max_length']} items and a count of {header['min_count']:,}"
    if (complete_after := header["window"]["complete_after"]) is not None:
        text += f", complete only after {complete_after}"
    return text


def update_lines(kind: str, update: Json) -> Iterator[str]:
    """The rules that came and went. A delta that only recounts rules has no lines."""
    if kind == "snapshot":
        yield f"{headline(update)}, {counted(len(update['rules']), 'rule')}"
        yield from _changes(" ", update["rules"])
    elif update["added"] or update["removed"]:
        yield headline(update)
        yield from _changes("+", update["added"])
        yield from _changes("-", update["removed"])


def _changes(sign: str, rules: Sequence[Json]) -> Iterator[str]:
    for rule in sorted(rules, key=lambda rule: -rule["lift"])[:CHANGES_SHOWN]:
        yield f"  {sign} {rule_text(rule)}  (confidence {rule['confidence']:.0%}, lift {rule['lift']:.1f})"
    if len(rules) > CHANGES_SHOWN:
        yield f"  {sign} and {len(rules) - CHANGES_SHOWN:,} more"


def status_lines(status: Json) -> Iterator[str]:
    def totals(amounts: Json) -> str:
        return ", ".join(f"{amount:,} {key.replace('_', ' ')}" for key, amount in amounts.items() if amount) or "none"

    last = status["last_full_pass"]
    yield f"view {status['view']}, {headline(status)}"
    rows = {
        "rules": f"{status['total']:,}, from {counted(status['itemsets'], 'itemset')}",
        "thresholds": f"count {status['min_count']:,}, confidence {status['min_confidence']:g}",
        "events": totals(status["outcomes"]),
        "lag": counted(status["lag"] + status["stream_backlog"], "event")
        + ("" if status["has_miner"] else ", no miner"),
        "candidates": totals(status["candidates"]),
        "full pass": f"{last['at']}, {last['algorithm']}, {last['mismatches']:,} wrong" if last else "none yet",
    }
    yield from (f"  {name:<11}{text}" for name, text in rows.items())
