"""The batch algorithms by name. Each is imported when it is used, so that `--help` need not load the compiler."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from streamarm.mining.job import Algorithm

ALGORITHMS = {
    "auto": "eclat:auto",
    "apriori": "apriori:apriori",
    "apriori-tid": "apriori:apriori_tid",
    "apriori-hybrid": "apriori:apriori_hybrid",
    "dhp": "dhp:dhp",
    "partition": "partition:partition",
    "sampling": "lattice.batch:sampling",
    "dic": "lattice.batch:dic",
    "fp-growth": "fpgrowth:fpgrowth",
    "eclat": "eclat:eclat",
}


def algorithm_named(name: str) -> Algorithm:
    return cast("Algorithm", resolve_name(f"{__package__}.{ALGORITHMS[name]}"))
