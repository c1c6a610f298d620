"""`python -m tests.fuzz TARGET [libFuzzer flags]`, with atheris installed. Findings belong in test_findings.py."""

import random
import sys
import tempfile
from pathlib import Path

import atheris

# Numba cannot compile instrumented functions.
ROOT = Path(__file__).parents[2]
KERNELS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in ROOT.glob("streamarm/**/*.py")
    if "mining.kernel" in path.read_text() or path.name == "kernel.py"
]

with atheris.instrument_imports(include=["streamarm"], exclude=KERNELS):
    from tests.fuzz.mutations import mutated
    from tests.fuzz.targets import SEEDS


def mutate(data, most_bytes, seed):
    return mutated(bytes(data), random.Random(seed))[:most_bytes] if seed % 2 else atheris.Mutate(data, most_bytes)


name, *flags = sys.argv[1:]
[target] = (target for target in SEEDS if target.__name__ == name)
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(SEEDS[target]):
        target(seed)
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([name, corpus, "-max_len=8000", "-timeout=30", *flags], target, custom_mutator=mutate)
    atheris.Fuzz()
