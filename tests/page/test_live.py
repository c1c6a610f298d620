import json
import re
import shlex
import signal

from playwright.sync_api import expect

from tests.batch.test_compare import two_stores
from tests.page.shop import BASKETS, GIVEN, OVERVIEW, exported, figure, rules_on

PROMOTION = [["cream", "strawberries"]] * 6


def add_to_cart(page, item):
    page.get_by_label("Item", exact=True).fill(item)
    page.keyboard.press("Enter")


def test_from_the_first_basket_to_a_promotion_that_comes_and_goes(start_daemon, visit):
    daemon = start_daemon(*GIVEN, "--window", "106", "--history-every", "100ms", "--full-pass-every", "200ms")
    page = visit(daemon.url)
    expect(page.get_by_text("No baskets yet")).to_be_visible()
    _, address, _, body = shlex.split(page.locator("#first-basket").inner_text())
    assert daemon.http.post(address, content=body).json()["accepted"] == 1
    expect(page.locator("#no-rules")).to_contain_text("A rule needs 5 baskets")

    daemon.post(BASKETS)
    expect(figure(page, "Baskets")).to_have_text("101")
    daemon.post(PROMOTION)
    expect(rules_on(page).filter(has_text="cream → strawberries")).to_have_count(1)
    expect(page.locator("#news .added", has_text="cream → strawberries")).to_have_count(1)
    expect(figure(page, "Last full pass")).to_have_text("agreed")
    expect(figure(page, "Lag")).to_have_text("0")
    expect(page.locator("#rows tr", has=page.locator("mark:visible"))).to_have_text([re.compile("cream.*new")])
    rules_on(page).filter(has_text="cream").click()
    expect(page.locator("#since")).to_contain_text("Strong since")

    page.get_by_role("button", name="Pause").click()
    daemon.post([["cream"]] * 50 + [["strawberries"]] * 50)
    daemon.get("status")
    expect(page.locator("#connection")).to_have_text("paused")
    expect(rules_on(page)).to_have_count(3)
    assert [
        f"{row['antecedent']} → {row['consequent']}".replace("{", "").replace("}", "") for row in exported(page)
    ] == (rules_on(page).all_inner_texts())
    page.get_by_role("button", name="Pause").click()
    expect(rules_on(page)).to_have_count(0)
    expect(page.locator("#news .removed", has_text="cream → strawberries")).to_have_count(1)
    expect(page.locator("#since")).to_have_text("Not a strong rule at present")
    expect(page.locator("#cells td")).to_have_text(["6", "50", "50", "0"])
    confidences = page.evaluate("document.getElementById('history').data[0].y")
    assert confidences[-1] == 6 / 56


def test_the_token_and_a_restart(start_daemon, visit):
    daemon = start_daemon(*GIVEN, env={"STREAMARM_TOKEN": "open sesame"})
    daemon.post(BASKETS)
    page = visit(daemon.url, excusing=["401", "503", "net::ERR_"])
    for token in ("guess", "open sesame"):
        expect(page.get_by_label("STREAMARM_TOKEN")).to_be_focused()
        expect(page.locator("#wrong-token")).to_be_visible(visible=token != "guess")
        expect(page.locator("#explorer")).to_be_hidden()
        page.get_by_label("STREAMARM_TOKEN").fill(token)
        page.keyboard.press("Enter")
    expect(rules_on(page)).to_have_text(OVERVIEW)
    page.reload()
    expect(page.locator("#news .added")).to_have_count(2)
    assert len(exported(page)) == 4
    assert "sesame" not in page.url

    daemon.kill()
    expect(page.locator("#connection")).to_have_text("reconnecting")
    expect(page.locator("#notice")).to_contain_text("may be out of date")
    daemon.start()
    daemon.post(PROMOTION)
    expect(rules_on(page).filter(has_text="cream → strawberries")).to_have_count(1)
    expect(page.locator("#news .added")).to_have_count(3)
    expect(page.locator("#connection")).to_have_text("live")
    expect(page.locator("#notice")).to_be_hidden()


def test_the_cart_and_the_news_use_the_catalogue(start_daemon, visit, tmp_path):
    (tmp_path / "products.csv").write_text("sku,name\ngin,Dry Gin\ntonic,Tonic Water\ncream,Double Cream\n")
    daemon = start_daemon(*GIVEN, "--catalogue", "products.csv")
    daemon.post(BASKETS)
    page = visit(daemon.url)
    add_to_cart(page, "dry gin")
    expect(page.locator("#advice li")).to_have_text(
        [
            "Tonic Water80% of baskets with Dry Gin",
            "milk45% of all baskets",
            "bread40% of all baskets",
            "butter25% of all baskets",
        ]
    )
    add_to_cart(page, "bread")
    expect(page.locator("#advice b")).to_have_text(["butter", "Tonic Water", "milk"])
    add_to_cart(page, "caviar")
    expect(page.locator("#no-item")).to_contain_text("No item is called “caviar”")
    page.get_by_label("Search").fill("bread")
    expect(page).to_have_url(re.compile("cart=gin&cart=bread&search=bread"))
    page.reload()
    page.get_by_role("button", name="Remove Dry Gin").click()
    expect(page.locator("#advice b")).to_have_text(["butter", "milk", "Dry Gin", "Tonic Water"])
    expect(page.locator("#news .added")).to_have_count(2)
    daemon.post(PROMOTION)
    expect(page.locator("#news")).to_contain_text("Double Cream → strawberries")


