"""An attribute's value as the text by which it is compared."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamarm.events.block import Block


def attr_text(value: Any) -> str | None:
    """`12`, `12.0` and `"12"` are one value."""
    if isinstance(value, str):
        return value or None
    if value is None or value != value:
        return None
    return str(value).lower() if isinstance(value, bool) else str(int(value) if value % 1 == 0 else value)


def attr_texts(block: Block, name: str) -> list[str | None]:
    values = [attrs.get(name) if attrs else None for attrs in block.attrs or [None] * len(block)]
    return values if set(map(type, values)) == {str} and all(values) else list(map(attr_text, values))
