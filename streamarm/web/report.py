"""The page as one file, with its rules inside."""

import base64
import hashlib
import re
from typing import IO

import msgspec

from streamarm.rules.ruleset import Rules
from streamarm.web import POLICY, SHARED_SCRIPTS, path_of

MAX_RULES = 20_000


def write_report(rules: Rules, title: str, min_count: int, out: IO[bytes]) -> None:
    best = rules.best_first("leverage", MAX_RULES).with_measures("leverage", "adjusted_p", "redundant")
    data = {
        "title": title.encode(errors="replace").decode(),
        "baskets": rules.sets.baskets,
        "min_count": min_count,
        "total": len(rules),
        "rules": best.rows(),
    }
    # No item's name can end the script that holds it.
    code = ["const report = " + msgspec.json.encode(data).decode().replace("<", "\\u003c") + ";"]
    code += [path_of(name).read_text("utf-8") for name in (*SHARED_SCRIPTS, "report.js")]
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in code)
    policy = f"{POLICY}; script-src " + " ".join(f"'sha256-{digest}'" for digest in hashes)
    style = path_of("page.css").read_text("utf-8")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>'
    page = re.sub(r"<script .*</script>\n", "", path_of("index.html").read_text("utf-8"))
    top, _, rest = page.partition('<link rel="stylesheet" href="static/page.css">')
    body, end, bottom = rest.rpartition("</body>")
    out.write("".join([top, head, body, *(f"<script>{script}</script>\n" for script in code), end, bottom]).encode())
