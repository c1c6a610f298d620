"""What analysts hand over from NumPy, SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import streamarm
from tests.files.support import bag, baskets_in
from tests.files.test_layouts import FLAGS, LINES, NAMES, SOLD
from tests.support import oracle

FRAME = pd.DataFrame(LINES, columns=["order_id", "product"]).assign(qty=2)


@pytest.mark.parametrize("total", range(2, 41))
def test_a_float_admits_the_fraction_that_it_was_rounded_from(total):
    for count in range(1, total + 1):
        baskets = [["a", "b"]] * count + [["a"]] * (total - count)
        rules = streamarm.mine(baskets, count / total, count / total)
        assert oracle.as_rules(rules)[("a",), ("b",)] == (count, total, count)
        assert not len(streamarm.mine(baskets, min(count / total + 1e-9, 1))) or count == total


def test_numpy_scalars_are_options():
    for support in np.linspace(0.05, 0.25, 3):
        options = {"min_support": support, "min_confidence": np.float32(0.3), "max_length": np.int64(3)}
        expected = oracle.rules(oracle.itemsets(SOLD, oracle.min_count_for(60, round(support, 9)), 3), "0.3")
        miner = streamarm.Miner(np.int32(60), min_count=np.float64(1), substitutes=np.False_, **options)
        miner.update(SOLD)
        rules = streamarm.mine(SOLD, exclude=np.array(["x", "y"]), threads=np.uint8(1), **options)
        assert oracle.as_rules(rules) == oracle.as_rules(miner.rules)
        assert oracle.as_rules(rules).keys() <= expected.keys()
    assert len(streamarm.mine(SOLD, min_count=np.int64(2)).query(limit=np.int64(2), significant=None)) == 2
    assert len(miner.recommend(np.array(["tea"]), np.int64(3))) == 3
    assert streamarm.evaluate(SOLD, limit=np.int64(2), seed=np.int64(1), min_count=np.int64(2)).limit == 2


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        lambda rows: np.array(rows, bool),
        lambda rows: np.array(rows, bool).tolist(),
        lambda rows: np.array(rows, float),
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
    ],
)
def test_a_matrix_has_its_columns_for_items(form):
    assert baskets_in(form(FLAGS)) == bag([str(NAMES.index(item)) for item in basket] for basket in SOLD)


def test_a_matrix_of_other_numbers_needs_its_layout():
    quantities = np.array(FLAGS) * 3
    with pytest.raises(streamarm.InputError, match="layout='one-hot'"):
        streamarm.mine(quantities)
    assert baskets_in(quantities, layout="one-hot") == baskets_in(FLAGS)
    assert baskets_in([[0, 1], [1, 0]]) == bag([["0", "1"]] * 2)


FRAMES = {
    "unique": lambda: FRAME.groupby("order_id")["product"].unique().reset_index(),
    "unique categories": lambda: (
        FRAME.astype({"product": "category"}).groupby("order_id")["product"].unique().reset_index()
    ),
    "a series of them": lambda: FRAME.groupby("order_id")["product"].unique(),
    "an id in the index": lambda: FRAME.set_index("order_id"),
    "an unknown id in the index": lambda: FRAME.set_index("order_id").rename_axis("bon"),
    "a series of lines": lambda: FRAME.set_index("order_id")["product"],
    "exploded": lambda: pd.Series(SOLD).explode(),
    "summed": lambda: FRAME.groupby(["order_id", "product"])["qty"].sum(),
    "a pivot": lambda: FRAME.pivot_table(index="order_id", columns="product", values=["qty"]),
    "a pivot with its index": lambda: FRAME.pivot_table(["qty"], "order_id", "product", fill_value=0).reset_index(),
    "a crosstab": lambda: pd.crosstab(FRAME["order_id"], FRAME["product"], margins=True),
    "joined frames": lambda: pd.concat([FRAME[:50], FRAME[50:].reset_index(drop=True)]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_what_pandas_makes_of_line_items(form):
    assert baskets_in(FRAMES[form]()) == bag(SOLD)


def test_a_very_long_closed_itemset():
    items = [f"p{number:04}" for number in range(1500)]
    [row] = streamarm.frequent_itemsets([items] * 2, min_count=2, kind="closed")
    assert row.items == tuple(items)
