import pyarrow as pa
import pytest

from streamarm.files.columns import encoded
from streamarm.files.reading import Reading
from streamarm.files.receipts import days_of
from streamarm.files.sources import read


@pytest.mark.parametrize("odd", ["7", "07", "+7", "0x7", "", "9" * 18, "9" * 19, "\u0667", None])
def test_numbers_keep_their_spelling(odd):
    cells = ["12", "7", odd, "12"]
    distinct, codes = encoded(pa.chunked_array([cells[:2], cells[2:]], pa.string()))
    assert distinct == list(dict.fromkeys(cells))
    assert [distinct[code] for code in codes] == cells


def test_a_blank_among_times_has_no_day():
    distinct, codes = days_of(pa.chunked_array([["2025-05-07 10:50:00", "", "2025-05-08 00:10:00"]]))
    assert [distinct[code] for code in codes] == ["2025-05-07", "", "2025-05-08"]


@pytest.mark.parametrize("spelling", ["{}", "{}.0", " {}"])
def test_restarts_are_seen_however_a_day_spells_its_numbers(tmp_path, spelling):
    days = {"2025-05-07": "{}", "2025-05-08": spelling}
    lines = [f"{day},{form.format(n)},{item}" for day, form in days.items() for n in range(1, 11) for item in "ab"]
    (path := tmp_path / "sales.csv").write_text("\n".join(["date,receipt,item", *lines]))
    assert read(path, Reading()).sizes.tolist() == [2] * 20