def test_views_members_and_other_tables(start_daemon, visit, tmp_path):
    views = '[views.stores]\nsplit_by = "store"\nmin_count = 5\n[views.tight]\nmin_count = 5\nmax_rules = 2\n'
    (tmp_path / "streamarm.toml").write_text(views)
    daemon = start_daemon(*GIVEN, "--substitutes", "--window", "1000", "--recent", "30")
    daemon.post([{"items": items, "attrs": {"store": "north"}} for items in BASKETS])
    daemon.post([{"items": items, "attrs": {"store": "south & east"}} for items in PROMOTION * 5])
    daemon.get("status", view="stores/north")
    page = visit(f"{daemon.url}/?view=stores/north", excusing=["404", "400"])
    picker = page.get_by_label("View")
    expect(rules_on(page)).to_have_text(OVERVIEW)
    expect(picker.locator("option")).to_have_text(["default", "stores", "stores/north", "stores/south & east", "tight"])
    picker.select_option("stores/south & east")
    expect(rules_on(page)).to_have_text(["cream → strawberries"])
    expect(page.locator("#news .added")).to_have_count(1)
    picker.select_option("tight")
    expect(figure(page, "Budget")).to_have_text("limited")
    expect(page.locator("#notice")).to_contain_text("Over budget")

    page.goto(f"{daemon.url}/?view=gone&page=99")
    expect(page.locator("#refusal")).to_contain_text("there is no view 'gone'")
    expect(rules_on(page)).to_have_count(3)
    page.get_by_label("Show").select_option("emerging")
    expect(rules_on(page)).to_have_count(2)
    expect(page.locator("#cells td")).to_have_text(["30", "0", "0", "0"])
    page.get_by_label("Show").select_option("substitutes")
    expect(page.locator("#sentence")).to_contain_text("less often than usual")
    expect(page.locator("#rule-heading")).to_contain_text("seldom")


def test_with_over_100000_rules_the_page_loads_and_draws_only_a_few(start_daemon, visit):
    daemon = start_daemon("--min-count", "1", "--history-every", "100ms")
    large, total = [f"item {letter}" for letter in "abcdefghijk"], 3**11 - 2**12 + 1
    daemon.post([["tea"]])
    page = visit(f"{daemon.url}/?sort=lift")
    expect(page.locator("#news")).to_contain_text("will show here")
    daemon.post([large])
    expect(page.locator("#total")).to_have_text(f"{total:,}")
    expect(page.locator("#news")).to_contain_text(f"and {total - 20:,} more")
    daemon.post([large, ["gin", "tonic"]])
    page.get_by_label("Search").fill("tonic")
    expect(rules_on(page)).to_have_count(2)
    page.get_by_label("Search").clear()
    expect(page.locator("#scatter .point")).to_have_count(600)
    sizes = page.evaluate("performance.getEntriesByType('resource').map(each => [each.name, each.decodedBodySize])")
    assert max(size for name, size in sizes if "/v1/" in name) < 300_000
    assert page.locator("*").count() < 2000

    page.goto(f"{daemon.url}/?page=10000&sort=lift")
    wanted = daemon.get("rules", offset=120_000, limit=1)["rules"][0]
    key = json.loads(page.locator("#rows tr").first.get_attribute("data-key"))
    assert [side for side, _ in key] == [wanted["antecedent"], wanted["consequent"]]


def test_eight_tabs_all_follow(start_daemon, visit):
    daemon = start_daemon(*GIVEN)
    daemon.post(BASKETS)
    pages = [first := visit(daemon.url), *(first.context.new_page() for _ in range(7))]
    for page in pages[1:]:
        page.goto(daemon.url)
    daemon.post(PROMOTION)
    for page in pages:
        expect(page.locator("#news")).to_contain_text("cream → strawberries")
        expect(page.locator("#connection")).to_have_text("live")


def test_what_is_changed_in_an_outage_is_applied_after_it_also_while_paused(start_daemon, visit):
    daemon = start_daemon(*GIVEN)
    daemon.post(BASKETS)
    page = visit(f"{daemon.url}/?cart=gin&cart=bread", excusing=["503", "net::ERR_"])
    expect(page.locator("#advice b")).to_have_text(["butter", "tonic", "milk"])
    page.get_by_role("button", name="Pause").click()
    daemon.kill()
    page.get_by_label("Search").fill("gin")
    page.get_by_role("button", name="Remove bread").click()
    expect(page.locator("#notice")).to_contain_text("does not answer")
    expect(page.locator("#explorer")).to_have_attribute("aria-busy", "true")
    daemon.start()
    expect(rules_on(page)).to_have_text(OVERVIEW[:1])
    expect(page.locator("#advice b")).to_have_text(["tonic", "milk", "bread", "butter"])
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#connection")).to_have_text("paused")


