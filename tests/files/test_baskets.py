"""A basket a row, one-hot tables, JSON, and frames."""

import gzip
import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streamarm
from streamarm.errors import InputError
from tests.files.support import BASKETS, HEADER, LINES, PRODUCTS, as_csv, bag, baskets_in, block_of, command, saved
from tests.support import oracle

FLAGS = [[product in basket for product in PRODUCTS] for basket in BASKETS]
EVENTS = [{"id": f"e{number}", "items": basket} for number, basket in enumerate(BASKETS)]


def padded(filler):
    return [basket + [filler] * (5 - len(basket)) for basket in BASKETS]


def marked(yes, no):
    return [PRODUCTS, *([yes if flag else no for flag in row] for row in FLAGS)]


SAVED = {
    "ragged": as_csv(BASKETS),
    "semicolons": as_csv(BASKETS, ";"),
    "tabs in UTF-16": as_csv(BASKETS, "\t").encode("utf-16"),
    "gzip": gzip.compress(as_csv(BASKETS).encode()),
    "blank rows": as_csv(BASKETS).replace("\n", "\r\n,,\r\n\r\n"),
    "padded": as_csv(padded("")),
    "padded with NaN": as_csv(padded("NaN")),
    "numbered headings": as_csv([[f"Item {n}" for n in range(1, 6)], *padded("")]),
    "saved by pandas": pd.DataFrame(padded(None)).to_csv(),
    "one heading": as_csv([["Items"], *BASKETS]),
    "0 and 1": as_csv(marked(1, 0)),
    "True and False": as_csv(marked(True, False)),
    "x and blank": as_csv(marked("x", "")),
    "t and ?": as_csv(marked("t", "?")),
    "floats": as_csv(marked("1.0", "0.0"), ";"),
    "exponents": as_csv(marked("1.00E+00", "0.00E+00")),
    "one-hot with an index": pd.DataFrame(FLAGS, columns=PRODUCTS).to_csv(),
    "one-hot with named rows": as_csv([f"R{at}" if at else "bon", *row] for at, row in enumerate(marked(1, 0))),
    "one-hot with a title": "March\n\n" + as_csv(marked(1, 0)),
    "events": json.dumps(EVENTS),
    "indented events": json.dumps(EVENTS, indent=2).encode("utf-8-sig"),
    "event lines": "\n\n".join(map(json.dumps, EVENTS)),
    "arrays": json.dumps(BASKETS),
    "array lines": "\n".join(map(json.dumps, BASKETS)),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_baskets(tmp_path, form):
    path = saved(tmp_path, SAVED[form])
    assert baskets_in(path) == bag(BASKETS)
    assert bag(event["items"] for event in command("check", path, "--limit", 0).rows) == bag(BASKETS)


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.dat", "1 2 3 \n0 1\n\n1\n", {}, [["1", "2", "3"], ["0", "1"], ["1"]]),
        ("a.txt", "tea  jam\ntea\n", {}, [["tea", "jam"], ["tea"]]),
        ("a.csv", "green tea\nplum jam\n", {}, [["green tea"], ["plum jam"]]),
        ("a.csv", "17,18.0\n18,\n", {}, [["17", "18"], ["18"]]),
        ("a.csv", "x,y\nx\ny,x\n", {}, [["x", "y"], ["x"], ["x", "y"]]),
        ("a.csv", "a,b\na,b\na,b\n", {}, [["a", "b"]] * 3),
        ("a.csv", 'Items\n"a,b"\n"a, c"\n', {"item_separator": ","}, [["a", "b"], ["a", "c"]]),
        ("a.csv", "Sales; March\n\na,b\na,c\n", {"skip_rows": 1}, [["a", "b"], ["a", "c"]]),
        ("a.csv", "order,item\nitem\n", {"layout": "baskets"}, [["order", "item"], ["item"]]),
        ("a.csv", "a,b\n1,0\n0,0\n", {}, [["a"], []]),
        ("a.csv", "customer_id,a,b\n7,3,0\n8,0,2\n9,0,1\n", {}, [["a"], ["b"], ["b"]]),
        ("a.csv", "store,a,b\nleeds,1,0\nyork,1,1\n", {"attr_column": "store"}, [["a"], ["a", "b"]]),
        ("a.csv", "Item 1,Item 2,Item 3\n7,,\n8,9,\n", {}, [["7"], ["8", "9"]]),
        ("a.csv", "", {}, []),
        ("a.json", "[]", {}, []),
        ("a.json", '[{"id": "a", "qty": 2}]\n[]\n', {}, [["a"], []]),
        ("a.json", '{\n"items": [17, "17", null, {"id": "a", "qty": 0}]\n}', {}, [["17"]]),
    ],
)
def test_small_and_odd_files(tmp_path, name, text, options, expected):
    assert baskets_in(saved(tmp_path, text, name), **options) == bag(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Sales in March\n\n" + as_csv(BASKETS), "pass --skip-rows 2"),
        ('"a,b"\n"a,c"\n', "name the --item-separator"),
        (as_csv(marked(1, 0)[1:]), "no header"),
        (as_csv(marked(1, 0)).replace("\n1,", "\n#REF!,", 1), "'#REF!' is neither yes nor no"),
        ('a,b\n"c" d,e\n', "line 2"),
        ('{"items": ["a"]}\n{"items": 3}\n', "line 2: Expected `array"),
        ('[{"items": ["a"]}, {"items": 3}]', "event 2: Expected `array"),
        ('[{"items": ["a"]},]', "not valid JSON"),
        ('[{"id": 1, "items": ["a"]}]\n[{"id": 2, "items": ["a"]}]', "not valid JSON"),
        ('{"orders": [{"id": 1}]}', "name its --feed"),
        ('{"order": 1, "products": ["a", "b"]}', "call it `items`"),
    ],
    ids=lambda value: value[-24:],
)
def test_doubtful_files_are_refused_with_their_cause(tmp_path, text, cause):
    assert cause in command("mine", saved(tmp_path, text)).error


