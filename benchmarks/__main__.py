"""`python -m benchmarks [NAME ...]` prints each benchmark's rows and rewrites its table in docs/performance.md."""

import re
import sys
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
# <!-- table-name: module.function module.function --> ... <!-- end -->
TABLE = re.compile(r"(<!-- ([\w-]+): ([\w. ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def measured(functions):
    lines = ["| What | streamarm | Beside | Ratio | Goal |", "|---|---|---|---|---|"]
    for name in functions:
        module, function = name.split(".")
        for row in getattr(import_module(f"benchmarks.{module}"), function)():
            lines.append(f"| {' | '.join(row)} |")
            print(lines[-1], flush=True)
    return "\n".join(lines)


def main(wanted):
    """A name is a table's, which is rewritten, or `module.function`, which is only printed."""
    tables = {match[2]: match[3].split() for match in TABLE.finditer(PAGE.read_text())}
    for name in wanted or tables:
        if name not in tables and "." not in name:
            sys.exit(f"there is no table {name}; choose from {', '.join(tables)}")
        fresh = {name: measured(tables.get(name, [name]))}
        rewrite = lambda m, fresh=fresh: f"{m[1]}\n{fresh[m[2]]}\n\n{m[4]}" if m[2] in fresh else m[0]  # noqa: E731
        PAGE.write_text(TABLE.sub(rewrite, PAGE.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
