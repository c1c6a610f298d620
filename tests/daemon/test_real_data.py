"""Public data in slides of 1% of the window. The first versions are checked, then every few."""

import pytest

from tests.support import data, oracle
from tests.support.model import Model


@pytest.mark.parametrize(
    ("name", "window", "support", "slide", "events"),
    [
        ("retail.dat.gz", "40000", "0.002", 400, 60_000),
        ("online_retail.csv.gz", "8000", "0.015", 80, 14_000),
        ("online_retail.csv.gz", "30d", "0.02", 16, 4800),
    ],
)
def test_every_checked_version_equals_a_batch_run(start_daemon, name, window, support, slide, events):
    feed = data.online_retail_events() if "online" in name else [{"items": items} for items in data.baskets_of(name)]
    budget = ("--max-itemsets", "50000", "--max-rules", "50000")
    daemon = start_daemon("--window", window, "--min-support", support, "--full-pass-every", "off", *budget)
    extent = {"seconds": 30 * 86_400} if window == "30d" else {"baskets": int(window)}
    model, checked, slides = Model(), 0, events // slide
    for number in range(slides):
        batch = feed[number * slide : (number + 1) * slide]
        daemon.post(batch)
        for event in batch:
            model.apply(event, 2e9)
        daemon.get("status")
        if number < 10 or number % (slides // 25) == 0:
            answer = daemon.assert_exact(baskets := model.window(**extent))
            asked = (oracle.min_count_for(len(baskets), support, 5), None)
            assert ((answer["min_count"], answer["max_length"]) == asked) != answer["limited"]
            checked += 1
    assert checked >= 30
