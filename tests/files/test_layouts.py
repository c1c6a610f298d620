"""Files that could be misread: each gives its right baskets, at once or with the flags that its message names."""

import csv
import json
import random
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import streamarm
from tests.files.support import as_csv, baskets_in, command, saved
from tests.files.test_line_items import workbook
from tests.support import data, oracle

FOLDER = Path(__file__).parents[1] / "cases/files"
CASES = json.loads((FOLDER / "expected.json").read_text())
REFUSED_BY_NAME = {"arff.arff": "ARFF", "orange-tab.tab": "Orange", "item-weights.txt": "SPMF"}
_chance = random.Random(2)
NAMES = ["tea", "jam", "oat milk", "rye", "fig", "kale", "soap"]
SOLD = [_chance.sample(NAMES, _chance.randint(1, 4)) for _ in range(60)]
NUMBERS = [[str(NAMES.index(item) + 1) for item in basket] for basket in SOLD]
LINES = [(number, item) for number, basket in enumerate(SOLD) for item in basket]
FLAGS = [[int(name in basket) for name in NAMES] for basket in SOLD]


def mined(path, *flags):
    return command("mine", path, "--itemsets", "--min-count", 1, "--format", "jsonl", *flags)


def check(path, baskets, *flags, may_refuse=True):
    done = mined(path, *flags)
    if done.status and may_refuse:
        advice = re.search(r"(?: --[\w-]+ (?:'[^']*'|[^\s,;]+))+", done.error)
        assert advice, done.error
        done = mined(path, *flags, *shlex.split(advice[0]))
    assert oracle.as_itemsets(done.rows) == oracle.itemsets(baskets, 1)
    assert f"from {len(baskets):,} baskets" in done.err


@pytest.mark.parametrize("name", CASES)
def test_the_cases(name):
    case = CASES[name]
    if name in REFUSED_BY_NAME:
        assert REFUSED_BY_NAME[name] in mined(FOLDER / name).error
    else:
        check(FOLDER / name, case["baskets"], *case["flags"], may_refuse=case["may_refuse"])


def padded(word):
    return [basket + [word] * (4 - len(basket)) for basket in SOLD]


def pivot(total, **options):
    frame = pd.DataFrame(LINES, columns=["Bon", "Ware"]).assign(n=2)
    return frame.pivot_table("n", "Bon", "Ware", margins=True, margins_name=total, **options).to_csv()


