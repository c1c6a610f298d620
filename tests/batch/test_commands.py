"""`streamarm mine` and `streamarm generate`, as an analyst runs them."""

import csv
import json
import os
import pty
import random
import signal
import subprocess
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pyarrow.parquet
import pytest

import streamarm
from tests.support import data, oracle
from tests.support.commands import peak_memory, run
from tests.support.servers import STREAMARM

BASKETS = data.shop(300, products=9)
FREQUENT = oracle.itemsets(BASKETS, 3)
RULES = oracle.rules(FREQUENT, "0.5")
GIVEN = "--min-count", 3
PMML = {"": "http://www.dmg.org/PMML-4_4"}


def saved(path, baskets):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(baskets)
    return path


@pytest.fixture
def file(tmp_path):
    return saved(tmp_path / "baskets.csv", BASKETS)


def test_every_format_holds_the_same_rules(file):
    paths = {name: file.with_name(f"rules.{name}") for name in ("jsonl", "csv", "parquet", "pmml")}
    for path in paths.values():
        assert f"{len(RULES)} rules from 300 baskets" in run("mine", file, *GIVEN, "-o", path).err
    assert oracle.as_rules(map(json.loads, paths["jsonl"].read_text().splitlines())) == RULES
    assert oracle.as_rules(pyarrow.parquet.read_table(paths["parquet"]).to_pylist()) == RULES
    rows = csv.DictReader(paths["csv"].read_text("utf-8-sig").splitlines())
    counts = {(row["antecedent"], row["consequent"]): int(row["count"]) for row in rows}
    assert counts == {tuple(f"{{{', '.join(side)}}}" for side in rule): each[0] for rule, each in RULES.items()}
    assert run("mine", file, *GIVEN, "--sort", "lift").out.count("=>") == len(RULES)

    model = ElementTree.parse(paths["pmml"]).find("AssociationModel", PMML)
    names = {item.get("id"): item.get("value") for item in model.findall("Item", PMML)}
    sets = {s.get("id"): tuple(sorted(names[r.get("itemRef")] for r in s)) for s in model.findall("Itemset", PMML)}
    confidences = {
        (sets[rule.get("antecedent")], sets[rule.get("consequent")]): float(rule.get("confidence"))
        for rule in model.findall("AssociationRule", PMML)
    }
    assert confidences == {rule: count / base for rule, (count, base, _) in RULES.items()}
    assert int(model.get("numberOfRules")) == len(RULES)


@pytest.mark.parametrize("output", ["table", "jsonl", "csv", "parquet", "pmml"])
@pytest.mark.parametrize(
    "flags", [["--itemsets", *GIVEN], ["--min-count", 999], ["--itemsets", "closed", "--min-count", 999]]
)
def test_itemsets_and_empty_results_can_be_written(file, output, flags):
    done = run("mine", file, *flags, "--format", output, "-o", target := file.with_name("out"))
    assert done.err.splitlines()[1].startswith("0 " if 999 in flags else f"{len(FREQUENT)} itemsets")
    assert target.exists()


@pytest.mark.parametrize(("kind", "keep"), [("all", dict), ("closed", oracle.closed), ("maximal", oracle.maximal)])
def test_kinds_of_itemsets(file, kind, keep):
    lines = run("mine", file, *GIVEN, "--itemsets", kind, "--format", "jsonl").out.splitlines()
    assert oracle.as_itemsets(map(json.loads, lines)) == keep(FREQUENT)


def test_names_stay_text_in_a_spreadsheet_a_terminal_and_xml(tmp_path):
    names = ["=1+1", "@cmd", "<b>&", "\x1b[2J"]
    file = tmp_path / "baskets.jsonl"
    file.write_text(json.dumps({"items": names}))
    rows = list(csv.reader(run("mine", file, "--format", "csv").out.splitlines()))[1:]
    assert {cell[0] for row in rows for cell in row[:2]} == {"{"}
    assert "\x1b" not in run("mine", file).out
    items = ElementTree.fromstring(run("mine", file, "--format", "pmml").out).iterfind(".//Item", PMML)
    assert {item.get("value") for item in items} > set(names[:3])


def test_an_empty_result_names_a_threshold_that_finds_something(file):
    advice = run("mine", file, "--min-support", "90%").err.splitlines()[-1].split()
    assert advice[0] == "--min-count"
    assert "=>" in run("mine", file, *advice[:2]).out
    assert not run("mine", file, "--min-count", int(advice[1]) + 1).out