def test_a_first_row_that_may_be_a_header_is_pointed_out(tmp_path):
    assert "--skip-rows" not in command("mine", saved(tmp_path, SAVED["ragged"])).err
    path = saved(tmp_path, "first,second\n" + SAVED["ragged"])
    assert "pass --skip-rows 1" in command("mine", path).error
    assert "from 40 baskets" in command("mine", path, "--skip-rows", 1).err


LINE_FRAME = pd.DataFrame(LINES, columns=HEADER)
FRAMES = {
    "pandas lines": LINE_FRAME,
    "pandas categories": LINE_FRAME.astype({"StockCode": "category"}),
    "pandas one-hot": pd.DataFrame(FLAGS, columns=PRODUCTS),
    "pandas sparse": pd.DataFrame(FLAGS, columns=PRODUCTS).astype(pd.SparseDtype(bool, False)),
    "pandas counts": pd.DataFrame(FLAGS, columns=PRODUCTS) * 3,
    "pandas padded": pd.DataFrame(padded(np.nan)),
    "pandas lists": pd.DataFrame({"basket": BASKETS}),
    "pandas sets": pd.DataFrame({"basket": list(map(set, BASKETS))}),
    "pandas series": pd.Series(BASKETS),
    "pandas events": pd.DataFrame(EVENTS),
    "polars lines": pl.from_pandas(LINE_FRAME.astype({"InvoiceNo": str})),
    "polars categories": pl.from_pandas(LINE_FRAME.astype({"InvoiceNo": str, "StockCode": "category"})),
    "polars one-hot": pl.DataFrame(FLAGS, schema=PRODUCTS, orient="row"),
    "polars lazy lists": pl.LazyFrame({"basket": BASKETS}),
    "polars series": pl.Series(BASKETS),
    "arrow lists": pa.array(BASKETS),
    "arrow chunks": pa.chunked_array([[["x"], *BASKETS[:7]], BASKETS[7:]])[1:],
    "arrow events": pa.Table.from_pylist(EVENTS),
    "arrow batch": pa.record_batch({"basket": BASKETS}),
    "numpy rows": np.array(padded(None), object),
}


@pytest.mark.parametrize("form", FRAMES)
def test_every_frame_gives_the_rules_of_brute_force(form):
    rules = streamarm.mine(FRAMES[form], min_count=3)
    assert oracle.as_rules(rules) == oracle.rules(oracle.itemsets(BASKETS, 3), 0.5)
    assert rules.sets.baskets == len(BASKETS)


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"order": [1, 1, 2], "sku": [17850, None, 2**40]}), [["17850"], [str(2**40)]]),
        (pd.DataFrame({"order": [1, 1, 1, 1], "sku": [7.0, "007", pd.NA, "NA"]}), [["7", "007", "NA"]]),
        (pd.DataFrame({"items": [[1, "a", np.nan], None]}), [["1", "a"], []]),
        (pd.DataFrame([{"id": 1, "items": ["a", {"id": "b", "qty": 2}, {"id": "c", "qty": 0}]}]), [["a", "b"]]),
        (pd.DataFrame({"order": [], "sku": []}), []),
        (pd.DataFrame(), []),
        (pa.table({"order": [1], "sku": ["a"], "date": [date(2024, 3, 1)]}).filter([False]), []),
        (pa.table({"order": pa.array([bytes(16)] * 2, pa.uuid()), "sku": [b"a", b"b"]}), [["a", "b"]]),
        (pa.table({"order": [1], "sku": [Decimal("17850.00")]}), [["17850"]]),
    ],
)
def test_mixed_and_missing_values_in_frames(frame, expected):
    assert baskets_in(frame) == bag(expected)


def test_a_column_of_lists_keeps_the_columns_beside_it():
    frame = pl.DataFrame({"order": [7, 8], "bought": [["a", "b"], ["a"]], "store": ["leeds", "york"]})
    block = block_of(frame, attr_column="store")
    assert (block.ids, block.attrs) == (["7", "8"], [{"store": "leeds"}, {"store": "york"}])
    assert block.sizes.tolist() == [2, 1]


@pytest.mark.parametrize(
    "source",
    [
        *(3, {"a": 1}, b"a,b", ["milk", "bread"], [[object()]]),
        pa.table({"order": [1], "sku": [{"code": "a"}]}),
        pa.table({"order": [1], "sku": ["a"], "date": pa.array([2**60], pa.timestamp("us"))}),
    ],
)
def test_what_is_no_baskets_is_refused(source):
    with pytest.raises(InputError):
        streamarm.mine(source)
