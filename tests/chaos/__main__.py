import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos import shop
from tests.chaos.run import FAULTS_IN_A_ROUND, MUST_BE_ZERO, run
from tests.support.kafka import Kafka

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description="Break a cluster, then check its results.")
parser.add_argument("--events", type=int, default=1_000_000)
parser.add_argument("--faults", type=int, default=1000)
parser.add_argument("--seed", type=int, default=1)
folder = Path(tempfile.mkdtemp(prefix="streamarm-chaos-"))
options = parser.parse_args()
print(f"the logs are in {folder}, which stays if the run fails", file=sys.stderr)
with Kafka(folder / "kafka") as kafka:
    report = run(folder, kafka, **vars(options))
report["accidents in one shop"] = shop.run(folder / "shop", -(-options.faults // FAULTS_IN_A_ROUND), options.seed)
for what, total in report.items():
    print(f"{total:>12,}  {what}")
if report["events"] != options.events or any(map(report.get, MUST_BE_ZERO)):
    sys.exit("FAILED")
shutil.rmtree(folder)
