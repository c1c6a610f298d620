"""Sell, break, heal, and have the outcome judged."""

import json
import random
import subprocess
import sys
import time
from itertools import cycle, islice

from tests.chaos.faults import FAULTS
from tests.chaos.light_faults import LIGHT_FAULTS
from tests.chaos.system import VIEWS, System
from tests.support.kafka import ROOT

MUST_BE_ZERO = (
    "lost",
    "counted twice",
    "gaps in versions",
    "rule sets unlike a batch run",
    "full-pass mismatches",
    "tracebacks",
)
FAULTS_IN_A_ROUND = 200


def run(folder, kafka, events, faults, seed):
    """A round has each slow fault once, and light ones in turn. Each strikes just after a burst of sales."""
    chance, slow = random.Random(seed), list(FAULTS) * -(-faults // FAULTS_IN_A_ROUND)
    plan = chance.sample(slow + list(islice(cycle(LIGHT_FAULTS), faults - len(slow))), faults)
    burst = events // (2 * len(plan) + 1)
    with System(folder, kafka, window=events // 10) as system:
        system.start()
        for number, name in enumerate(plan, 1):
            print(f"fault {number} of {len(plan)}, at event {system.sent:,}: {name}", file=sys.stderr, flush=True)
            system.sell(burst)
            time.sleep(chance.random() ** 2 / 5)
            with (FAULTS | LIGHT_FAULTS)[name](system, chance):
                system.sell(burst)
            system.await_log()
        system.sell(events - system.sent)
        system.await_miners()
        system.await_subscriber()
        verifier = [sys.executable, "-m", "tests.chaos.verifier", folder, kafka.address, system.redis.url]
        verifier.append(json.dumps(system.erasures))
        verdict = json.loads(subprocess.run(verifier, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
        mismatches = sum(system.api.get("status", view=view)["mismatches"] for view in VIEWS)
    tracebacks = sum(path.read_text().count("Traceback") for path in folder.glob("*.log"))
    return {"faults": len(plan), **verdict, "full-pass mismatches": mismatches, "tracebacks": tracebacks}
