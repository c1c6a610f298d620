"""From a block of the log to a view's window: ledger, lines, customers, shape."""

from collections.abc import Mapping

import numpy as np

from streamarm.rules.names import QUANTITY
from streamarm.stream.bins import Edges
from streamarm.stream.block import Block
from streamarm.stream.ground import Ground
from streamarm.stream.ids import Outcome, Outcomes
from streamarm.stream.ledger import Ledger, Origin
from streamarm.stream.merging import Customers, Lines
from streamarm.stream.shape import QUANTITIES
from streamarm.stream.shaper import Shaper
from streamarm.stream.view import View
from streamarm.stream.window import Window


class Intake:
    def __init__(self, view: View, origin: Origin, fitted: Mapping[str, Edges]) -> None:
        self._view, shape = view, view.shape
        self.ledger = Ledger(origin, keeps_times=shape.needs_times)
        self.window = Window(view.window, origin.mark)
        self.shaper = Shaper(shape, fitted)
        self._lines = Lines()
        self._customers = Customers(shape, view.window, origin.mark.position) if shape.group_by else None

    def feed(self, block: Block) -> Outcomes:
        self._lines.forget_before(self.ledger.marks[0].position if self._customers else self.window.first)
        merged = self._lines.assemble(block, self.ledger.enter(block))
        if self._customers:
            merged = self._customers.regroup(merged)
        shaped = self.shaper.apply(merged.block, merged.entries.times_us)
        is_filtered, outcomes = ~shaped.is_taken, merged.outcomes
        in_window = self.window.apply(
            shaped._replace(is_taken=shaped.is_taken & merged.is_taken), merged.entries, self.ledger.now
        )
        if not self._customers:
            is_counted = outcomes == Outcome.COUNTED
            outcomes[is_counted & is_filtered] = Outcome.FILTERED
            outcomes[is_counted & (in_window == Outcome.LATE)] = Outcome.LATE
        return outcomes

    def ground(self, member: str | None = None) -> Ground:
        """The settled window, or one member's share of it. It is valid until the next `feed`."""
        window, recent = self.window, self._view.shape.recent
        whole = Ground(
            self._view,
            window.size,
            window.item_counts,
            window.vocabulary.names,
            lambda: window.baskets(window.positions_of(member)),
            (lambda: window.is_within(window.positions_of(member), recent)) if recent else None,
        )
        return whole if member is None else whole.part(whole.baskets())

    def refit(self) -> bool:
        """Fit the dynamic bins to the settled window, and move its lines. Return whether any edge has moved."""
        window, shaper, has_moved = self.window, self.shaper, False
        if not shaper.fits_bins:
            return False
        places, items, numbers = window.binned_lines()
        ids, which = np.unique(items, return_inverse=True)
        tags = window.vocabulary.names(ids)
        fields = np.array([QUANTITIES if tag.kind == QUANTITY else tag.of for tag in tags], str)
        for field, binning in self._view.shape.bins.items():
            own = (fields == field)[which]
            edges = binning.fit(numbers[own], self._view.lowest.count_for(window.size)) if binning.method else None
            if edges is not None and edges != shaper.edges[field]:
                shaper.edges[field], has_moved = edges, True
                products, product_of = np.unique(np.array([tag.of for tag in tags], object), return_inverse=True)
                names, codes = shaper.binned(field, products.tolist(), product_of[which[own]], numbers[own])
                window.rewrite(places[own], window.vocabulary.ids(names)[codes])
        return has_moved
