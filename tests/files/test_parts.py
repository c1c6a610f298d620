"""A file that is read in parts means what it means as a whole."""

import os
import subprocess
import sys

import pytest

from streamarm.files import contents, spool
from tests.files.support import as_csv, block_of, command, saved
from tests.support import oracle

ITEMSETS = "--min-count", 1, "--itemsets", "--format", "jsonl"
PARTITION = "--algorithm", "partition"
# With far more baskets than piles, one long basket leaves many piles of short ones.
MANY = range(4 * spool.PILES)


def lines_of(baskets):
    return as_csv([["order", "sku"], *([number, item] for number, basket in enumerate(baskets) for item in basket)])


@pytest.mark.parametrize("flags", [(), PARTITION])
@pytest.mark.parametrize("lone", ["tea", "tea, green"])
def test_one_long_basket_shows_that_the_rows_are_line_items(tmp_path, lone, flags):
    baskets = [*([lone] for _ in MANY), ["milk", "bread"]]
    finished = command("mine", saved(tmp_path, lines_of(baskets)), *ITEMSETS, *flags)
    assert oracle.as_itemsets(finished.rows) == oracle.itemsets(baskets, 1)
    assert "just one line" not in finished.err


@pytest.mark.parametrize("flags", [(), PARTITION])
@pytest.mark.parametrize("total", [2, len(MANY)])
def test_a_file_of_one_line_baskets_is_questioned_once(tmp_path, total, flags):
    path = saved(tmp_path, lines_of([["tea"]] * total))
    assert command("mine", path, *ITEMSETS, *flags).err.count("just one line") == 1
    path = saved(tmp_path, lines_of([["tea;milk"]] * total))
    assert "name the --item-separator" in command("mine", path, *ITEMSETS, *flags).error


@pytest.mark.parametrize("flags", [(), PARTITION])
def test_lines_without_a_basket_are_counted_over_the_whole_file(tmp_path, flags):
    path = saved(tmp_path, as_csv([["till", "no", "sku"], [1, 1, "milk"], *([till, "", "tea"] for till in MANY)]))
    error = command("mine", path, "--basket-column", "till", "--basket-column", "no", *flags).error
    assert f"{len(MANY)} lines have an item, such as 'tea', but no basket; fill in 'no'" in error


@pytest.mark.parametrize("flags", [(), PARTITION])
def test_quantities_that_only_tell_sales_from_returns_may_mix_decimal_marks(tmp_path, flags):
    rows = [["order", "sku", "qty"], [1, "a", "1,000,000"], [2, "b", "0,5"], [2, "c", "0.0"], [2, "d", "-0,5"]]
    finished = command("mine", saved(tmp_path, as_csv(rows)), *ITEMSETS, *flags)
    assert oracle.as_itemsets(finished.rows) == {("a",): 1, ("b",): 1}


@pytest.mark.parametrize("space", ["\v", "\x1d", "\x85", "\xa0"])
def test_a_name_is_trimmed_whatever_its_neighbours_are(tmp_path, space):
    assert block_of(saved(tmp_path, f"order,sku\n1,tea{space}\n2,{space}tea\n2,milk\n")).names == ["tea", "milk"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["7", "8", "NA", "NA"], ["7", "8", None, None]), (["EU", "EU", "7", "NA"], ["EU", "EU", "7", "NA"])],
)
def test_na_in_a_one_hot_table_is_judged_by_its_whole_column(tmp_path, monkeypatch, cells, expected):
    monkeypatch.setattr(contents, "ROWS_AT_ONCE", 2)
    text = '"zone", "milk", "tea"\n' + "".join(f"{cell},1,0\n" for cell in cells)
    block = block_of(saved(tmp_path, text), attr_column="zone")
    assert [attrs["zone"] for attrs in block.attrs] == expected


def test_a_repeated_header_does_not_make_names_of_numbers(tmp_path):
    path = saved(tmp_path, "order,sku,customer\n1,a,NA\norder,sku,customer\n2,a,17850\n")
    assert block_of(path, attr_column="customer").attrs == [{"customer": None}, {"customer": "17850"}]


def test_every_run_prints_the_same(tmp_path):
    path = saved(tmp_path, lines_of([f"item {number}", f"item {number // 2}"] for number in MANY))
    line = [sys.executable, "-m", "streamarm", "mine", path, *map(str, ITEMSETS), *PARTITION]
    one, other = (
        subprocess.run(line, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
        for seed in "12"
    )
    assert one.stdout
    assert (one.stdout, one.stderr) == (other.stdout, other.stderr)
