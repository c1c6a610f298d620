"""From a block of the log to a view's window: ledger, lines, enrichment, and customers or steps."""

from collections.abc import Mapping

import numpy as np

from streamarm.events.block import Block
from streamarm.events.event import EMPTY_ORDER
from streamarm.log.ids import Outcome, Outcomes
from streamarm.log.ledger import Ledger, LogStart
from streamarm.money import Costs
from streamarm.rules.names import QUANTITY
from streamarm.views.binning import Edges
from streamarm.views.bins import fitted_edges
from streamarm.views.customers import Customers
from streamarm.views.dataset import Dataset
from streamarm.views.derived import DerivedWindow
from streamarm.views.enrichment import Enricher
from streamarm.views.forms import Forms
from streamarm.views.lines import Lines
from streamarm.views.sides import Side
from streamarm.views.spec import QUANTITIES, ViewSpec
from streamarm.views.steps import Steps
from streamarm.views.window import Window


class Pipeline:
    def __init__(
        self,
        view: ViewSpec,
        start: LogStart,
        fitted: Mapping[str, Edges],
        costs: Costs | None = None,
        sides: tuple[Side, ...] = (),
    ) -> None:
        self.view = view
        self.ledger = Ledger(start, keeps_times=view.needs_times or bool(sides))
        self.enricher = Enricher(view, fitted, costs, sides)
        self.window = Window(view.window, start.mark)
        if view.group_by or view.next_by:
            self.window = (Customers if view.group_by else Steps)(self.enricher, start.mark)
        self._lines = Lines()
        self._forms: Forms | None = None

    def feed(self, block: Block) -> Outcomes:
        self._forms = None
        self._lines.forget_before(self.window.first)
        block, entries, is_taken = self._lines.assemble(block, self.ledger.enter(block))
        if attrs := block.attrs:
            is_taken[[at for at in np.flatnonzero(block.sizes == 0) if (attrs[at] or {}).get(EMPTY_ORDER)]] = False
        if isinstance(self.window, DerivedWindow):
            enriched, entries = self.window.intake(block, entries)
        else:
            enriched = self.enricher.apply(block, entries.times_us)
        is_late = self.window.apply(enriched._replace(is_taken=enriched.is_taken & is_taken), entries, self.ledger.now)
        outcomes = entries.outcomes
        outcomes[is_late & ((outcomes == Outcome.COUNTED) | (outcomes == Outcome.REPLACED))] = Outcome.LATE
        outcomes[(outcomes == Outcome.COUNTED) & ~enriched.is_taken] = Outcome.FILTERED
        return outcomes

    def dataset(self, member: str | None = None) -> Dataset:
        """The settled window, or one member's share of it. It is valid until the next `feed`."""
        window, recent = self.window, self.view.recent
        if self.view.modifiers and not self._forms:
            self._forms = Forms(window.item_counts, window.vocabulary.names)
        forms = self._forms
        whole = Dataset(
            self.view,
            window.size,
            window.item_counts,
            forms.names if forms else window.vocabulary.names,
            lambda: window.baskets(window.positions_of(member)),
            (lambda: window.is_within(window.positions_of(member), recent)) if recent else None,
            window.money,
            lambda: window.currencies(member),
            forms,
        )
        return whole if member is None else whole.subset(whole.baskets())

    def refit(self) -> bool:
        """Fit the dynamic bins to the settled window, and move its lines. Return whether any edge has moved."""
        window, enricher, has_moved = self.window, self.enricher, False
        if not enricher.fits_bins:
            return False
        self._forms = None
        places, items, numbers = window.binned_lines()
        ids, which = np.unique(items, return_inverse=True)
        tags = window.vocabulary.names(ids)
        fields = np.array([QUANTITIES if tag.kind == QUANTITY else tag.of for tag in tags], str)
        for field, binning in self.view.bins.items():
            own = (fields == field)[which]
            edges = fitted_edges(binning, numbers[own], self.view.count_for(window.size)) if binning.method else None
            if edges is not None and edges != enricher.edges[field]:
                enricher.edges[field], has_moved = edges, True
                products, product_of = np.unique(np.array([tag.of for tag in tags], object), return_inverse=True)
                names, codes = enricher.binned(field, products.tolist(), product_of[which[own]], numbers[own])
                window.rewrite(places[own], window.vocabulary.ids(names)[codes])
        return has_moved
