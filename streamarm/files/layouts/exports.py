"""What is known of the exports of Shopify, Square, Toast and WooCommerce."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from typing import Any

from streamarm.files.headings import key_of, matching
from streamarm.files.layout import Undone


@cache
def _known() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("exports.toml").read_text())


def export_of(header: Sequence[str]) -> dict[str, Any]:
    """For each role, its columns; and any `date_order`."""
    places = {key_of(heading): at for at, heading in reversed(list(enumerate(header)))}
    for export in _known()["exports"].values():
        if places.keys() >= set(map(key_of, export["has"])):
            return {
                role: value if isinstance(value, str) else [places[key] for key in map(key_of, value) if key in places]
                for role, value in export.items()
            }
    return {}


def undone_in(header: Sequence[str]) -> Iterator[Undone]:
    for scope, conditions in _known()["undone"].items():
        for condition in conditions:
            cells = {at: value for heading, value in condition.items() for at in matching(heading, header)[:1]}
            if len(cells) == len(condition):
                yield Undone(cells, scope == "orders")
