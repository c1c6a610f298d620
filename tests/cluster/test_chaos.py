import pytest

from tests.chaos import shop
from tests.chaos.faults import FAULTS
from tests.chaos.light_faults import LIGHT_FAULTS
from tests.chaos.run import MUST_BE_ZERO, run
from tests.support.data import program


@pytest.mark.kafka
@pytest.mark.timeout(900)
def test_each_fault_once(kafka, tmp_path):
    program("redis-server")
    report = run(tmp_path, kafka, events=40_000, faults=len(FAULTS | LIGHT_FAULTS), seed=0)
    assert {what: report[what] for what in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert report["events"] == 40_000
    assert report["rules checked"] > 100


def test_each_accident_of_a_shop_once(tmp_path):
    assert shop.run(tmp_path, rounds=1, seed=0) == len(shop.ACCIDENTS)
