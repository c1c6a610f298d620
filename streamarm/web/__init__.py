"""The live page and the report, which share their files."""

from importlib.util import find_spec
from pathlib import Path

_SHARED = ("plotly.min", "format", "place", "charts", "graph", "detail", "picker", "table", "reasons", "explorer")
_LIVE = ("daemon", "items", "cart", "news", "health", "bundles", "product", "compare", "live")
SHARED_SCRIPTS = tuple(f"{name}.js" for name in _SHARED)
FILES = ("page.css", *SHARED_SCRIPTS, *(f"{name}.js" for name in _LIVE))
# Plotly sets styles on its elements.
POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'"
)


def path_of(name: str) -> Path:
    """The chart library is the copy that Plotly's own package ships."""
    if name == "plotly.min.js" and (package := find_spec("plotly")):
        return Path(str(package.origin)).parent / "package_data" / name
    return Path(__file__).parent / name
