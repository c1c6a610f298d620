"""A small shop's export, and the command line in this process."""

import csv
import io
import json
import random
from collections import Counter
from datetime import datetime, timedelta
from unittest.mock import patch

from streamarm.files.options import reading_of
from streamarm.files.sources import read
from tests.support.commands import Ran, run

PRODUCTS = ["milk", "bread", "NA", "007", "7", "crème fraîche", "tea, green", '12" pizza', "85123A"]
HEADER = ["InvoiceNo", "StockCode", "Quantity", "InvoiceDate", "UnitPrice"]
_chance = random.Random(5)
BASKETS = [_chance.sample(PRODUCTS, _chance.randint(1, 5)) for _ in range(40)]
TIMES = [datetime.fromisoformat("2024-03-01 09:05") + timedelta(hours=17 * n, minutes=n) for n in range(40)]
LINES = [
    [536_000 + number, item, _chance.choice([1, 2, 1.5, 12]), time, 2.55]
    for number, (basket, time) in enumerate(zip(BASKETS, TIMES, strict=True))
    for item in basket
] + [[536_000, "returned", -1, TIMES[0], 1.0], ["C536001", "milk", 0, TIMES[1], 1.0]]


def as_csv(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def saved(folder, content, name="export.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def block_of(source, **options):
    """All that a daemon would be sent."""
    return read(source, reading_of(options))


def baskets_in(source, **options):
    block = block_of(source, **options)
    starts, sizes, items = block.baskets
    return bag([block.names[code] for code in items[at : at + size]] for at, size in zip(starts, sizes, strict=True))


def bag(baskets):
    return Counter(map(frozenset, baskets))


class Finished(Ran):
    @property
    def rows(self):
        return list(map(json.loads, self.out.splitlines()))


def command(*arguments, stdin=b""):
    with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))):
        return Finished(*run(*arguments))
