"""What a report holds. Orders and CSV are worked out here, so that its export is the command's own."""

import csv
import io
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from streamarm.arrays import Indexes
from streamarm.files.writing import csv_chunks
from streamarm.rules.overview import OVERVIEW, in_turns, one_for_each_set
from streamarm.rules.pair_lifts import pair_lifts
from streamarm.rules.query import Query
from streamarm.rules.ruleset import Rules

MAX_RULES = 20_000
_SORTS = ("count", "support", "confidence", "lift")


def contents_of(rules: Rules, query: Query) -> dict[str, Any]:
    show, settings, notes = rules.origin
    query = replace(query, limit=0, offset=0, sort=None if query.sort == OVERVIEW else query.sort)
    query = replace(query, sort=query.sort or ("count" if "top" in settings else None))
    sorts, has_itemsets = [*_SORTS, *rules.sets.money], hasattr(rules.sets, "trie")
    kept = query.page(_best_of_each(rules, [query.sort_for(show), *sorts, "leverage"]), show)
    # The page lists the first rule of each set that its filters leave.
    listed, ranked = in_turns(one_for_each_set(kept)).which, kept.best_first("evidence").which
    orders = {name: kept.best_first(name).which for name in sorts}
    orders[OVERVIEW] = np.concatenate((listed, ranked[~np.isin(ranked, listed)]))
    by_number = np.argsort(kept.which)
    filters = msgspec.to_builtins(replace(query, sort=None, measures=()))
    can_be_redundant = has_itemsets and show in ("strong", "emerging", "fading")
    return {
        "show": show,
        "sort": query.sort,
        "settings": {**settings, **filters, **({"taxonomy": True} if "taxonomy" in settings else {})},
        "notes": [note.encode(errors="replace").decode() for note in notes],
        "baskets": rules.sets.baskets,
        "next_by": rules.sets.are_of_steps,
        "min_count": rules.min_count or int(rules.column("count").min(initial=rules.sets.baskets)),
        "min_confidence": rules.min_confidence,
        "thresholds": rules.thresholds,
        "has_pairs": not has_itemsets or rules.frequent.trie.depth > 1,
        "total": len(rules),
        "rules": kept.with_measures("adjusted_p", *["redundant"] * can_be_redundant).rows(),
        "orders": {name: _places(kept.which, by_number, order) for name, order in orders.items()},
        "pairs": pair_lifts(kept) if has_itemsets else [],
        "csv": _csv_lines(kept),
    }


def _best_of_each(rules: Rules, measures: list[str]) -> Rules:
    """The measures take turns to keep their best rule, so that no order loses its first page."""
    if len(rules) <= MAX_RULES:
        return rules
    turns = np.column_stack([rules.best_first(name, MAX_RULES).which for name in measures]).ravel()
    return rules.with_rows(turns[np.sort(np.unique(turns, return_index=True)[1])][:MAX_RULES])


def _places(which: Indexes, by_number: Indexes, order: Indexes) -> list[int]:
    places: list[int] = by_number[which.searchsorted(order, sorter=by_number)].tolist()
    return places


def _csv_lines(rules: Rules) -> list[str]:
    """The header, and a line for each rule. A name may hold a line break, so they are not simply split."""
    text, lines = b"".join(csv_chunks(rules[:0], rules.chunks())).decode("utf-8-sig"), []
    for row in csv.reader(io.StringIO(text, newline="")):
        csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    return lines
