"""Display names, taxonomies, exclusions and customers' periods, from files."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamarm.errors import InputError
from streamarm.files.catalogues import read_catalogue, read_taxonomy
from tests.files.support import as_csv, command, saved
from tests.files.test_line_items import workbook
from tests.support import oracle

PRODUCTS = [["SKU", "Name", "Shelf"], ["007", "Thé, vert", "A"], ["NA", "Jam", "B"], ["17850", "Scones", "B"]]
COLUMNS = {heading: list(cells) for heading, *cells in zip(*PRODUCTS, strict=True)}
TABLES = {
    "plain": as_csv(PRODUCTS),
    "semicolons in Windows-1252": as_csv(PRODUCTS, ";").encode("cp1252"),
    "tabs in UTF-16": as_csv(PRODUCTS, "\t").encode("utf-16"),
    "titles and blank rows": "Products\nPrinted,today\n\n" + as_csv(PRODUCTS).replace("\n", "\n,,\n"),
    "a repeated header": as_csv([*PRODUCTS, PRODUCTS[0]]),
    "codes as floats": as_csv(PRODUCTS).replace("17850", "17850.0"),
    "products last": as_csv(row[::-1] for row in PRODUCTS),
    "xlsx": workbook(Products=PRODUCTS),
    "Parquet": pd.DataFrame(COLUMNS).to_parquet(),
    "pandas": pd.DataFrame(COLUMNS),
    "polars": pl.DataFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_form_gives_the_same_catalogue_and_taxonomy(tmp_path, form):
    source = saved(tmp_path, TABLES[form]) if isinstance(TABLES[form], str | bytes) else TABLES[form]
    catalogue = read_catalogue(source)
    assert catalogue.display_names == {"007": "Thé, vert", "NA": "Jam", "17850": "Scones"}
    assert sorted(catalogue.members("shelf=B")) == ["17850", "NA"]
    assert read_taxonomy(source).rows == {product: rest for product, *rest in PRODUCTS[1:]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,group\n", "products under it"),
        ("tea\njam\n", "one more column"),
        ("item,group\ntea,drinks\ntea,food\n", "'tea' in two places"),
        ("item,group,group\ntea,a,b\n", "each level, once"),
    ],
)
def test_a_bad_taxonomy_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_taxonomy(saved(tmp_path, text))


def test_rules_on_codes_are_shown_with_names(tmp_path):
    arguments = "mine", "-", "--catalogue", saved(tmp_path, as_csv(PRODUCTS)), "--consequent", "other"
    assert "Jam => other" in command(*arguments, stdin="NA,other\n").out
    [rule] = command(*arguments, "--format", "jsonl", stdin="NA,other\n").rows
    assert (rule["antecedent"], rule["antecedent_names"], rule["consequent_names"]) == (["NA"], ["Jam"], ["other"])


def itemsets(text, *flags):
    return oracle.as_itemsets(command("mine", "-", "--format", "jsonl", *flags, "--itemsets", stdin=text).rows)


def test_an_item_in_nearly_every_basket_is_pointed_out_until_it_is_excluded():
    text = "BAG-S,tea,jam\nBAG-S,tea,POST\nBAG-S,jam,POSTER\nBAG-S,Bag-L\n" * 50
    assert "'BAG-S' is in nearly every basket; consider --exclude" in command("mine", "-", stdin=text).err
    flags = "--exclude", "BAG*", "--exclude", "POST"
    assert "nearly every" not in command("mine", "-", *flags, stdin=text).err
    assert itemsets(text, *flags) == oracle.itemsets([["tea", "jam"], ["tea"], ["jam", "POSTER"], []] * 50, 1)


# The 4th and the 11th are Mondays.
VISITS = """order,sku,date,customer
1,a,2024-03-04 00:00Z,ann
2,b,2024-03-10 23:30Z,ann
3,c,2024-03-11 00:00Z,ann
4,a,2024-03-05 12:00Z,bo
5,d,2024-03-05 12:00Z,
"""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), ["abc", "a"]),
        (("--period", "7d"), ["ab", "c", "a"]),
        (("--period", "7d", "--timezone", "Europe/Paris"), ["a", "bc", "a"]),
        (("--period", "1d"), ["a", "b", "c", "a"]),
    ],
)
def test_a_basket_is_what_a_customer_bought_in_a_period_that_starts_on_monday(flags, expected):
    assert itemsets(VISITS, "--group-by", "customer", *flags) == oracle.itemsets(expected, 1)
