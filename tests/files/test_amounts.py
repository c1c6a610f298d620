"""Money in files and frames."""

import random
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

import streamarm
from streamarm.errors import InputError
from streamarm.files.reading import Reading
from streamarm.files.sources import read
from streamarm.money import NO_AMOUNT
from tests.files.support import as_csv, block_of, command, saved
from tests.files.test_line_items import workbook


def with_cells(folder, cells):
    rows = [["order", "sku", "paid"], *([at, "tea", cell] for at, cell in enumerate(cells))]
    return saved(folder, as_csv(rows, ";"))


@pytest.mark.parametrize(
    ("cells", "expected", "currency"),
    [
        (["2.55", "1,250", "9999999999.9999", "1e2"], ["2.55", "1250", "9999999999.9999", "100"], None),
        (["$1,250.00", "-$3.5", "$-3.5", "($3.50)", "$ (3.50)", "$ -"], ["1250", *["-3.5"] * 4, "0"], "$"),
        (["1.250,00\xa0€", "-0,5 €", "€ 12,-", "1 250,5€", "3,10- €"], ["1250", "-0.5", "12", "1250.5", "-3.1"], "€"),
        (["CHF 1'250.50", "12.- CHF", "CHF7"], ["1250.5", "12", "7"], "CHF"),
        (["Rs. 1,23,456.50"], ["123456.5"], "Rs"),
        (["R$ 4,90"], ["4.9"], "R$"),
        (["12,50 zł"], ["12.5"], "zł"),
        (["\uffe5300"], ["300"], "¥"),
    ],
)
def test_amounts_as_people_write_them(tmp_path, cells, expected, currency):
    block = block_of(with_cells(tmp_path, cells), amount_column="paid")
    assert block.amounts.tolist() == [Decimal(each) * 10_000 for each in expected]
    assert block.attrs == (currency and [{"currency": currency}] * len(cells))


def test_a_blank_is_no_amount(tmp_path):
    block = block_of(with_cells(tmp_path, ["", "NULL", "NaN", "0"]), amount_column="paid")
    assert block.amounts.tolist() == [NO_AMOUNT] * 3 + [0]


@pytest.mark.parametrize("cell", ["free", "TBD", "$", "12 pcs", "5%", "1.2.3", "01.03.2024", "1 2", "inf", "$5 €"])
def test_what_is_no_amount_is_named(tmp_path, cell):
    error = command("mine", with_cells(tmp_path, [cell]), "--amount-column", "paid").error
    assert f"{cell!r} in the column 'paid' is not an amount" in error


@pytest.mark.parametrize("form", ["text", "workbook", "pandas", "polars"])
def test_a_price_is_multiplied_by_the_quantity_exactly(tmp_path, form):
    chance = random.Random(1)
    lines = [
        [chance.randrange(30), f"p{at}", Decimal(chance.randint(-1, 999)) / 10, Decimal(chance.randrange(10**7)) / 1000]
        for at in range(200)
    ]
    header, floats = ["order", "sku", "qty", "each"], [[*line[:2], *map(float, line[2:])] for line in lines]
    source = {
        "text": lambda: saved(tmp_path, as_csv([header, *lines])),
        "workbook": lambda: saved(tmp_path, workbook(Sales=[header, *floats])),
        "pandas": lambda: pd.DataFrame(lines, columns=header),
        "polars": lambda: pl.DataFrame(floats, schema=header, orient="row"),
    }[form]()
    block = read(source, Reading(price_column="each"))
    found = {block.names[item]: units for item, units in zip(block.items, block.amounts.tolist(), strict=True)}
    assert found == {sku: quantity * price * 10_000 for _, sku, quantity, price in lines if quantity > 0}


def test_money_and_its_currency_are_read_only_when_named(tmp_path):
    path = saved(tmp_path, "order,sku,qty,price,Currency\n1,tea,2,$1.25,CAD\n1,jam,1,,\n2,tea,1,$1.25,\n")
    assert (block_of(path).amounts, block_of(path).attrs) == (None, None)
    assert command("check", path, "--price-column", "price").rows == [
        {"id": "1", "items": [{"id": "tea", "qty": 2, "amount": 2.5}, "jam"], "attrs": {"currency": "CAD"}},
        {"id": "2", "items": [{"id": "tea", "amount": 1.25}], "attrs": {"currency": "$"}},
    ]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("order,sku,paid\n1,a,1\n", ("--price-column", "paid"), "not both"),
        ("order,sku,paid\n1,a,10000000000\n", (), "less than 10,000,000,000"),
        ('order,sku,paid\n1,a,"1,250"\n', (), "name the --decimal-mark"),
        ('order,sku,paid\n1,a,"2,5"\n', ("--decimal-mark", "."), "'2,5' in the column 'paid' is not an amount"),
        ("order,sku,paid\n1,a,$1\n1,b,£1\n", (), "two currencies, '$' and '£'"),
        ("order,sku\n1,a\n", (), "no column 'paid'"),
        ("order,items,paid\n1,a;b,1\n", ("--item-separator", ";"), "a row for each line"),
        ("tea,jam\ntea\n", (), "a row for each line"),
        ("tea,jam\n1,0\n0,1\n", (), "a row for each line"),
        ('{"items": ["tea"]}', (), "a row for each line"),
    ],
)
def test_money_that_cannot_be_read(tmp_path, text, flags, cause):
    assert cause in command("check", saved(tmp_path, text), "--amount-column", "paid", *flags).error


@pytest.mark.parametrize("source", [[["tea"]], pd.DataFrame({"bought": [["tea"]], "paid": [1]})])
def test_lists_have_no_column_of_amounts(source):
    with pytest.raises(InputError, match="a row for each line"):
        streamarm.Miner(amount_column="paid").update(source)


@pytest.mark.parametrize("column", ["items", "bought"])
@pytest.mark.parametrize(
    ("amount", "other"), [(2.5, {"id": "tea"}), (Decimal("2.50"), {"id": "tea"}), ("2.5", "tea"), (2.5, "tea")]
)
def test_a_frames_lines_keep_their_amounts_and_modifiers(column, amount, other):
    lines = [{"id": "burger", "qty": 2, "amount": amount, "with": ["onion", "bacon"]}, other]
    block = block_of(pd.DataFrame({"id": [1], column: [lines]}))
    assert (block.names, block.quantities.tolist()) == (["burger", "tea"], [2, 1])
    assert (block.amounts.tolist(), block.modifiers.tolist()) == ([25_000, NO_AMOUNT], [("bacon", "onion"), None])
