"""The same line items, saved as people save them."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import streamarm
from streamarm.errors import InputError
from tests.files.support import BASKETS, HEADER, LINES, TIMES, as_csv, bag, baskets_in, block_of, command, saved
from tests.support import oracle

TABLE = [HEADER, *LINES]
PLAIN = as_csv(TABLE)


def changed(column, change):
    return [HEADER, *([change(cell) if at == column else cell for at, cell in enumerate(row)] for row in LINES)]


def dated(pattern):
    return as_csv(changed(3, lambda time: time.strftime(pattern)))


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    rows = changed(0, str)[1:]
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(list(map(list, zip(*rows, strict=True))), names=HEADER), file)
    return file.getvalue()


OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in changed(3, str)[1:]]
SAVED = {
    "plain": PLAIN,
    "semicolons and decimal commas": as_csv(changed(2, lambda number: str(number).replace(".", ",")), ";"),
    "tabs": as_csv(TABLE, "\t"),
    "pipes": as_csv(TABLE, "|"),
    "a separator line": "sep=;\n" + as_csv(TABLE, ";"),
    "all quoted": as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "a space before each quote": as_csv(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "BOM": PLAIN.encode("utf-8-sig"),
    "CRLF": as_csv(TABLE, lineterminator="\r\n"),
    "CR": as_csv(TABLE, lineterminator="\r"),
    "no last newline": PLAIN.rstrip(),
    "UTF-16": as_csv(TABLE, "\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 without a BOM": PLAIN.encode("utf-16-le"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "a title": "Sales, March 2024\nPrinted by till 3\n\n" + PLAIN,
    "a padded title": "Sales,,,,\n,,,,\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,,\n  \n"),
    "a total": PLAIN + "Total,,512,,\n",
    "a repeated header": as_csv([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "trailing separators": as_csv([HEADER, *([*row, ""] for row in LINES)]),
    "short rows": as_csv([HEADER, *(row[: 4 + at % 2] for at, row in enumerate(LINES))]),
    "header case and spaces": as_csv([[" invoice no", "STOCK_CODE ", " qty ", "Invoice Date", "price"], *LINES]),
    "spaces around cells": as_csv(changed(1, " {} ".format)),
    "other column order": as_csv(row[::-1] for row in TABLE),
    "an index": as_csv([["", *HEADER], *([at, *row] for at, row in enumerate(LINES))]),
    "a note with a line break": as_csv([[*HEADER, "Note"], *([*row, "left\nat door"] for row in LINES)]),
    "unsorted": as_csv([HEADER, *random.Random(0).sample(LINES, len(LINES))]),
    "ids as floats": as_csv([HEADER, *([f"{row[0]}{'.0' * (at % 2)}", *row[1:]] for at, row in enumerate(LINES))]),
    "returns in brackets": PLAIN.replace(",-1,", ",(1),"),
    "ISO with a zone": dated("%Y-%m-%dT%H:%M:%SZ"),
    "day first": dated("%d/%m/%Y %H:%M"),
    "day first, short": dated("%d.%m.%y %H:%M"),
    "month first": dated("%m/%d/%Y %I:%M %p"),
    "year first": dated("%Y/%m/%d %H:%M"),
    "month names": dated("%d %b %Y, %H:%M"),
    "long dates": dated("%A, %B %d, %Y %I:%M:%S %p"),
    "Unix seconds": as_csv(changed(3, lambda time: int(time.replace(tzinfo=UTC).timestamp()))),
    "spreadsheet days": as_csv(changed(3, lambda time: time.replace(tzinfo=UTC).timestamp() / 86_400 + 25_569)),
    "date and time apart": as_csv(
        [["Order ID", "SKU", "Qty", "Date", "Time"], *([*row[:3], row[3].date(), row[3].time()] for row in LINES)]
    ),
    "xlsx": workbook(Sales=TABLE),
    "xlsx with a title and notes": workbook(Notes=[["Read me"], ["March"]], Sales=[["Sales"], [], *TABLE]),
    "Parquet": parquet(),
    "gzipped Parquet": gzip.compress(parquet()),
    "JSON": json.dumps(OBJECTS, indent=1),
    "JSON Lines": "\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_baskets_times_and_quantities(tmp_path, form):
    path = saved(tmp_path, SAVED[form])
    assert baskets_in(path) == bag(BASKETS)
    block = block_of(path)
    assert block.ids == [str(536_000 + number) for number in range(len(BASKETS))]
    assert (block.times_us / 1e6).tolist() == [time.replace(tzinfo=UTC).timestamp() for time in TIMES]
    assert block.quantities.sum() == sum(row[2] for row in LINES if row[2] > 0)


@pytest.mark.parametrize("form", ["plain", "gzip", "UTF-16", "xlsx", "Parquet", "JSON"])
def test_standard_input_gives_the_rules_of_brute_force(form):
    content = SAVED[form]
    finished = command("mine", "-", "--min-count", 3, "--format", "jsonl", stdin=content)
    assert oracle.as_rules(finished.rows) == oracle.rules(oracle.itemsets(BASKETS, 3), 0.5)
    assert "basket 'InvoiceNo', item 'StockCode', quantity 'Quantity'" in finished.err
    assert "left out 2 lines with a quantity of zero or less" in finished.err
    assert "1252" not in finished.err


def test_a_file_that_stays_on_disk_gives_the_same_itemsets_and_one_note(tmp_path):
    flags = "--algorithm", "partition", "--min-count", 3, "--format", "jsonl", "--itemsets"
    finished = command("mine", saved(tmp_path, SAVED["unsorted"]), *flags)
    assert oracle.as_itemsets(finished.rows) == oracle.itemsets(BASKETS, 3)
    assert finished.err.count("left out") == 1
    assert "just one line" not in finished.err


@pytest.mark.parametrize(("encoding", "option"), [("utf-8", None), ("utf-16", None), ("shift_jis", "shift_jis")])
def test_names_and_headings_in_other_scripts(tmp_path, encoding, option):
    path = saved(tmp_path, "伝票,商品\n1,牛乳\n1,хлеб\n2,牛乳\n".encode(encoding))
    found = baskets_in(path, basket_column="伝票", item_column="商品", encoding=option)
    assert found == bag([["牛乳", "хлеб"], ["牛乳"]])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,a\n1,b\n2,a\n", {"basket_column": 1, "item_column": 2}, [["a", "b"], ["a"]]),
        ("bon,ware\n1,a\n1,b\n2,a\n", {"basket_column": 1, "item_column": 2}, [["a", "b"], ["a"]]),
        ("till,no,sku\n1,1,a\n2,1,b\n1,1,c\n", {"basket_column": ["till", "no"]}, [["a", "c"], ["b"]]),
        ("a,b,sku\nx/y,z,1\nx,y/z,2\n", {"basket_column": ["a", "b"]}, [["1"], ["2"]]),
        ('order,items\n1,"a, b"\n2,a\n', {"item_separator": ","}, [["a", "b"], ["a"]]),
        ("order,sku,qty\n1,a,-1\n1,b,some\n", {"quantity_column": "none"}, [["a", "b"]]),
        ("order,sku,qty\n1,a,\n1,nan,1\n1,,1\n2,b,0\n", {}, [["a"]]),
        ("order,sku,date\n1,a,soon\n", {"time_column": "none"}, [["a"]]),
        ("order,sku\n1,17850.0\n2,17850\n", {}, [["17850"], ["17850"]]),
        ("order,sku\n", {}, []),
    ],
)
def test_settings_and_odd_tables(tmp_path, text, options, expected):
    assert baskets_in(saved(tmp_path, text), **options) == bag(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("order_id,invoice_no,sku\n1,1,a\n", "could each be the basket; name --basket-column"),
        ("order,sku,product_id\n1,a,b\n", "could each be the item; name --item-column"),
        ("bon,ware\n1,a\n1,b\n2,a\n2,c\n", "pass --basket-column bon --item-column ware"),
        ("order,sku,qty\n1,a,some\n", "'some' in the column 'qty' is not a quantity; name another --quantity-column"),
        ('order,sku,qty\n1,a,"1,250"\n', "--decimal-mark"),
        ("order,sku,date\n1,a,01/02/2024\n", "--date-order dmy or mdy"),
        ("order,sku,date\n1,a,24/03/01\n2,a,24/03/28\n", "--date-order dmy or ymd"),
        ("order,sku,date\n1,a,13/02/2024\n2,a,02/13/2024\n", "no one order"),
        ("order,sku,date\n1,a,March 2024\n", "'March 2024' in the column 'date' is not a time"),
        ("order,sku,date\n1,a,2024-03-01 10:00 CET\n", "is not a time"),
        ("order,sku,date\n1,a,2204-03-01\n", "from 1970 to now"),
        ("order,sku\n1,a\n,b\n", "no basket; fill in 'order'"),
        ("order,sku\n1,4.00638E+12\n", "a spreadsheet has rounded codes"),
        ('order,items\n1,"a,b"\n2,"a,c"\n', "--item-separator"),
        ("order,sku,qty\n1,tea, green,1\n", "does not fit the header"),
        ('order,sku,qty\n1,"tea,1\n2,a,1\n', "check its quotes"),
        ('order,sku\n1,"tea\n2,a\n3,b\n', "check its quotes"),
        (b"order,sku\n" + b"1,abcdefghijklmnopqrstuvwxyz\n" * 40_000 + b"2,caf\xe9\n", "name its --encoding"),
        (gzip.compress(PLAIN.encode())[:-30], "cannot read"),
        (parquet()[:-30], "cannot be read"),
        (workbook(Sales=TABLE)[:-30], "no spreadsheet"),
        (workbook(March=TABLE, April=TABLE), "name the --sheet: 'March', 'April'"),
        (b"\0\0\0\1" + bytes(range(128)), "not text"),
        ("bon,ware,rabatt\n1,17,0\n1,18,0\n2,17,0\n", "pass --basket-column bon --item-column ware"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_what_is_ambiguous_or_damaged_is_refused_with_its_cause(tmp_path, content, cause):
    assert cause in command("check", saved(tmp_path, content)).error


def test_a_wrong_column_is_answered_with_the_right_ones(tmp_path):
    with pytest.raises(InputError, match="no column 'Product'; the columns are 'InvoiceNo', 'StockCode'"):
        streamarm.mine(saved(tmp_path, PLAIN), item_column="Product")


def test_dates_and_sizes_that_are_not_needed_cannot_fail(tmp_path):
    path = saved(tmp_path, 'order,sku,qty,date\n1,a,"1,250",01/02/2024\n')
    assert oracle.as_itemsets(streamarm.frequent_itemsets(path)) == {("a",): 1}


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        ("01/02/2024", {"date_order": "dmy"}, "2024-02-01T00:00Z"),
        ("01/02/2024", {"date_order": "mdy"}, "2024-01-02T00:00Z"),
        ("24-02-01", {"date_order": "ymd"}, "2024-02-01T00:00Z"),
        ("2024-07-01 12:00", {"timezone": "Europe/London"}, "2024-07-01T11:00Z"),
        ("2024-07-01 12:00:00 -0500", {"timezone": "Europe/London"}, "2024-07-01T17:00Z"),
        ("13/07/2024 12:00 UTC+2", {}, "2024-07-13T10:00Z"),
        ("13/07/2024 12:30 AM", {}, "2024-07-13T00:30Z"),
        ("20240713", {}, "2024-07-13T00:00Z"),
        ("1720828800000", {}, "2024-07-13T00:00Z"),
    ],
)
def test_times(tmp_path, cell, options, expected):
    block = block_of(saved(tmp_path, f"order,sku,date\n1,a,{cell}\n1,b,NULL\n"), **options)
    assert block.times_us.tolist() == [datetime.fromisoformat(expected).timestamp() * 1e6]


@pytest.mark.parametrize(
    ("cells", "mark", "expected"),
    [
        (["1,250"], ",", [1.25]),
        (["1,250"], ".", [1250]),
        (["1.250", "0,5"], None, [1250, 0.5]),
        (["1 250,5", "1'000", "1e2", "\uff13"], None, [1250.5, 1000, 100, 3]),
        (["2", "2-", "\u22122"], None, [2]),
    ],
)
def test_quantities(tmp_path, cells, mark, expected):
    path = saved(tmp_path, as_csv([["order", "sku", "qty"], *([1, "a", cell] for cell in cells)], ";"))
    assert block_of(path, decimal_mark=mark).quantities.tolist() == expected


def test_na_is_a_blank_among_numbers_and_a_value_among_names(tmp_path):
    path = saved(tmp_path, "order,sku,customer,region\n1,a,NA,NA\n2,a,17850.0,EU\n")
    attrs = block_of(path, attr_column=["customer", "region"]).attrs
    assert attrs == [{"customer": None, "region": "NA"}, {"customer": "17850", "region": "EU"}]
