"""Answer queries: `python -m workers.api`."""

import sys

from streamarm.cli import main

if __name__ == "__main__":
    main(["run", "--role", "api", *sys.argv[1:]])
