"""One view's window and its models, as the daemon and the library both run them."""

import json
from dataclasses import replace

import numpy as np

from streamarm.log.ledger import LogStart
from streamarm.models.itemsets import ItemsetModel
from streamarm.models.model import Model
from streamarm.models.money import MoneyModel
from streamarm.models.schema import Checkpoint
from streamarm.models.slides import SlideModel
from streamarm.models.tables import PairCounts, further_tables
from streamarm.money import Costs
from streamarm.rules.budget import Fits
from streamarm.rules.result import Result
from streamarm.views.auto_thresholds import result_afresh
from streamarm.views.dataset import Dataset
from streamarm.views.pipeline import Pipeline
from streamarm.views.spec import ViewSpec


class Engine:
    """Feed it blocks, ask for the `result`, and let it `prepare` when nobody is waiting."""

    def __init__(
        self,
        view: ViewSpec,
        start: LogStart | None = None,
        earlier: Result | None = None,
        fits: Fits | None = None,
        costs: Costs | None = None,
    ) -> None:
        """An `earlier` result of this view gives the bins."""
        self.view, self.pipeline = view, Pipeline(view, start or LogStart(), earlier.bins if earlier else {}, costs)
        self.ledger, self.window = self.pipeline.ledger, self.pipeline.window
        self.feed, self.dataset = self.pipeline.feed, self.pipeline.dataset
        self.itemsets = ItemsetModel(self.pipeline, earlier, fits)
        self.slides, self._fits = SlideModel(self.pipeline), fits
        self.money = MoneyModel(self.pipeline, self.itemsets.likely)
        self.models: dict[str, Model] = {"itemsets": self.itemsets, "slides": self.slides, "money": self.money}
        self._result: Result | None = None
        self._fitted_to, self._settled_at = earlier.fitted_to if earlier else 0, 0

    @property
    def position(self) -> int:
        return self.ledger.now.position

    def settle(self) -> None:
        """Bring the models up to date with what was fed."""
        changes = self.window.settle()
        # The recent baskets move on even when the window's own do not.
        if changes or (self.view.recent and self._settled_at != self.position):
            self._result, self._settled_at = None, self.position
        for model in self.models.values() if changes else ():
            model.apply(changes)
        self.window.reclaim(np.concatenate([model.items_in_use() for model in self.models.values()]))

    def result(self) -> Result:
        """The exact rules of the window. The same object is returned until the window changes, or it no longer fits."""
        self.settle()
        if self.window.size > 2 * self._fitted_to:
            self.refit()
        if self._result is None or (self._fits and not self._fits(self._result.rules)):
            dataset = self.dataset()
            result, certifier = self.itemsets.result(), self.itemsets.certifier
            self.money.add_to(result.rules.frequent, dataset)
            self._result = self._completed(
                dataset, result, certifier.counter.pair_counts if certifier else None, self._fits
            )
        return self._result

    def result_of(self, member: str, previous: Result | None, fits: Fits | None = None) -> Result:
        """One member of a split view. Its share is small, so it is mined afresh."""
        self.settle()
        dataset = self.dataset(member)
        result = result_afresh(dataset, previous, fits)
        dataset.add_money(result.rules.frequent)
        return self._completed(dataset, result, None, fits)

    def prepare(self, *, is_idle: bool = False) -> None:
        self.settle()
        self.itemsets.prepare(is_idle=is_idle)

    def refit(self) -> None:
        self.settle()
        self._fitted_to = self.window.size
        if self.pipeline.refit():
            self._result = None
            for model in self.models.values():
                model.restore(None)

    def take_over_from(self, other: Engine) -> None:
        """Go on with the readers of another engine that has come as far, if its baskets are the same."""
        self.settle()
        other.settle()
        if self._described() == other._described():
            self.slides.readers = other.slides.readers

    def checkpoint(self) -> Checkpoint:
        self.settle()
        states = {name: state for name, model in self.models.items() if (state := model.checkpoint())}
        return Checkpoint(self.position, self._described(), states)

    def restore(self, checkpoint: Checkpoint) -> bool:
        """Adopt a checkpoint, if it was taken of the window that has been fed so far."""
        self.settle()
        if not checkpoint.models or (checkpoint.position, checkpoint.window) != (self.position, self._described()):
            return False
        for name, model in self.models.items():
            model.restore(checkpoint.models.get(name))
        return True

    def _completed(self, dataset: Dataset, result: Result, pair_counts: PairCounts | None, fits: Fits | None) -> Result:
        tables = further_tables(dataset, result, pair_counts, fits)
        return replace(result, tables=tables, bins=dict(self.pipeline.enricher.edges), fitted_to=self._fitted_to)

    def _described(self) -> str:
        window, edges = self.window, sorted(self.pipeline.enricher.edges.items())
        return f"{self.view.basket_fingerprint} {window.size} {window.item_counts.sum()} {json.dumps(edges)}"
