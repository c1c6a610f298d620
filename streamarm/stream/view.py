"""A view: a window, thresholds and a shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from xxhash import xxh3_128_hexdigest

from streamarm.errors import InputError
from streamarm.rules.thresholds import THRESHOLD_SETTINGS, Thresholds
from streamarm.stream.shape import SHAPE_SETTINGS, Shape
from streamarm.stream.span import DEFAULT_WINDOW, ENDLESS, Span

VIEW_SETTINGS = ("window", *THRESHOLD_SETTINGS, *SHAPE_SETTINGS)


@dataclass(frozen=True)
class View:
    window: Span
    thresholds: Thresholds
    shape: Shape = field(default_factory=Shape)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "View":
        if unknown := sorted(options.keys() - set(VIEW_SETTINGS)):
            raise InputError(f"unknown setting {unknown[0]!r}; a view's settings are {', '.join(VIEW_SETTINGS)}")
        given = {key: value for key, value in options.items() if value is not None}
        window, shape = Span.parse(given.get("window", DEFAULT_WINDOW)), Shape.parse(given)
        if window.size == ENDLESS and (shape.group_by or (shape.recent and shape.recent.unit == "time")):
            window = Span("time", ENDLESS)
        if shape.group_by and (window.unit != "time" or window.size < (shape.period.size if shape.period else ENDLESS)):
            raise InputError("group-by needs the window all, or a period and a window of time that is at least as long")
        if shape.recent and (shape.recent.unit != window.unit or shape.recent.size >= window.size):
            raise InputError(f"recent must be shorter than the window {window}, and in the same unit")
        return cls(window, Thresholds.parse(**{key: given[key] for key in THRESHOLD_SETTINGS if key in given}), shape)

    @cached_property
    def lowest(self) -> Thresholds:
        """What has to be mined, when some items need less support than others."""
        return replace(self.thresholds, min_support=min((self.thresholds.min_support, *self.shape.supports.values())))

    @cached_property
    def fingerprint(self) -> str:
        return xxh3_128_hexdigest(repr(self).encode())

    @cached_property
    def content(self) -> str:
        """Equal for views that hold the same baskets, so that one can resume from the other's counts."""
        return xxh3_128_hexdigest(repr((self.window, self.shape)).encode())
