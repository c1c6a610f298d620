"""The page as one file, with its rules inside."""

import base64
import hashlib
import re
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path

import msgspec

from streamarm.errors import InputError
from streamarm.rules.query import Query
from streamarm.rules.ruleset import Rules
from streamarm.web import POLICY, SHARED_SCRIPTS, path_of
from streamarm.web.report_contents import contents_of


@dataclass(frozen=True, repr=False)
class Report:
    """A notebook shows it."""

    page: bytes

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.page)

    def __repr__(self) -> str:
        return "<a report; show it in a notebook, or call .save('rules.html')>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 900px; border: 0"
        page = escape(self.page.decode())
        return (
            f'<iframe title="Report" sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'
        )


def report(rules: Rules, title: str = "Rules", query: Query | None = None) -> Report:
    """A searchable table of the rules, with their pictures. `query` is the one that chose them, if any did."""
    if not isinstance(rules, Rules):
        raise InputError("a report is of rules, such as those of streamarm.mine")
    data = {"title": title.encode(errors="replace").decode(), **contents_of(rules, query or Query())}
    # No item's name can end the script that holds it.
    code = ["const report = " + msgspec.json.encode(data, enc_hook=str).decode().replace("<", "\\u003c") + ";"]
    code += [path_of(name).read_text("utf-8") for name in (*SHARED_SCRIPTS, "report.js")]
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in code)
    policy = f"{POLICY}; script-src " + " ".join(f"'sha256-{digest}'" for digest in hashes)
    style = path_of("page.css").read_text("utf-8")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>'
    page = re.sub(r"<script .*</script>\n", "", path_of("index.html").read_text("utf-8"))
    top, _, rest = page.partition('<link rel="stylesheet" href="static/page.css">')
    body, end, bottom = rest.rpartition("</body>")
    return Report(
        "".join([top, head, body, *(f"<script>{script}</script>\n" for script in code), end, bottom]).encode()
    )
