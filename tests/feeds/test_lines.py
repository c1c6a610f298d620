"""Baskets that a daemon puts together: from one event a line, and from a customer's visits."""

import random

from tests.feeds.samples import debezium
from tests.support import oracle


def test_shuffled_lines_are_assembled_exactly_across_restarts(start_daemon):
    chance, messages, baskets = random.Random(3), [], []
    for order in range(60):
        lines = {}
        for line in range(chance.randint(1, 4)):
            for lsn, op in enumerate(chance.choice(["c", "c", "cu", "cuu", "cd", "cud"]), 1):
                lines[line] = None if op == "d" else chance.choice("abcdef")
                messages += [debezium(order, line, lines[line], op, lsn)] * chance.randint(1, 2)
        baskets += filter(None, [list(filter(None, lines.values()))])
    chance.shuffle(messages)
    daemon = start_daemon("--feed", "debezium", "--window", "all", "--min-count", "2", "--checkpoint-every", "10ms")
    for at in range(0, len(messages), 10):
        daemon.http.post("/v1/feeds/debezium", json=messages[at : at + 10]).raise_for_status()
        if at in (100, 200):
            daemon.get("status")
            daemon.kill() if at == 100 else daemon.stop()
            daemon.start()
    assert len(messages) > 300
    daemon.assert_exact(baskets)


def test_a_void_without_a_line_takes_the_whole_basket(shop):
    lines = [{"id": f"parts {n // 2}", "line": n, "items": [f"parts {n}"]} for n in range(4)]
    shop.post([*lines[:3], {"id": "parts 1", "void": True}, lines[3]])
    assert shop.itemsets_of("parts ") == oracle.itemsets(["01"], 1)


def test_a_view_of_customers_weeks_follows_edits_and_exclusions(shop):
    def visit(day, customer, *items):
        ts = f"2025-03-{day:02}T12:00:00Z"
        return {"id": f"{customer} {day}", "ts": ts, "items": items, "attrs": {"customer": customer}}

    shop.post([visit(3, "x", "week a", "BAG-1"), visit(9, "x", "week b"), visit(10, "x", "week c")])
    shop.post([visit(4, "y", "week a"), visit(5, "y", "week d"), visit(6, "y", "week e")])
    shop.post([visit(5, "y", "week b") | {"version": 1}, {"id": "y 6", "void": True}])
    assert shop.itemsets_of("week ", view="weekly") == oracle.itemsets(["ab", "c", "ab"], 1)
    assert shop.itemsets_of("BAG", view="weekly") == {}
