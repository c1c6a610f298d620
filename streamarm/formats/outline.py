"""Count what a JSON text holds, without decoding it."""

import numpy as np
from numpy.typing import NDArray

from streamarm.mining.kernel import kernel

_QUOTE, _BACKSLASH, _COMMA, _OPENING, _CLOSING, _CASE_BIT = *b'"\\,{}', 0x20


@kernel
def outline(text: NDArray[np.uint8]) -> tuple[int, int]:
    """The elements of the outermost array or object, and all arrays and objects. `[` and `{` differ in one bit."""
    elements, containers, depth, is_quoted, is_escaped = 1, 0, 0, False, False
    for byte in text:
        is_quoted ^= (byte == _QUOTE) & (not is_escaped)
        is_escaped = (byte == _BACKSLASH) & (not is_escaped)
        opens = (byte | _CASE_BIT == _OPENING) & (not is_quoted)
        depth += int(opens) - ((byte | _CASE_BIT == _CLOSING) & (not is_quoted))
        containers += opens
        elements += (byte == _COMMA) & (depth == 1) & (not is_quoted)
    return elements, containers
