"""What the engine asks of anything that is kept up to date over a window."""

from typing import Protocol

from streamarm.arrays import Int32s
from streamarm.mining.baskets import Change


class Model(Protocol):
    """A model is made from the view's pipeline, and may read its settled window."""

    def apply(self, changes: list[Change]) -> None:
        """Follow the baskets that have entered and left."""

    def result(self) -> object:
        """Exact for the window as it stands."""

    def checkpoint(self) -> bytes | None:
        """A stored value that names its items, since their ids differ from run to run; or None, if it needs none."""

    def restore(self, checkpoint: bytes | None) -> None:
        """Go on from a checkpoint of this very window. Without one, start again from the window's baskets."""

    def items_in_use(self) -> Int32s:
        """Ids that must not be given to other items, even once no basket holds them."""
