"""The formats of other miners. Read as baskets, their weights and declarations would become items."""

import re
from collections.abc import Sequence
from pathlib import Path

from streamarm.errors import InputError
from streamarm.files.layout import Rows

_WEIGHTS = r"(?!.*-.*-|\d\d:\d\d:\d\d )[\d ]+:[\d. -]+(:[\d. -]+)*$"
_REFUSED = {
    r"@relation\s": "this is Weka's ARFF, which is not read; save it as CSV, or load it into a data frame",
    _WEIGHTS: "this is an SPMF file with utilities, which is not read; cut each line at its first colon",
    r"[\d <>-]+ -1 -2$": "this is an SPMF file of sequences; pass them to streamarm.sequences as lists",
    r"(\d+\(\d*\.\d+\) ?)+$": "this is an SPMF file with probabilities, which is not read",
}
_ORANGE_TYPES = {"d", "c", "s", "t", "discrete", "continuous", "string", "time", "basket"}
_ORANGE = "this is one of Orange's own files, which are not read; save it as CSV, without type annotations"


def is_remark(line: str) -> bool:
    return line.startswith(("@", "#", "%"))


def has_remarks(lines: Sequence[str], path: Path) -> bool:
    """Whether these are SPMF's rows of numbers, with metadata and comments among them."""
    data = [line.strip() for line in lines if line.strip() and not is_remark(line)]
    declared = (line for line in lines if line.startswith("@"))
    for line in (*declared, *data[:1]):
        if cause := next((cause for form, cause in _REFUSED.items() if re.match(form, line[:9999], re.I)), None):
            raise InputError(cause)
    if path.suffix == ".basket" and any("=" in line for line in data):
        raise InputError(_ORANGE)
    return bool(data) and any(map(is_remark, lines)) and all(re.fullmatch(r"[\d ]+", line) for line in data)


def refuse_orange(rows: Rows) -> None:
    if len(rows) < 3:
        return
    header, types, flags = rows[:3]
    is_typed = all(cell in _ORANGE_TYPES or " " in cell for cell in types if cell) and _ORANGE_TYPES & set(types)
    is_flagged = all(re.fullmatch(r"(class|meta|ignore|weight|[cmiw])?", cell) for cell in flags)
    has_three_rows = is_typed and is_flagged and len(types) == len(header) > 1 and len(set(header)) == len(header)
    if (has_three_rows and not set(flags) & set(types) - {""}) or any(
        re.match(r"[cmi]?[CDST]#\w", cell) for cell in header
    ):
        raise InputError(_ORANGE)