def restarting(*scopes, per=10):
    """The receipt numbers start again after `per`, with the next day or store."""
    values = {"Date": "2025-03-{:02} 09:00", "Store": "s{}", "timestamp": "17{:03}00000"}
    rows = ([*(values[each].format(n // per + 1) for each in scopes), n % per, item] for n, item in LINES)
    return as_csv([[*scopes, "Receipt", "Item"], *rows])


READ_AT_ONCE = {
    "numbers that restart each day": restarting("Date"),
    "numbers that restart in each store": restarting("Store"),
    "numbers that restart, with Unix times": restarting("timestamp"),
    "Python lists": as_csv([["order", "products"], *enumerate(SOLD)]),
    "lists under unknown headings": as_csv([["bon", "waren", "kasse"], *([n, own, 3] for n, own in enumerate(SOLD))]),
    "bare Python lists": "\n".join(map(str, SOLD)),
    "arules sets": "items\n" + "\n".join("{" + ",".join(basket) + "}" for basket in SOLD),
    "sets after an id": "\n".join(f"{n},{{{','.join(basket)}}}" for n, basket in enumerate(SOLD)),
    "NumPy arrays": as_csv([["order", "items"], *((n, str(own).replace(",", "")) for n, own in enumerate(SOLD))]),
    "JSON lists": as_csv([["order", "items"], *enumerate(map(json.dumps, SOLD))]),
    "frozen sets": as_csv([["itemsets"], *([frozenset(basket)] for basket in SOLD)]),
    "a heading over ids and items": as_csv([["order_id", "items"], *([n, *own] for n, own in enumerate(SOLD))]),
    **{f"padded with {word}": as_csv(padded(word)) for word in ("NA", "NULL", "None", "#N/A", "-")},
    "a pivot's sums": pivot("Gesamtergebnis", aggfunc="sum"),
    "a pivot's sums, in an unknown language": pivot("Razem", aggfunc="sum", fill_value=0),
    "a pivot's totals first": as_csv(
        row[::-1] for row in csv.reader(pivot("Total", aggfunc="sum").replace("Bon", "id").splitlines())
    ),
    "a pivot's means": pivot("All"),
    **{
        f"{yes} and {no}": as_csv([NAMES, *([yes if flag else no for flag in row] for row in FLAGS)], ";")
        for yes, no in (("VRAI", "FAUX"), ("Ja", "Nein"), ("sí", "no"), ("да", "нет"))
    },
    "numbered headings in French": as_csv([[f"Produit {n}" for n in range(1, 5)], *padded("")], ";"),
    "voided lines": as_csv([["order", "item", "Voided"], *((*line, "no") for line in LINES), (3, "mug", "Yes")]),
    "a cancelled order": as_csv(
        [["order", "item", "Order status"], *((*x, "") for x in LINES), (99, "mug", "Cancelled"), (99, "tea", "")]
    ),
    "a blank id and a sparse code": as_csv(
        [["Receipt No", "Order", "SKU", "Item"], *(("", n, "T" * (x == "tea"), x) for n, x in LINES)]
    ),
}
ADVISED = {
    "bare lines": as_csv(LINES),
    "bare lines, shuffled": as_csv(_chance.sample(LINES, len(LINES))),
    "bare lines, the item first": as_csv((item, f"T{n}", 1.5) for n, item in LINES),
    "bare lines of named customers": as_csv((chr(97 + n % 26) * (1 + n // 26), item) for n, item in LINES),
    "lines under unknown headings": as_csv([["Bon", "Ware", "Menge"], *((*line, 1) for line in LINES)], ";"),
    "lines of members and dates": as_csv(
        [["Member_number", "Date", "itemDescription"], *((n % 9, f"2025-03-{n // 9 + 1:02}", x) for n, x in LINES)]
    ),
    "an id first": as_csv([f"T{n}", *basket] for n, basket in enumerate(SOLD)),
    "a date and an id first": as_csv(["2025-03-01", n, *basket] for n, basket in enumerate(SOLD)),
    "a size first": as_csv([len(basket), *basket] for basket in SOLD),
    "unknown headings over ids": as_csv([["Bon", "Waren"], *([n, *basket] for n, basket in enumerate(SOLD))]),
    "a title": as_csv([["Saturday stall"], *SOLD]),
    "unknown headings": as_csv([["first", "second", "third", "fourth"], *padded("")]),
    "some numbers restart": restarting("Date", per=50),
    "a basket in each cell": as_csv([["order", "items"], *enumerate(map("|".join, SOLD))], quoting=1),
    "remarks beside a pivot": as_csv(
        [[*NAMES, "remarks"], *([*(flag * 2 or "" for flag in row), "ok"] for row in FLAGS)]
    ),
    "names beside flags": as_csv([[*NAMES, "town"], *([*row, "leeds"] for row in FLAGS)]),
}


@pytest.mark.parametrize("form", [*READ_AT_ONCE, *ADVISED])
def test_other_files_of_each_kind(tmp_path, form):
    check(saved(tmp_path, (READ_AT_ONCE | ADVISED)[form]), SOLD, may_refuse=form in ADVISED)


@pytest.mark.parametrize(
    "text",
    [
        as_csv(((n, item) for n, basket in enumerate(NUMBERS) for item in basket), " "),
        as_csv(([n, *basket] for n, basket in enumerate(NUMBERS, 1)), " "),
        "% made by hand\n@ITEM=1=tea\n" + as_csv(NUMBERS, " ") + "# the end\n",
    ],
    ids=["lines", "an id first", "remarks"],
)
def test_files_of_numbers(tmp_path, text):
    check(saved(tmp_path, text, "sales.txt"), NUMBERS)


def test_restarts_are_found_in_a_file_that_stays_on_disk(tmp_path):
    check(saved(tmp_path, restarting("Date", "Store")), SOLD, "--algorithm", "partition", may_refuse=False)


@pytest.mark.parametrize("name", ["groceries.csv", "retail.dat.gz", "mushroom.dat.gz", "chess.dat.gz"])
def test_any_stretch_of_real_baskets_is_taken_for_baskets(tmp_path, name):
    baskets, chance = data.baskets_of(name), random.Random(0)
    for size in (5, 12, 40, 300) * 15:
        part = baskets[(start := chance.randrange(len(baskets) - size)) : start + size]
        assert baskets_in(saved(tmp_path, as_csv(part))).total() == size


def test_a_table_of_categories_with_numbers(tmp_path):
    rows = [[n, 18 + n, _chance.choice(["tea", "jam", ""]), _chance.choice(["in", "out"])] for n in range(50)]
    path = saved(tmp_path, as_csv([["id", "age", "bought", "seat"], *rows]))
    assert "pass --layout categories --bins age=equal-depth:4" in mined(path).error
    expected = [
        [f"age={'<40' if age < 40 else '40+'}", f"seat={seat}", *[f"bought={bought}"] * bool(bought)]
        for _, age, bought, seat in rows
    ]
    check(path, expected, "--layout", "categories", "--bins", "age=40", may_refuse=False)


def test_a_table_of_categories_with_a_separator_at_each_end(tmp_path):
    path = saved(tmp_path, (FOLDER / "attribute-table.csv").read_text().replace("\n", ",\n"))
    check(path, CASES["attribute-table.csv"]["baskets"], may_refuse=False)


def test_mushrooms_have_all_their_values(tmp_path):
    rows = [[int(item) % 13 for item in basket] for basket in data.baskets_of("mushroom.dat.gz")]
    frame = pd.DataFrame(rows, columns=[f"part-{chr(97 + at)}" for at in range(23)]).map(lambda n: chr(97 + n))
    path = saved(tmp_path, frame.to_csv(index=False))
    for source in (frame, path):
        assert len(streamarm.frequent_itemsets(source, min_count=1, max_length=1)) == frame.nunique().sum() > 110


def test_sheets_are_matched_by_their_headings(tmp_path):
    first, second = [["Order", "Item"], *LINES[:50]], [["April"], ["item", "order"], *(x[::-1] for x in LINES[50:])]
    path = saved(tmp_path, workbook(March=first, April=second))
    check(path, SOLD, "--sheet", "March", "--sheet", "April", may_refuse=False)
    assert "no sheet 'May'" in mined(path, "--sheet", "March", "--sheet", "May").error


def test_a_filter_drops_lines_before_they_are_judged(tmp_path):
    rows = [["order", "item", "qty", "kind"], *((*line, 1, "sale") for line in LINES), (1, "bag", "n/a", "fee")]
    check(saved(tmp_path, as_csv(rows)), SOLD, "--filter", "kind=sale", may_refuse=False)


def test_the_money_and_modifiers_of_exports(tmp_path):
    [row] = mined(FOLDER / "shopify-orders.csv", "--sort", "revenue", "--limit", 1).rows
    assert (row["items"], row["revenue"]) == (["LATTE", "SCONE"], 6 * row["count"])
    text = (FOLDER / "square-item-details.csv").read_text().replace("Latte,1.0,,,", 'Latte,1.0,,,"Oat, Hot"')
    assert ("Latte[Hot, Oat]",) in oracle.as_itemsets(mined(saved(tmp_path, text), "--modifiers").rows)
