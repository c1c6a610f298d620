"""The fuzz targets as ordinary tests: on what fuzzing once found, and on a seeded run of mutations."""

import random

import pandas as pd
import pytest

from tests.fuzz import targets
from tests.fuzz.mutations import mutated

_REMOVAL = targets.SEEDS[targets.updates][0].replace(b'"removed": [[["a"]', b'"removed": [[["z"]')


@pytest.mark.parametrize(
    ("target", "data"),
    [
        (targets.files, b'{"order": 1, "sku": "a", "ts": "9999-12-31T23:59:59-23:00"}'),
        (
            targets.files,
            pd.DataFrame({"order": [], "sku": [], "date": pd.Series(dtype="date32[pyarrow]")}).to_parquet(),
        ),
        (targets.updates, _REMOVAL),
    ],
    ids=["the year 10000", "a date column without rows", "removing an unknown rule"],
)
def test_findings(target, data):
    target(data)


@pytest.mark.parametrize("target", targets.SEEDS)
def test_mutated_seeds(target):
    chance = random.Random(0)
    for _ in range(300):
        data = chance.choice(targets.SEEDS[target])
        for _ in range(chance.randint(1, 3)):
            data = mutated(data, chance)
        target(data)
