"""Mine a share of the views: `python -m workers.miner`."""

import sys

from streamarm.cli import main

if __name__ == "__main__":
    main(["run", "--role", "miner", *sys.argv[1:]])
