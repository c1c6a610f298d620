"""What the command line tells its user about a file's items."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamarm.money import MARGIN, REVENUE, mixed
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import text_of
from streamarm.rules.query import unknown_items
from streamarm.spelling import perhaps
from streamarm.views.dataset import Dataset, look_alikes, ubiquitous


def on_items(dataset: Dataset) -> Iterator[str]:
    yield from (f"{text!r} is in nearly every basket; consider --exclude" for text in ubiquitous(dataset))
    if alike := look_alikes(dataset):
        more = f", as are {len(alike) - 1:,} more such names" if len(alike) > 1 else ""
        yield f"{alike[0][0]!r} and {alike[0][1]!r} look alike but are counted as different items{more}"


def on_filters(dataset: Dataset, asked: Sequence[str], min_count: int, catalogue: Catalogue | None) -> list[str]:
    """Why an item that a filter names can be in no rule."""
    if not asked:
        return []
    dataset = dataset.with_forms(min_count) if dataset.total and min_count > 1 else dataset
    ids = np.flatnonzero(dataset.item_counts)
    # In a view of steps two items share each text, and the commoner stands.
    ids = ids[np.argsort(dataset.item_counts[ids])]
    counts = dict(zip(map(text_of, dataset.names(ids)), dataset.item_counts[ids].tolist(), strict=True))
    unknown = unknown_items(asked, counts, catalogue)
    rare = [text for text in asked if counts.get(text, min_count) < min_count]
    return [f"no item is called {text!r}{perhaps(meant)}" for text, meant in unknown.items()] + [
        f"{text!r} is in only {counts[text]:,} of the baskets; lower --min-count" for text in rare
    ]


def on_money(dataset: Dataset, measures: Sequence[str]) -> Iterator[str]:
    if REVENUE not in dataset.money and {REVENUE, MARGIN} & set(measures):
        yield "no line has an amount, so revenue and margin are empty; name --amount-column or --price-column"
    elif MARGIN not in dataset.money and MARGIN in measures:
        yield "margin is empty without a --catalogue that has a cost column"
    if dataset.money and not dataset.view.split_by and len(currencies := dataset.currencies()) > 1:
        yield f"there is no revenue, as {mixed(currencies)}"
