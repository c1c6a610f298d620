"""What an item is called. A product is its own text; anything else is a tag, so the two can never be confused."""

import fnmatch
import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

PRODUCT, TAXONOMY, ATTRIBUTE, QUANTITY, MODIFIED = "product", "taxonomy", "attribute", "quantity", "modified"
# A product with all the modifiers of one line. It is never mined itself: the forms that it stands for are.
LINE = "line"
_EARLIER = "earlier "


class Tag(NamedTuple):
    """`of` is the taxonomy's level, the attribute, the product bought in this quantity, or a form's parts as JSON."""

    text: str
    kind: str
    of: str = ""


Name = str | Tag


def text_of(name: Name) -> str:
    return name if isinstance(name, str) else name.text


def kind_of(name: Name) -> str:
    return PRODUCT if isinstance(name, str) else name.kind.removeprefix(_EARLIER)


def earlier(name: Name) -> Tag:
    """The item in a step's earlier basket. In the later basket it has its own name."""
    return Tag(text_of(name), _EARLIER + kind_of(name), "" if isinstance(name, str) else name.of)


def is_earlier(name: Name) -> bool:
    return not isinstance(name, str) and name.kind.startswith(_EARLIER)


def timeless(name: Name) -> Name:
    """The item, in whichever basket of a step."""
    if isinstance(name, str) or not is_earlier(name):
        return name
    return name.text if kind_of(name) == PRODUCT else name._replace(kind=kind_of(name))


def form_of(product: str, modifiers: Sequence[str], kind: str = MODIFIED) -> Tag:
    """`modifiers` are sorted. One that holds a comma or a bracket is quoted, so that no two forms read alike."""
    texts = (json.dumps(each, ensure_ascii=False) if re.search(r'[][,"]', each) else each for each in modifiers)
    return Tag(f"{product}[{', '.join(texts)}]", kind, json.dumps([product, *modifiers]))


@lru_cache(maxsize=1 << 16)
def parts_of(form: Tag) -> tuple[str, ...]:
    """The product, and then its modifiers."""
    return tuple(json.loads(form.of))


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Whether a name is one of these, or fits one such as `BAG*`, in any letter case."""
    choices = [*map(re.escape, patterns), *map(fnmatch.translate, patterns)]
    return re.compile("|".join(choices), re.IGNORECASE).fullmatch
