"""How a view asks for a number to be cut into ranges."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from streamarm.errors import InputError

MAX_BINS = 100
MAX_WHOLE_EDGE = 2**53
Edges = tuple[int | float, ...]


@dataclass(frozen=True)
class Binning:
    """Fixed `edges`, or a `method` that fits up to `total` bins to the window."""

    edges: Edges = ()
    method: str | None = None
    total: int = 0

    @classmethod
    def parse(cls, name: str, value: Any) -> Binning:
        if match := re.fullmatch(r"(equal-depth|clustered):(\d+)", str(value).strip().lower()):
            if 2 <= int(match[2]) <= MAX_BINS:
                return cls(method=match[1], total=int(match[2]))
        else:
            try:
                texts = [str(edge).strip() for edge in (value.split(",") if isinstance(value, str) else value)]
                edges = tuple(int(text) if re.fullmatch(r"-?[0-9]{1,15}", text) else float(text) for text in texts)
                if 0 < len(edges) < MAX_BINS and all(a < b for a, b in pairwise((-math.inf, *edges, math.inf))):
                    return cls(edges)
            except TypeError, ValueError:
                pass
        raise InputError(
            f"the bins of {name} must be rising edges (20,30,40), equal-depth:N or clustered:N, not {value!r}"
        )

    def __str__(self) -> str:
        return f"{self.method}:{self.total}" if self.method else ",".join(map(str, self.edges))
