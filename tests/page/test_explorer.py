"""What the live page and the report share, tried on both."""

import json
import re

import pytest
from playwright.sync_api import expect

import streamarm
from tests.page.shop import BASKETS, BY_LIFT, GIVEN, MARKUP, OVERVIEW, exported, figure, point_at, rules_on
from tests.support.commands import run
from tests.support.servers import Daemon


def report_of(baskets, folder, *flags):
    (folder / "baskets.jsonl").write_text("".join(json.dumps({"items": items}) + "\n" for items in baskets))
    assert run(
        "mine", folder / "baskets.jsonl", "--report", folder / "report.html", "-o", folder / "rules.csv", *flags
    ).err
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module", params=["live", "report"])
def url(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "report":
        yield report_of(BASKETS, folder, *GIVEN)
        return
    with Daemon(folder, *GIVEN) as daemon:
        daemon.post(BASKETS)
        daemon.get("status")
        yield daemon.url + "/"


def test_filters_and_order_live_in_the_url_and_shape_the_export(visit, url):
    page = visit(url)
    expect(rules_on(page)).to_have_text(OVERVIEW)
    assert len(exported(page)) == 4
    page.get_by_label("Confidence ≥").fill("90")
    expect(rules_on(page)).to_have_text(OVERVIEW[:1])
    page.get_by_label("Confidence ≥").clear()
    page.get_by_role("button", name="Lift").click()
    expect(rules_on(page)).to_have_text(BY_LIFT)
    expect(page.locator("#rows tr").nth(1).locator("td")).to_have_text(["gin → tonic", "8", "8.0%", "80%", "10.0"])
    expect(figure(page, "Baskets")).to_have_text("100")
    for label, value, left in [
        ("Search", "BUT, bre", BY_LIFT[2:]),
        ("Search", "caviar", []),
        ("Support ≥", "20", BY_LIFT[2:]),
        ("Lift ≥", "2.01", BY_LIFT[:2]),
    ]:
        page.get_by_label(label).fill(value)
        expect(rules_on(page)).to_have_text(left)
        expect(page.locator("#scatter .point")).to_have_count(len(left))
        page.get_by_label(label).clear()
        expect(rules_on(page)).to_have_text(BY_LIFT)

    page.get_by_label("Confidence ≥").fill("80")
    page.get_by_label("Significant").check()
    page.get_by_label("Not redundant").check()
    page.get_by_role("button", name="Support").click()
    wanted = ["butter → bread", "tonic → gin", "gin → tonic"]
    expect(rules_on(page)).to_have_text(wanted)
    page.reload()
    expect(rules_on(page)).to_have_text(wanted)
    expect(page.get_by_label("Confidence ≥")).to_have_value("80")
    expect(page.get_by_label("Significant")).to_be_checked()
    assert [(row["antecedent"], row["consequent"], row["count"]) for row in exported(page)] == [
        ("{butter}", "{bread}", "20"),
        ("{tonic}", "{gin}", "8"),
        ("{gin}", "{tonic}", "8"),
    ]


def test_a_rule_is_chosen_by_keyboard_or_in_a_picture(visit, url):
    page = visit(f"{url}?sort=lift")
    expect(rules_on(page)).to_have_text(BY_LIFT)
    page.keyboard.press("/")
    expect(page.get_by_label("Search")).to_be_focused()
    rules_on(page).first.focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#sentence")).to_have_text(
        "80% of baskets with butter also have bread, against 40% of all baskets. That is 2.00 times as often."
    )
    expect(page.locator("#cells td")).to_have_text(["20", "5", "20", "55"])
    expect(rules_on(page).nth(2)).to_be_focused()

    point_at(page, page.locator("#scatter .point").last)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#detail-title")).to_have_text("gin → tonic")
    expect(page.locator("#graph .textpoint")).to_have_text(["bread", "butter", "gin", "tonic"])
    page.locator("#scatter-card h2").hover()
    expect(page.locator(".hovertext")).to_have_count(0)
    point_at(page, page.locator("#graph .point").first)
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_label("Search")).to_have_value("bread")
    expect(rules_on(page)).to_have_text(BY_LIFT[2:])


