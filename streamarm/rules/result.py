"""What is known about one window."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from streamarm.errors import InputError
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import Choice

NEEDED_FOR = {"substitutes": "substitutes", "emerging": "recent", "fading": "recent", "repeats": "next_by"}


@dataclass(frozen=True)
class Result:
    """The exact rules of a window, and the thresholds at which they are exact.

    They are the `choice`, if there is one, unless the budget has `limited` them. `tables` has the other kinds of rule.
    The `bins` were fitted when the window held `fitted_to` baskets.
    """

    rules: Rules
    min_count: int
    min_confidence: Fraction
    max_length: int | None
    limited: bool
    choice: Choice | None = None
    tables: Mapping[str, Rules] = field(default_factory=dict)
    bins: Mapping[str, tuple[int | float, ...]] = field(default_factory=dict)
    fitted_to: int = 0

    def table(self, name: str) -> Rules:
        if name != "strong" and name not in self.tables:
            if name not in NEEDED_FOR:
                raise InputError(f"show must be strong, {', '.join(NEEDED_FOR)}, not {name!r}")
            raise InputError(f"to have {name} rules, set {NEEDED_FOR[name]}")
        return self.tables.get(name, self.rules)