def test_explain_lists_each_pass(file):
    rows = [line.split() for line in run("mine", file, *GIVEN, "--algorithm", "apriori", "--explain").err.splitlines()]
    survivors = {int(row[1]): int(row[3]) for row in rows if row[0] == "length" and row[3] != "0"}
    assert survivors == {length: sum(len(items) == length for items in FREQUENT) for length in set(map(len, FREQUENT))}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--min-support", "5"], "min-support must be a share"),
        (["--min-count", "0"], "min-count"),
        (["--algorithm", "magic"], "fp-growth"),
        (["--itemsets", "--consequent", "p1"], "--item"),
        (["--sort", "best"], "lift"),
        (["--memory", "lots"], "500MB"),
        (["--show", "emerging"], "recent"),
        (["--dimensions", "store"], "store"),
        (["-o", "no/such/folder.csv"], "cannot write"),
        (["--max-rules", "5", *GIVEN], "it would fit with --min-count"),
    ],
)
def test_a_mistake_gets_one_line(file, flags, cause):
    assert cause in run("mine", file, *flags).error


def test_a_failed_run_leaves_files_as_they_were(file):
    (earlier := file.with_name("rules.csv")).write_text("earlier")
    before = file.read_text()
    assert "overwrite" in run("mine", file, "-o", file).error
    assert run("mine", file, "--sort", "best", "-o", earlier).error
    assert (file.read_text(), earlier.read_text()) == (before, "earlier")


@pytest.mark.parametrize("algorithm", ["apriori", "fp-growth"])
def test_long_work_shows_progress_and_stops_at_ctrl_c(tmp_path, algorithm):
    chance = random.Random(0)
    file = saved(tmp_path / "dense.csv", [chance.sample(range(400), 150) for _ in range(20_000)])
    terminal, device = pty.openpty()
    command = [*STREAMARM, "mine", file, "--layout", "baskets", "--min-support", "1%", "--algorithm", algorithm]
    with subprocess.Popen(command, stderr=device, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(device)
        shown = b""
        while b"mining" not in shown.replace(b"mining kernels", b""):
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert process.returncode == 130
    assert b"Traceback" not in shown


def test_a_closed_pipe_is_no_error(file):
    command = [*STREAMARM, "generate", "T10I4D1M"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library():
    code = "import sys, streamarm.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "pyarrow", "redis", "aiohttp", "httpx"} & set(loaded)


def generated(*flags):
    return [line.split() for line in run("generate", *flags).out.splitlines()]


def test_generated_baskets_follow_their_name_and_seed():
    baskets = generated("T10I4D5K")
    assert len(baskets) == 5000
    assert sum(map(len, baskets)) / 5000 == pytest.approx(10, abs=0.7)
    assert baskets == generated("t10.i4.d5k") != generated("T10I4D5K", "--seed", 1)
    assert "T10I4D100K" in run("generate", "big").error


@pytest.mark.parametrize(("drift", "least", "most"), [(0, 0.6, 1), (4, 0, 0.1)])
def test_drift_replaces_the_patterns(drift, least, most):
    baskets = generated("T10I4D20KL100", "--drift", drift)
    first, last = (
        {row.items for row in streamarm.frequent_itemsets(part, "2%", min_length=2)}
        for part in (baskets[:3000], baskets[-3000:])
    )
    assert least <= len(first & last) / len(first) <= most


def test_partition_mines_a_file_ten_times_its_allowance(tmp_path):
    (small := tmp_path / "small.dat").write_text(text := run("generate", "T10I4D50K").out)
    (large := tmp_path / "large.dat").write_text(text * 45)
    assert large.stat().st_size > 10 * 8 << 20
    flags = "--algorithm", "partition", "--memory", "8MB", "--min-support", "1%", "--itemsets", "--format", "jsonl"
    (base, once), (peak, repeated) = (peak_memory(*STREAMARM, "mine", file, *flags) for file in (small, large))
    counts, repeated_counts = (oracle.as_itemsets(map(json.loads, out.splitlines())) for out in (once, repeated))
    assert repeated_counts == {items: 45 * count for items, count in counts.items()} != {}
    assert peak - base < 24 << 20


def test_memory_follows_the_lines_and_not_the_catalogue_squared():
    code = """
import numpy, streamarm
from streamarm.mining.registry import ALGORITHMS
baskets = numpy.random.default_rng(0).integers(200_000, size=(100_000, 8)).tolist()
print({len(streamarm.frequent_itemsets(baskets, min_count=3, algorithm=name)) for name in ALGORITHMS})
"""
    peak, out = peak_memory(sys.executable, "-c", code)
    assert 140_000 < int(out.strip("{}\n")) < 160_000
    assert peak < 1 << 30


@pytest.mark.parametrize(
    "text", ["Jam,caf\xe9\njam,cafe\u0301\n", "order,item\n1,Jam\n1,caf\xe9\n2,jam\n2,cafe\u0301\n"]
)
def test_accents_are_one_item_and_look_alikes_are_pointed_out(text, tmp_path):
    (path := tmp_path / "sales.csv").write_text(text)
    done = run("mine", path, "--itemsets", "--min-count", 2, "--format", "jsonl")
    assert json.loads(done.out) == {"items": ["caf\xe9"], "count": 2, "support": 1.0}
    assert "'Jam' and 'jam' look alike" in done.err
