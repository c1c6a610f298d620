"""Money, steps and modifiers by brute force, from the model's records."""

from collections import defaultdict
from decimal import Decimal
from itertools import chain, combinations, pairwise

from tests.support import oracle

COSTS = {"a": 0.5, "b": 1.25, "c": 0.1, "d": 2.0, "e": 0.3333}


def priced(chance, item):
    cents = chance.randint(-50, 2000)
    return (
        {} if item == "e" and chance.random() < 0.1 else {"amount": chance.choice([cents / 100, f"{cents / 1e4:.4f}"])}
    )


def modified(chance, item):
    return {"with": chance.sample("xyz", chance.randint(0, 3))} if item in "ab" else {}


def sums(baskets, items, covers=lambda name, product: name == product):
    """Revenue and margin, from baskets that are lists of lines."""
    lines = [
        line
        for basket in baskets
        if all(any(covers(name, line["id"]) for line in basket) for name in items)
        for line in basket
        if any(covers(name, line["id"]) for name in items)
    ]
    if any("amount" not in line for line in lines):
        return None, None
    revenue = sum(Decimal(str(line["amount"])) for line in lines)
    if any(line["id"] not in COSTS for line in lines):
        return float(revenue), None
    return float(revenue), float(revenue - sum(Decimal(str(COSTS[line["id"]])) * line["qty"] for line in lines))


def steps(records, within=None):
    by_customer = defaultdict(list)
    for record in sorted(records, key=lambda record: (record["time"], record["place"])):
        by_customer[record["event"]["attrs"]["customer"]].append(record)
    by_customer.pop(None, None)
    pairs = chain.from_iterable(map(pairwise, by_customer.values()))
    return [(one["items"], two["items"]) for one, two in pairs if within is None or two["time"] - one["time"] <= within]


def step_rules(pairs, min_count, min_confidence):
    """The strong rules, and the repeats."""
    baskets = [{f"<{item}" for item in earlier} | {f">{item}" for item in later} for earlier, later in pairs]
    frequent, tables = oracle.itemsets_by_projection(baskets, min_count), ({}, {})
    for items, count in frequent.items():
        left, right = (tuple(item for item in items if item[0] == side) for side in "<>")
        if left and right and count >= min_confidence * frequent[left]:
            key = tuple(item[1:] for item in left), tuple(item[1:] for item in right)
            tables[bool(set(key[0]) & set(key[1]))][key] = count, frequent[left], frequent[right]
    return tables


def form_itemsets(baskets, min_count, max_length):
    forms = [{form for line in basket for form in _forms(line)} for basket in baskets]
    return {
        items: count
        for items, count in oracle.itemsets_by_projection(forms, min_count, max_length).items()
        if not any(_parts(one) < _parts(two) or _parts(two) < _parts(one) for one, two in combinations(items, 2))
    }


def _forms(line):
    modifiers = sorted(line.get("with", ()))
    chosen = chain.from_iterable(combinations(modifiers, size) for size in range(len(modifiers) + 1))
    return [f"{line['id']}[{', '.join(some)}]" if some else line["id"] for some in chosen]


def _parts(form):
    return set(form) - set("[], ")