def test_cards_neither_overlap_nor_overflow_at_any_width_and_the_theme_follows_the_system(visit, url):
    page = visit(url, color_scheme="dark")
    expect(page.locator("#graph .point")).to_have_count(4)
    for width in (1360, 900, 340):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        cards = page.locator(".card:visible").evaluate_all("all => all.map(each => each.getBoundingClientRect())")
        assert len(cards) >= 4
        for at, one in enumerate(cards):
            for other in cards[:at]:
                is_beside = one["left"] >= other["right"] or other["left"] >= one["right"]
                assert is_beside or one["top"] >= other["bottom"] or other["top"] >= one["bottom"]
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 28)")
    page.get_by_role("button", name="Theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    expect(page.locator("#graph .textpoint text").first).to_have_css("fill", "rgb(27, 34, 48)")
    expect(page).to_have_url(re.compile("theme=light"))


@pytest.mark.parametrize("kind", ["live", "report"])
def test_markup_in_names_stays_text(start_daemon, visit, tmp_path, kind):
    baskets = [*([item, "milk"] for item in MARKUP for _ in range(5)), *[["tea"]] * 5]
    if kind == "report":
        page = visit(report_of(baskets, tmp_path))
    else:
        daemon = start_daemon(*GIVEN)
        daemon.post(baskets)
        page = visit(daemon.url)
        page.get_by_label("Item", exact=True).fill(MARKUP[0])
        page.keyboard.press("Enter")
        expect(page.locator("#advice")).to_contain_text(f"100% of baskets with {MARKUP[0]}")
        expect(page.locator("#news")).to_contain_text(f"{MARKUP[0]} → milk")
    expect(rules_on(page)).to_have_text([f"{item} → milk" for item in sorted(MARKUP)])
    rules_on(page).last.click()
    expect(page.locator("#sentence")).to_contain_text(MARKUP[0])
    expect(page.locator("#graph")).to_contain_text("<img src=x")
    expect(page.locator("#graph")).to_contain_text("</script><b>&")
    point_at(page, page.locator("#scatter .point").first)
    expect(page.locator(".hovertext")).to_contain_text(re.compile("|".join(map(re.escape, MARKUP))))
    assert page.locator("main img, main a, main script").count() == 0
    cells = ["{</script><b>&amp;}", '{"<a href=""x"">=1,""2""</a>"}', "{<img src=x onerror=alert(1)>}"]
    assert [row["antecedent"] for row in exported(page)] == cells


def test_a_report_of_too_many_rules_says_what_it_holds(visit, tmp_path):
    page = visit(report_of([list("abcdefghij"), ["z"]], tmp_path, "--min-count", "1") + "?sort=lift")
    expect(figure(page, "Rules")).to_have_text(f"{3**10 - 2**11 + 1:,}")
    expect(page.locator("#notice")).to_contain_text("holds the 20,000 rules")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#range")).to_have_text(re.compile("13.24 of 20,000"))
    rows = exported(page)
    assert {row["partial"] for row in rows} == {"from 20,000 of 57,002 rules"}


def test_a_cut_keeps_the_most_confident_rules(visit, tmp_path):
    baskets = [*[list("abcdefghij")] * 9, *map(list, "abcdefghij"), ["x", "y"], *[["z"]] * 9]
    page = visit(report_of(baskets, tmp_path, "--min-count", "1") + "?search=x")
    expect(rules_on(page)).to_have_text(["x → y"])


def test_a_report_of_no_rules_says_so(visit, tmp_path):
    page = visit(report_of([["milk"], ["tea"]], tmp_path))
    expect(page.locator("#no-rules")).to_contain_text("Nothing stands out from chance")
    page = visit(report_of([["milk"], ["tea"]], tmp_path, "--min-count", "1"))
    expect(page.locator("#no-rules")).to_contain_text("No two items share enough baskets. A rule needs 1 basket")
    page = visit(report_of([["milk", "tea"], *[["milk"], ["tea"]] * 2], tmp_path, "--min-count", "1"))
    expect(page.locator("#no-rules")).to_contain_text("no rule reaches a confidence of 50%. Lower --min-confidence")


def test_a_notebook_shows_the_report_in_a_frame(visit, tmp_path):
    shown = streamarm.report(streamarm.mine([*BASKETS, *[[MARKUP[2], "milk"]] * 5], min_count=5))._repr_html_()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{shown}')
    frame = visit((tmp_path / "notebook.html").as_uri()).frame_locator("iframe")
    expect(frame.locator("#scatter .point")).to_have_count(3)
    frame.get_by_label("Search").fill("gin")
    expect(rules_on(frame)).to_have_text(OVERVIEW[:1])


def pick(page, label, name):
    page.get_by_label(label, exact=True).fill(name)
    page.keyboard.press("Enter")


def test_either_side_is_picked_and_back_undoes_each_step(visit, url):
    page = visit(f"{url}?significant=false&sort=lift")
    expect(rules_on(page)).to_have_text(BY_LIFT)
    expect(page.get_by_label("Significant")).not_to_be_checked()
    page.get_by_label("Leads to").fill("u")
    expect(page.locator("datalist option")).to_have_attribute("value", "butter")
    pick(page, "Leads to", " BUTTER  ")
    expect(rules_on(page)).to_have_text(["bread → butter"])
    expect(page).to_have_url(re.compile("consequent=butter"))
    pick(page, "If bought", "gi")
    expect(page.locator("#no-side")).to_have_text("No item is called “gi”. Did you mean “gin”?")
    pick(page, "If bought", "gin")
    expect(page.locator("#no-rules")).to_have_text("No rule passes “If bought” and “Leads to”.")
    page.get_by_role("button", name="Drop “Leads to” (1 rule)").click()
    expect(rules_on(page)).to_have_text(["gin → tonic"])
    for shown in ([], ["bread → butter"], BY_LIFT):
        page.go_back()
        expect(rules_on(page)).to_have_text(shown)

    rules_on(page).last.click()
    page.goto(f"{page.url}&search=gin")
    expect(rules_on(page)).to_have_text(BY_LIFT[:2])
    expect(page.locator("#detail-title")).to_have_text("bread → butter")
    page.goto(f"{url}?antecedent=caviar")
    expect(page.locator("#no-rules")).to_contain_text("“caviar” is in no rule")


@pytest.mark.parametrize("kind", ["live", "report"])
def test_the_graph_has_each_pairs_own_lift_and_whole_names(start_daemon, visit, tmp_path, kind):
    """Soda has nothing to do with the meat, except where there are buns."""
    meat, buns, soda = (f"ALARM CLOCK BAKELIKE  {colour} " for colour in ("RED", "GREEN", "IVORY"))
    baskets = [[meat, buns, soda], [meat], [meat], [meat, soda], [soda], [soda], [buns], ["tea"]] * 5
    flags = (*GIVEN, "--min-confidence", "90%")
    if kind == "live":
        (daemon := start_daemon(*flags)).post(baskets)
    page = visit(daemon.url if kind == "live" else report_of(baskets, tmp_path, *flags), width=390)
    expect(rules_on(page)).to_have_count(1)
    expect(page.locator("#scatter .point")).to_have_count(1)
    assert page.evaluate("byId('graph').layout.shapes?.length ?? 0") == 0
    for axis in ("xaxis", "yaxis"):
        low, high = page.evaluate(f"byId('scatter').layout.{axis}.range")
        assert 0 <= low < high < 1.01
    assert page.evaluate("name => wrapped(name, 14)", buns) == "ALARM CLOCK<br>BAKELIKE GREEN"
    pick(page, "Leads to", " ".join(meat.split()))
    expect(page.get_by_role("button", name=re.compile("^Remove"))).to_have_count(1)
    expect(rules_on(page)).to_have_count(1)


def test_a_phone_shows_and_sorts_by_every_figure_and_keeps_its_place(visit, tmp_path):
    page = visit(report_of([list("abcd"), ["z"]], tmp_path, "--min-count", "1") + "?sort=lift", width=390)
    page.set_viewport_size({"width": 390, "height": 500})
    for name in ("Baskets", "Support"):
        page.get_by_role("button", name=name).click()
    expect(page.locator("#rows tr").first.locator("td:visible")).to_have_count(5)
    for first in (13, 25, 37, 49):
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#range")).to_contain_text(str(first))
        expect(rules_on(page).first).to_be_in_viewport()
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    expect(page.get_by_role("button", name="Next")).to_be_focused()


def test_printing_from_dark_mode(visit, tmp_path):
    page = visit(report_of([list("abcd"), ["z"]], tmp_path, "--min-count", "1") + "?sort=lift", color_scheme="dark")
    expect(page.locator("#graph .textpoint")).to_have_count(4)
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    expect(rules_on(page)).to_have_count(50)
    expect(page.locator("#graph .textpoint text").first).to_have_css("fill", "rgb(27, 34, 48)")
    expect(page.locator("button:visible:not(table button)")).to_have_count(0)
    page.wait_for_function("() => byId('scatter').querySelector('svg').getBoundingClientRect().right <= 718")
