"""What an item is called. A product is its own text; anything else is a tag, so the two can never be confused."""

import fnmatch
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

PRODUCT, TAXONOMY, ATTRIBUTE, QUANTITY = "product", "taxonomy", "attribute", "quantity"


class Tag(NamedTuple):
    """`of` is the taxonomy's level, the attribute, or the product that was bought in this quantity."""

    text: str
    kind: str
    of: str = ""


Name = str | Tag


def text_of(name: Name) -> str:
    return name if isinstance(name, str) else name.text


def kind_of(name: Name) -> str:
    return PRODUCT if isinstance(name, str) else name.kind


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Whether a name is one of these, or fits one such as `BAG*`, in any letter case."""
    choices = [*map(re.escape, patterns), *map(fnmatch.translate, patterns)]
    return re.compile("|".join(choices), re.IGNORECASE).fullmatch
