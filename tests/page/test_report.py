"""A report says what was mined, and exports what the command writes."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.batch.test_compare import two_stores
from tests.page.shop import rules_on
from tests.support.commands import run

RUNS = {
    "--taxonomy levels.csv --measures phi,revenue": ("bought together", "--taxonomy"),
    "--sort confidence --where lift>1.1": ("--where lift>1.1",),
    "--show substitutes": ("Substitutes",),
    "--show emerging --recent 3000": ("Emerging", "--recent 3000"),
    "--show fading --recent 3000": ("Fading",),
    "--show repeats --next-by card": ("Repeats", "one basket of a card"),
    "--sample 2000 --filter store=south": (
        "sample of 2,000 baskets",
        "Only baskets with store south",
        "95% confidence",
    ),
    "--group-by card --max-length 2": ("all that one card bought",),
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = two_stores()
    for number, event in enumerate(events):
        event["items"] += [["cola", "pepsi"][number // 2 % 2], *["ice", "lime"] * (number % 8 == 0)]
        event["attrs"]["card"] = number // 4
    Path("sales.jsonl").write_text("\n".join(map(json.dumps, events[::2] + events[1::2])))
    Path("levels.csv").write_text("item,kind\ngin,drink\ntonic,drink\n")
    Path("names.csv").write_text('sku,name,price\ngin,"Große, ""dry""  Gin",20\n', "utf-8")


@pytest.mark.parametrize("flags", RUNS)
def test_what_it_says_and_exports(shop, visit, flags):
    settings = "--min-count", 60, "--catalogue", "names.csv", *flags.split()
    assert run("mine", "sales.jsonl", *settings, "-o", "rules.csv", "--report", "report.html").err
    page = visit(Path("report.html").resolve().as_uri())
    for words in RUNS[flags]:
        expect(page.locator("#about")).to_contain_text(words)
    expect(rules_on(page).first).to_be_visible()
    expect(page.locator("#rule-heading")).to_contain_text("seldom" if "substitutes" in flags else "then")

    def exported():
        with page.expect_download() as download:
            page.get_by_role("button", name="Export CSV").click()
        return Path(download.value.path()).read_bytes()

    assert exported() == Path("rules.csv").read_bytes()
    page.goto(f"{page.url}?search=GROSSE&sort=count")
    expect(page.locator("#explorer")).to_have_attribute("aria-busy", "false")
    found = run("mine", "sales.jsonl", *settings, "--search", "GROSSE", "--sort", "count", "--format", "csv").output
    assert [line.split(b"},")[:2] for line in exported().splitlines()[1:]] == [
        line.split(b"},")[:2] for line in found.splitlines()[1:]
    ]


def test_two_results_cannot_share_a_file(shop):
    assert "named for two results" in run("mine", "sales.jsonl", "-o", "out", "--report", "./out").error
