import pyarrow as pa
import pytest

from streamarm.files.columns import encoded
from streamarm.files.receipts import days_of


@pytest.mark.parametrize("odd", ["7", "07", "+7", "0x7", "", "9" * 18, "9" * 19, "\u0667", None])
def test_numbers_keep_their_spelling(odd):
    cells = ["12", "7", odd, "12"]
    distinct, codes = encoded(pa.chunked_array([cells[:2], cells[2:]], pa.string()))
    assert distinct == list(dict.fromkeys(cells))
    assert [distinct[code] for code in codes] == cells


def test_a_blank_among_times_has_no_day():
    distinct, codes = days_of(pa.chunked_array([["2025-05-07 10:50:00", "", "2025-05-08 00:10:00"]]))
    assert [distinct[code] for code in codes] == ["2025-05-07", "", "2025-05-08"]