def test_a_store_never_shows_anothers_figures(start_daemon, visit):
    daemon = start_daemon(*GIVEN, "--split-by", "store")
    for store, baskets in (("north", BASKETS), ("south", PROMOTION)):
        daemon.post([{"items": items, "attrs": {"store": store}} for items in baskets])
        daemon.get("status", view=f"default/{store}")
    page = visit(f"{daemon.url}/?view=default/north")
    expect(rules_on(page)).to_have_text(OVERVIEW)
    expect(page.get_by_label("View")).to_contain_text("default/south")
    daemon.process.send_signal(signal.SIGSTOP)
    page.get_by_label("View").select_option("default/south")
    expect(page.locator("#loading")).to_have_text("Waiting for default/south…")
    expect(page.locator("#health:visible, .card:visible")).to_have_count(0)
    daemon.process.send_signal(signal.SIGCONT)
    expect(figure(page, "Baskets")).to_have_text("6")
    version = daemon.get("status", view="default/south")
    for _ in range(3):
        daemon.post([{"items": ["milk"], "attrs": {"store": "north"}}] * 500)
        page.wait_for_timeout(1000)
        expect(figure(page, "Rate")).to_have_text("0", timeout=1500)
    assert version["arrivals"] == 6


def test_variants_do_not_push_out_the_news(start_daemon, visit):
    page = visit(start_daemon().url)
    listed = page.evaluate("""() => {
      const [own, rule] = [new News(), (...antecedent) => ({ antecedent, consequent: ["cream"], confidence: 1 })];
      const update = (added, removed) => own.add({ added, removed });
      update([rule("strawberries")], []);
      for (let at = 0; at < 200; at += 1) {
        update([rule("strawberries", `a${at}`), rule(`b${at}`, "c")], at ? [rule(`b${at - 1}`, "c")] : []);
      }
      return own.entries.map(({ rule }) => ruleText(rule));
    }""")
    assert listed == ["b199 + c → cream", "strawberries → cream"]


def test_a_manager_with_a_read_token(start_daemon, visit, tmp_path):
    (tmp_path / "streamarm.toml").write_text('[views.next]\nnext_by = "card"\nmin_count = 30\n')
    tokens = {"STREAMARM_TOKEN": "all", "STREAMARM_READ_TOKEN": "read"}
    daemon, events = start_daemon("--min-count", "30", "--substitutes", "--split-by", "store", env=tokens), two_stores()
    for number, event in enumerate(events):
        event["items"] += ["gin" if number % 2 else "cola"] * (number % 50 == 0) + [["razor", "blades"][number % 2]]
        event |= {"items": [{"id": item, "amount": 2} for item in set(event["items"])]}
        event["attrs"]["card"] = number // 2
    daemon.post(events)
    daemon.get("status", view="next")
    page = visit(daemon.url, excusing=["401", "400"])
    page.get_by_label("STREAMARM_READ_TOKEN").fill("read")
    page.keyboard.press("Enter")
    best = daemon.get("rules", sort="revenue", where="lift>1.2", limit=1)["rules"][0]
    expect(page.locator("#bundles li").first).to_contain_text(f"{best['revenue']:,.2f}")
    assert page.locator("#summary").bounding_box()["y"] < page.locator("#health").bounding_box()["y"]
    page.get_by_role("button", name="Revenue", exact=True).click()
    top = daemon.get("rules", sort="revenue", limit=1)["rules"][0]
    expect(page.locator("#rows tr").first.locator("td").last).to_have_text(f"{top['revenue']:,.2f}")

    page.get_by_role("button", name="Product", exact=True).click()
    page.get_by_label("Product", exact=True).fill("Razor")
    page.keyboard.press("Enter")
    expect(page.locator("#product-figures")).to_have_text("in 3,000 baskets, 50% of all · revenue 6,000.00")
    expect(page.locator("#replaces-it button").first).to_have_text("blades")
    expect(page.locator("#follows-it")).to_contain_text("From the view next")
    page.goto(f"{daemon.url}/?tab=product&product=pasta")
    for part in ("#leads-to-it", "#it-leads-to"):
        expect(page.locator(f"{part} button").first).to_have_text("pesto")
    page.locator("#it-leads-to button").first.click()
    expect(page.locator("#detail-title")).to_have_text("pasta → pesto")

    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#known-sides option").first).to_have_attribute("value", "store=north")
    page.get_by_label("Side A").fill("store=north")
    for label in ("First day of B", "Last day of B"):
        page.get_by_label(label).fill("2023-11-15")
    page.get_by_role("button", name="Show differences").click()
    expect(page.locator("#comparison")).to_contain_text("B, 2023-11-15..2023-11-16 (3,000 baskets)")
    expect(page.locator("#differences tbody tr").first).to_contain_text("how they go together")
    page.get_by_label("Side A").fill("store=west")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("has no baskets")
    expect(page.locator("#differences")).to_be_hidden()
