"""Several items in one cell."""

import ast
import re
from collections.abc import Sequence

from streamarm.errors import InputError

# As Python, NumPy, JSON, R, arules and PostgreSQL write a list.
_BRACKETED = re.compile(
    r"(?:frozenset\(|set\(|array\()?[\[{](.*)[\]}]\)?|c?\((['\"].*)\)|(?:set|frozenset)\(\)", re.DOTALL
)
_ELEMENT = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|([^,;\s][^,;]*)""", re.DOTALL)
_NOTHING = ("None", "nan", "null", "NULL")


def are_lists(names: Sequence[str]) -> bool:
    return 3 * sum(any(mark in name for mark in ",;|") for name in names) > len(names)


def are_bracketed(cells: Sequence[str]) -> bool:
    """`[promo]` alone may be a product's name, so some cell must hold several items or a quoted one."""
    is_each = all(not cell or _BRACKETED.fullmatch(cell) for cell in cells)
    return is_each and any(re.search(r"""[,;'"]|\d \d""", cell) for cell in cells)


def items_in(cell: str) -> list[str]:
    if not (match := _BRACKETED.fullmatch(cell.strip())):
        if cell.strip():
            raise InputError(f"{cell[:40]!r} is no list in brackets, as the other baskets are")
        return []
    inside = match[1] or match[2] or ""
    if re.fullmatch(r"[\d\s]+", inside):
        return inside.split()
    if inside.lstrip().startswith(("{", "[")):
        raise InputError(f"the list {cell[:40]!r} holds more than names; save it as JSON events")
    return [
        _unquoted(quoted) if quoted else bare
        for quoted, bare in _ELEMENT.findall(inside)
        if bare.strip() not in _NOTHING
    ]


def _unquoted(text: str) -> str:
    try:
        return str(ast.literal_eval(text.replace("\\/", "/"))) if "\\" in text else text[1:-1]
    except SyntaxError, ValueError:
        return text[1:-1]
