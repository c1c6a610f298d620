import json
from dataclasses import dataclass

import pytest

from streamarm.cli.run import run, settings_of
from streamarm.files.options import view_of
from streamarm.settings import declare, switch
from streamarm.views.spec import ViewSpec
from tests.support.shapes import SHAPES

OTHERS = [
    {"window": "1.5h", "recent": "90s", "min_support": "1%", "min_count": 5, "min_confidence": 2 / 3},
    {"window": "all", "group_by": "customer", "substitutes": True, "max_length": 3, "max_rules": 10},
    {"filter": ["store=a,b", "store=c"], "bins": ["price=0.5,2.0"], "dimensions": "hour, store"},
]


@pytest.mark.parametrize("options", [{}, *SHAPES.values(), *OTHERS])
def test_it_survives_json(options):
    view = view_of(options)
    again = ViewSpec.parse(json.loads(json.dumps(view.settings)))
    assert (again, again.fingerprint) == (view, view.fingerprint)


def test_a_new_setting_at_its_default_changes_no_fingerprint():
    @dataclass(frozen=True)
    class Later(ViewSpec):
        novelty: bool = declare(False, switch, None, "")

    options = {"window": "7d", "exclude": "bag", "min_count": 9}
    now, later = ViewSpec.parse(options), Later.parse(options)
    assert (later.fingerprint, later.basket_fingerprint) == (now.fingerprint, now.basket_fingerprint)
    assert ViewSpec.parse(options | {"min_count": 8}).basket_fingerprint == now.basket_fingerprint
    assert ViewSpec.parse(options | {"min_count": 8}).fingerprint != now.fingerprint
    assert ViewSpec.parse(options | {"exclude": "box"}).basket_fingerprint != now.basket_fingerprint


def test_flags_variables_the_file_and_python_give_one_view(tmp_path, monkeypatch):
    def views(*flags):
        return settings_of(run.make_context("run", list(flags)).params).mining.views

    monkeypatch.chdir(tmp_path)
    expected = ViewSpec.parse({"min_support": 0.07, "substitutes": True, "bins": {"age": [20, 30]}})
    assert views("--min-support=7%", "--substitutes", "--bins=age=20,30") == {"default": expected}
    table = "min-support = 0.07\nsubstitutes = true\nbins = {age = [20, 30]}\n"
    (tmp_path / "streamarm.toml").write_text(f"{table}[views.named]\n{table}")
    assert views() == {"default": expected, "named": expected}
    monkeypatch.setenv("STREAMARM_SUBSTITUTES", "false")
    assert not views()["default"].substitutes
